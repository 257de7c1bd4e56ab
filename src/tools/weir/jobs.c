#include "tools/weir/jobs.h"

#include "base/memory.h"
#include "os/clock.h"
#include "os/words.h"
#include "tools/common/tool.h"
#include "tools/weir/names.h"
#include "watch/sampling.h"

#include <glob.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* A sleeping rank looks up four times a second. */
#define COPY_PATIENCE_NS (1500 * MILLISECOND_NS)
#define COPY_PATIENCE_PER_RANK_NS (2 * MILLISECOND_NS)
#define COPY_SILENCE_LIMIT_NS (4 * SECOND_NS)

#define CALL_PATIENCE_NS SECOND_NS
#define STATUS_PATIENCE_NS (150 * MILLISECOND_NS)

/* Other hosts do not say when their stacks are ready. */
enum { OTHER_HOSTS_STACKS_MS = 1000 };

/* Returns its size, or 0 unless the descriptor is a monitor segment of this user's. */
static uint64_t segment_bytes_at(int pid, int descriptor)
{
    static const char wanted[] = "/memfd:" SEGMENT_LABEL " (deleted)";
    char path[64], target[sizeof wanted + 1] = "";
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, descriptor);
    bool found = readlink(path, target, sizeof target - 1) > 0 && strcmp(target, wanted) == 0 &&
                 stat(path, &status) == 0 && status.st_uid == geteuid();
    return found ? (uint64_t)status.st_size : 0;
}

/* The caller frees the result. */
static struct monitor_segment *open_all(const char *pattern, size_t *count)
{
    glob_t paths = {0};
    glob(pattern, GLOB_NOSORT, NULL, &paths);
    struct monitor_segment *segments = NULL;
    *count = 0;
    for (size_t at = 0; at < paths.gl_pathc; at++) {
        struct monitor_segment segment = {0};
        char *rest;
        segment.name.pid = (int32_t)strtol(paths.gl_pathv[at] + strlen("/proc/"), &rest, 10);
        segment.name.descriptor = (int32_t)strtol(rest + strlen("/fd/"), NULL, 10);
        segment.name.bytes = segment_bytes_at(segment.name.pid, segment.name.descriptor);
        if (segment.name.bytes && segment_attach(&segment) == OK) {
            segments = memory_resize(segments, *count + 1, sizeof *segments);
            segments[(*count)++] = segment;
        }
    }
    globfree(&paths);
    return segments;
}

bool jobs_open(int pid, struct monitor_segment *segment)
{
    char pattern[64];
    size_t count;
    snprintf(pattern, sizeof pattern, "/proc/%d/fd/*", pid);
    struct monitor_segment *segments = open_all(pattern, &count);
    if (count > 0)
        *segment = segments[0];
    free(segments);
    return count > 0;
}

bool job_is_alive(const struct monitor_segment *segment)
{
    return segment_bytes_at(segment->name.pid, segment->name.descriptor) != 0;
}

static int parent_of(int pid)
{
    char path[64], line[512] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    size_t length = fread(line, 1, sizeof line - 1, file);
    fclose(file);
    const char *name_end = memrchr(line, ')', length);
    return name_end ? (int)strtol(name_end + strlen(") S "), NULL, 10) : 0;
}

static bool is_under(const struct monitor_segment *segment, int pid)
{
    int above = segment->name.pid;
    while (above > 1 && above != pid)
        above = parent_of(above);
    return above == pid;
}

struct monitor_segment *jobs_open_under(int pid, size_t *count)
{
    size_t all_count;
    struct monitor_segment *segments = open_all("/proc/[0-9]*/fd/*", &all_count);
    *count = 0;
    for (size_t at = 0; at < all_count; at++)
        if (is_under(&segments[at], pid))
            segments[(*count)++] = segments[at];
    return segments;
}

