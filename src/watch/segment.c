#include "watch/segment.h"

#include "job/job.h"
#include "os/futex.h"
#include "os/isolation.h"
#include "os/settings.h"

#include <stdio.h>
#include <unistd.h>

enum { PAGE_BYTES = 4096 };
enum { END_UNTOLD, END_BEING_TOLD, END_TOLD };

static size_t stride_bytes(bool recorded)
{
    return round_up(sizeof(struct rank_status), PAGE_BYTES) +
           round_up(sizeof(struct rank_sample), PAGE_BYTES) +
           (recorded ? round_up(sizeof(struct profile), PAGE_BYTES) : 0);
}

/* The header, and then the desks. */
static size_t front_bytes(int job_size)
{
    return round_up(sizeof(struct segment_header) + (size_t)job_size * sizeof(struct sampler_desk),
                    PAGE_BYTES);
}

static size_t total_bytes(int job_size, bool recorded)
{
    return front_bytes(job_size) + (size_t)job_size * stride_bytes(recorded);
}

enum error segment_create(struct monitor_segment *segment)
{
    bool recorded = settings.report_path != NULL;
    if (recorded && job.size > PROFILE_RANK_LIMIT)
        return error_set(ERR_OTHER,
                         "a report can cover %d ranks, and the job has %d; unset WEIR_REPORT",
                         PROFILE_RANK_LIMIT, job.size);
    void *memory;
    enum error error =
        shared_create(SEGMENT_LABEL, total_bytes(job.size, recorded), &segment->name, &memory);
    if (error)
        return error;
    struct segment_header *header = segment->header = memory;
    header->job_size = job.size;
    header->host = job.host;
    header->host_count = job.host_count;
    header->recorded = recorded;
    snprintf(header->job_name, sizeof header->job_name, "%s", job.name);
    header->shm_eager_limit_bytes = settings.shm_eager_limit_bytes;
    header->fabric_eager_limit_bytes = settings.fabric_eager_limit_bytes;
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
        segment->name.bytes == total_bytes(header->job_size, header->recorded))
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
    char *first = (char *)segment->header + front_bytes(segment->header->job_size);
    return (struct rank_status *)(first +
                                  (size_t)process * stride_bytes(segment->header->recorded));
}

struct profile *segment_profile(const struct monitor_segment *segment, int process)
{
    char *status = (char *)segment_status(segment, process);
    return segment->header->recorded ? (struct profile *)(status + stride_bytes(false)) : NULL;
}

struct sampler_desk *segment_desk(const struct monitor_segment *segment, int process)
{
    return (struct sampler_desk *)(segment->header + 1) + process;
}

struct rank_sample *segment_sample(const struct monitor_segment *segment, int process)
{
    char *status = (char *)segment_status(segment, process);
    return (struct rank_sample *)(status + round_up(sizeof(struct rank_status), PAGE_BYTES));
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
