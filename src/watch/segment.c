#include "watch/segment.h"

#include "job/job.h"
#include "os/futex.h"
#include "os/isolation.h"
#include "os/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PAGE_BYTES = 4096 };
enum { END_UNTOLD, END_BEING_TOLD, END_TOLD };

#define COPY_STALLED_AFTER_NS (500 * MILLISECOND_NS)

#define STATUS_BYTES round_up(sizeof(struct rank_status), PAGE_BYTES)
#define STRIDE_BYTES (STATUS_BYTES + round_up(sizeof(struct rank_sample), PAGE_BYTES))
#define PROFILE_BYTES round_up(sizeof(struct profile), PAGE_BYTES)

/* Where each part begins. The header and the desks come first. */

static size_t own_ranks_offset(const struct segment_header *header)
{
    return sizeof *header + (size_t)header->job_size * sizeof(struct sampler_desk);
}

static size_t statuses_offset(const struct segment_header *header)
{
    return round_up(own_ranks_offset(header) + (size_t)header->host_size * sizeof(int32_t),
                    PAGE_BYTES);
}

static size_t profiles_offset(const struct segment_header *header)
{
    return statuses_offset(header) + (size_t)header->job_size * STRIDE_BYTES;
}

static size_t handoff_offset(const struct segment_header *header)
{
    return profiles_offset(header) +
           (header->recorded ? (size_t)header->host_size : 0) * PROFILE_BYTES;
}

static bool has_handoff(const struct segment_header *header)
{
    return header->recorded && header->host == 0 && header->host_count > 1;
}

static size_t total_bytes(const struct segment_header *header)
{
    return handoff_offset(header) + (has_handoff(header) ? sizeof(struct handoff) : 0);
}

enum error segment_create(struct monitor_segment *segment)
{
    const struct segment_header first = {
        .job_size = job.size,
        .host = job.host,
        .host_count = job.host_count,
        .host_size = job.host_size,
        .recorded = settings.report_path != NULL,
        .shm_eager_limit_bytes = settings.shm_eager_limit_bytes,
        .fabric_eager_limit_bytes = settings.fabric_eager_limit_bytes,
    };
    void *memory;
    enum error error = shared_create(SEGMENT_LABEL, total_bytes(&first), &segment->name, &memory);
    if (error)
        return error;
    struct segment_header *header = segment->header = memory;
    memcpy(header, &first, sizeof first);
    snprintf(header->job_name, sizeof header->job_name, "%s", job.name);
    int32_t *own_ranks = (int32_t *)((char *)memory + own_ranks_offset(header));
    for (int at = 0; at < job.host_size; at++)
        own_ranks[at] = job_process_at(job.host, at);
    atomic_store(&header->version, SEGMENT_VERSION);
    return OK;
}

enum error segment_attach(struct monitor_segment *segment)
{
    void *memory;
    enum error error = shared_attach(&segment->name, &memory);
    if (error)
        return error;
    const struct segment_header *header = segment->header = memory;
    if (segment->name.bytes >= PAGE_BYTES && atomic_load(&header->version) == SEGMENT_VERSION &&
        segment->name.bytes == total_bytes(header))
        return OK;
    shared_detach(memory, segment->name.bytes);
    segment->header = NULL;
    return error_set(ERR_OTHER, "process %d runs another version of Weir, or is just starting",
                     segment->name.pid);
}

void segment_leave(struct monitor_segment *segment)
{
    if (!segment->header)
        return;
    if (segment->name.pid == isolation_id())
        shared_withdraw(&segment->name);
    shared_detach(segment->header, segment->name.bytes);
    segment->header = NULL;
}

struct rank_status *segment_status(const struct monitor_segment *segment, int process)
{
    char *first = (char *)segment->header + statuses_offset(segment->header);
    return (struct rank_status *)(first + (size_t)process * STRIDE_BYTES);
}

const int32_t *segment_own_ranks(const struct monitor_segment *segment)
{
    return (const int32_t *)((char *)segment->header + own_ranks_offset(segment->header));
}

static int compare_ranks(const void *one, const void *other)
{
    return *(const int32_t *)one - *(const int32_t *)other;
}

struct profile *segment_profile(const struct monitor_segment *segment, int process)
{
    const int32_t *ranks = segment_own_ranks(segment);
    const int32_t *own = bsearch(&(int32_t){process}, ranks, (size_t)segment->header->host_size,
                                 sizeof *ranks, compare_ranks);
    if (!own || !segment->header->recorded)
        return NULL;
    char *first = (char *)segment->header + profiles_offset(segment->header);
    return (struct profile *)(first + (size_t)(own - ranks) * PROFILE_BYTES);
}

struct handoff *segment_handoff(const struct monitor_segment *segment)
{
    char *place = (char *)segment->header + handoff_offset(segment->header);
    return has_handoff(segment->header) ? (struct handoff *)place : NULL;
}

void segment_renew_copies(struct segment_header *header, enum segment_part part)
{
    struct segment_request *request = &header->copy[part];
    if (segment_request_is_done(request, atomic_load(&request->asked)) ||
        clock_now_ns() - atomic_load(&header->copied_ns[part]) > COPY_STALLED_AFTER_NS)
        segment_request_post(request);
}

struct sampler_desk *segment_desk(const struct monitor_segment *segment, int process)
{
    return (struct sampler_desk *)(segment->header + 1) + process;
}

struct rank_sample *segment_sample(const struct monitor_segment *segment, int process)
{
    char *status = (char *)segment_status(segment, process);
    return (struct rank_sample *)(status + STATUS_BYTES);
}

bool segment_claim_ending(struct segment_header *header)
{
    return atomic_compare_exchange_strong(&header->ending, &(uint32_t){END_UNTOLD}, END_BEING_TOLD);
}

void segment_finish_ending(struct segment_header *header)
{
    atomic_store(&header->ending, END_TOLD);
    futex_wake_all(&header->ending);
}

bool segment_ending_is_told(const struct segment_header *header)
{
    return atomic_load(&header->ending) == END_TOLD;
}

void segment_await_ending(struct segment_header *header, int64_t patience_ns)
{
    int64_t until_ns = clock_now_ns() + patience_ns;
    for (uint32_t state; (state = atomic_load(&header->ending)) != END_TOLD && patience_ns > 0;
         patience_ns = until_ns - clock_now_ns())
        futex_wait(&header->ending, state, patience_ns);
}