static bool has_rank(const struct monitor_segment *segment, int pid)
{
    for (int at = 0; at < segment->header->host_size; at++)
        if (segment_status(segment, segment_own_ranks(segment)[at])->pid == pid)
            return true;
    return false;
}

static int first_known_rank(const struct monitor_segment *segment)
{
    const int32_t *rank = segment_own_ranks(segment), *last = rank + segment->header->host_size - 1;
    while (rank < last && segment_status(segment, *rank)->state == STATUS_BLANK)
        rank++;
    return *rank;
}

/* Whether it is connected to the job that spawned it, and that has the name, if one is given. */
static bool has_parent(const struct monitor_segment *segment, const char *name)
{
    const struct rank_status *status = segment_status(segment, first_known_rank(segment));
    for (uint32_t at = 0; at < MIN(status->job_count, STATUS_JOB_LIMIT); at++)
        if (status->jobs[at].kinship == KINSHIP_PARENT)
            return !name || strncmp(status->jobs[at].name, name, JOB_NAME_BYTES) == 0;
    return false;
}

enum fit { FITS_NOT, FITS_AS_CHILD, FITS_LOOSELY, FITS_EXACTLY };

static enum fit fit_of(const struct monitor_segment *segment, const char *wanted)
{
    const char *name = segment->header->job_name;
    int pid;
    if (wanted && strncmp(name, wanted, sizeof segment->header->job_name) == 0)
        return FITS_EXACTLY;
    bool is_number = wanted && words_parse_count(wanted, &pid);
    if (is_number && has_rank(segment, pid))
        return FITS_LOOSELY;
    bool fits = !wanted || strncmp(name, wanted, strlen(wanted)) == 0 ||
                (is_number && pid > 1 && is_under(segment, pid));
    return !fits ? FITS_NOT : has_parent(segment, NULL) ? FITS_AS_CHILD : FITS_LOOSELY;
}

/* Containers on one machine can make several hosts of a job visible here, and so can a fork. */
static int compare_segments(const void *one, const void *other)
{
    const struct monitor_segment *a = one, *b = other;
    int order = strncmp(a->header->job_name, b->header->job_name, sizeof a->header->job_name);
    return order                                ? order
           : a->header->host != b->header->host ? a->header->host - b->header->host
                                                : a->name.pid - b->name.pid;
}

static bool are_of_one_job(const struct monitor_segment *a, const struct monitor_segment *b)
{
    return strncmp(a->header->job_name, b->header->job_name, sizeof a->header->job_name) == 0;
}

struct monitor_segment *jobs_open_children(const struct monitor_segment *parent, size_t *count)
{
    size_t all_count;
    struct monitor_segment *segments = open_all("/proc/[0-9]*/fd/*", &all_count);
    if (all_count > 0)
        qsort(segments, all_count, sizeof *segments, compare_segments);
    *count = 0;
    for (size_t at = 0; at < all_count; at++)
        if (has_parent(&segments[at], parent->header->job_name) &&
            !are_of_one_job(parent, &segments[at]) &&
            !(*count > 0 && are_of_one_job(&segments[*count - 1], &segments[at])))
            segments[(*count)++] = segments[at];
    return segments;
}

static void list(const struct monitor_segment *segments, size_t count)
{
    for (size_t at = 0; at < count; at++) {
        if (at > 0 && are_of_one_job(&segments[at - 1], &segments[at]))
            continue;
        const struct segment_header *header = segments[at].header;
        int rank = first_known_rank(&segments[at]);
        char *line = string_format("  %-24.63s %5d ranks of %.63s", header->job_name,
                                   header->job_size, segment_status(&segments[at], rank)->program);
        fprintf(stderr, "%s\n", name_clean(line));
        free(line);
    }
}

