#include "watch/sampling.h"

#include "os/futex.h"
#include "os/isolation.h"
#include "os/thread_stack.h"

#include <string.h>

#define LOOK_EVERY_NS (20 * MILLISECOND_NS)

/* NULL for a rank of another host, or one that has no sampler. */
static struct sampler_desk *desk_of(const struct monitor_segment *segment, int rank)
{
    struct sampler_desk *desk = segment_desk(segment, rank);
    return atomic_load(&desk->pid) ? desk : NULL;
}

static int end_of(const struct monitor_segment *segment, int rank)
{
    return rank == EVERY_LOCAL_RANK ? segment->header->job_size : rank + 1;
}

void sampling_ask(const struct monitor_segment *segment, int rank, unsigned wishes)
{
    for (int at = MAX(rank, 0); at < end_of(segment, rank); at++) {
        struct sampler_desk *desk = desk_of(segment, at);
        if (!desk)
            continue;
        atomic_fetch_or(&desk->wishes, wishes);
        segment_request_post(&desk->request);
        futex_wake_all(&desk->request.asked);
    }
}

static bool is_in_state(const struct sampler_desk *desk, const char *states)
{
    int pid = atomic_load(&desk->pid);
    return pid && isolation_is_number(pid) && strchr(states, thread_state(pid, pid));
}

void sampling_await(const struct monitor_segment *segment, int rank, int64_t patience_ns)
{
    int64_t until_ns = clock_now_ns() + patience_ns;
    for (int at = MAX(rank, 0); at < end_of(segment, rank); at++) {
        struct sampler_desk *desk = desk_of(segment, at);
        uint32_t serial = desk ? atomic_load(&desk->request.asked) : 0, done;
        while (desk_of(segment, at) &&
               (int32_t)((done = atomic_load(&desk->request.done)) - serial) < 0 &&
               clock_now_ns() < until_ns && !is_in_state(desk, "TtXZ"))
            futex_wait(&desk->request.done, done, LOOK_EVERY_NS);
    }
}

bool sampling_finds_dead_rank(const struct monitor_segment *segment)
{
    for (int rank = 0; rank < segment->header->job_size; rank++)
        if (is_in_state(segment_desk(segment, rank), "XZ"))
            return true;
    return false;
}
