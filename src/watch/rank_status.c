#include "watch/rank_status.h"

#include <sched.h>
#include <string.h>

enum { READ_TRIES = 100 };

#define BODY_OFFSET offsetof(struct rank_status, state)

bool rank_status_begin(struct rank_status *status)
{
    if (atomic_fetch_or_explicit(&status->sequence, 1, memory_order_acquire) & 1)
        return false;
    /* Pairs with the fence in try_to_read(): whoever sees new data sees a new sequence. */
    atomic_thread_fence(memory_order_release);
    return true;
}

void rank_status_end(struct rank_status *status)
{
    /* Pairs with the first load in try_to_read(). */
    atomic_fetch_add_explicit(&status->sequence, 1, memory_order_release);
}

static void copy_body(struct rank_status *to, const struct rank_status *from)
{
    memcpy((char *)to + BODY_OFFSET, (const char *)from + BODY_OFFSET, sizeof *to - BODY_OFFSET);
}

void rank_status_replace(struct rank_status *status, const struct rank_status *newer)
{
    if (!rank_status_begin(status))
        return;
    copy_body(status, newer);
    rank_status_end(status);
}

static bool try_to_read(const struct rank_status *status, struct rank_status *copy)
{
    uint32_t before = atomic_load_explicit(&status->sequence, memory_order_acquire);
    copy_body(copy, status);
    atomic_thread_fence(memory_order_acquire);
    return before % 2 == 0 &&
           before == atomic_load_explicit(&status->sequence, memory_order_relaxed);
}

#define TERMINATE(chars) ((chars)[sizeof(chars) - 1] = '\0')

static void make_safe(struct rank_status *status, int process_count)
{
    if (status->state >= STATUS_STATE_COUNT)
        status->state = STATUS_BLANK;
    TERMINATE(status->host);
    TERMINATE(status->program);
    TERMINATE(status->fabric.provider);
    TERMINATE(status->fabric.adapter);
    TERMINATE(status->call);
    place_terminate(&status->place);
    status->peer_count = MIN(status->peer_count, STATUS_PEER_LIMIT);
    for (int queue = 0; queue < QUEUE_COUNT; queue++) {
        status->entry_counts[queue] = MIN(status->entry_counts[queue], STATUS_ENTRY_LIMIT);
        for (int at = 0; at < STATUS_ENTRY_LIMIT; at++)
            TERMINATE(status->entries[queue][at].context);
    }
    status->job_count = MIN(status->job_count, STATUS_JOB_LIMIT);
    for (struct status_job *job = status->jobs; job < status->jobs + status->job_count; job++) {
        job->kinship = MIN(job->kinship, KINSHIP_CHILD);
        TERMINATE(job->name);
    }
    wait_description_clean(&status->description);
    if (!wait_record_check(&status->record, wait_record_bytes(&status->record),
                           status->job_count > 0 ? INT32_MAX : process_count))
        status->described = false;
}

bool rank_status_read(const struct rank_status *status, int process_count, struct rank_status *copy)
{
    atomic_init(&copy->sequence, 0);
    for (int tries = 0; tries < READ_TRIES; tries++) {
        if (try_to_read(status, copy)) {
            make_safe(copy, process_count);
            return true;
        }
        sched_yield();
    }
    memset(copy, 0, sizeof *copy);
    return false;
}