struct monitor_segment jobs_choose(const char *wanted)
{
    size_t count;
    struct monitor_segment *segments = open_all("/proc/[0-9]*/fd/*", &count);
    if (count == 0)
        tool_fail(STATUS_FAILURE, "you have no job on this host; run this on a host of the job, "
                                  "as the user who started it");
    qsort(segments, count, sizeof *segments, compare_segments);
    struct monitor_segment best = {0};
    enum fit best_fit = FITS_NOT;
    bool tied = false;
    for (size_t at = 0; at < count; at++) {
        enum fit fit = fit_of(&segments[at], wanted);
        if (fit > best_fit)
            best = segments[at], best_fit = fit, tied = false;
        else if (fit && fit == best_fit)
            tied |= !are_of_one_job(&best, &segments[at]);
    }
    if (best_fit == FITS_NOT || tied) {
        fprintf(stderr, "Your jobs on this host:\n");
        list(segments, count);
        if (!wanted)
            tool_fail(STATUS_USAGE, "name one of them, as in `weir ps JOB`");
        tool_fail(STATUS_USAGE, "\"%s\" fits %s of them", wanted, tied ? "several" : "none");
    }
    free(segments);
    return best;
}

struct copy_wait job_ask_for_copies(const struct monitor_segment *segment, enum segment_part part)
{
    return (struct copy_wait){segment, part, segment_request_post(&segment->header->copy[part]),
                              clock_now_ns()};
}

bool copy_wait_is_over(const struct copy_wait *wait)
{
    const struct segment_header *header = wait->segment->header;
    int64_t now_ns = clock_now_ns(), copied_ns = atomic_load(&header->copied_ns[wait->part]);
    return header->host_count == 1 ||
           segment_request_is_done(&header->copy[wait->part], wait->serial) ||
           now_ns - wait->asked_ns >
               COPY_PATIENCE_NS + header->job_size * COPY_PATIENCE_PER_RANK_NS ||
           now_ns - MAX(wait->asked_ns, copied_ns) > COPY_SILENCE_LIMIT_NS ||
           !job_is_alive(wait->segment);
}

static void job_copy_other_hosts(const struct monitor_segment *segment, enum segment_part part)
{
    struct copy_wait wait = job_ask_for_copies(segment, part);
    while (!copy_wait_is_over(&wait))
        poll(NULL, 0, 2);
}

void job_ask_ranks(const struct monitor_segment *segment, bool wants_stacks)
{
    int64_t now_ns = clock_now_ns();
    for (int at = 0; at < segment->header->host_size; at++) {
        int rank = segment_own_ranks(segment)[at];
        struct rank_status *status = segment_status(segment, rank);
        rank_status_watch(status, now_ns);
        if (wants_stacks || status->state != STATUS_WAITING)
            sampling_ask(segment, rank, wants_stacks ? WISH_STACKS : WISH_CALL);
    }
}

/* A rank that keeps calling MPI adds its stack when it next writes its status. */
static void await_statuses(const struct monitor_segment *segment, int64_t asked_ns)
{
    for (int at = 0; at < segment->header->host_size; at++) {
        const volatile struct rank_status *status =
            segment_status(segment, segment_own_ranks(segment)[at]);
        while (status->state != STATUS_BLANK && !status->described &&
               status->updated_ns < asked_ns && clock_now_ns() < asked_ns + STATUS_PATIENCE_NS)
            poll(NULL, 0, 2);
    }
}

void job_refresh(const struct monitor_segment *segment, bool wants_stacks)
{
    int64_t asked_ns = clock_now_ns();
    job_ask_ranks(segment, wants_stacks);
    if (wants_stacks && segment->header->host_count > 1) {
        job_copy_other_hosts(segment, PART_STACKS);
        poll(NULL, 0, OTHER_HOSTS_STACKS_MS);
    }
    sampling_await(segment, EVERY_LOCAL_RANK,
                   CALL_PATIENCE_NS + (wants_stacks ? STACK_PATIENCE_NS : 0));
    await_statuses(segment, asked_ns);
    job_copy_other_hosts(segment, PART_STATUSES);
}
