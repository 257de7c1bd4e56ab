#include "tools/weir/snapshot.h"

#include "base/memory.h"
#include "os/clock.h"
#include "tools/weir/names.h"
#include "watch/whereabouts.h"

#include <stdio.h>

#define STOPPED_AFTER_NS (2 * SECOND_NS)
#define SAMPLE_LIFE_NS (4 * SECOND_NS)

const char *const activity_names[ACTIVITY_COUNT] = {
    "stopped", "held back", "waiting", "polling", "computing", "running", "finalized", "unknown"};

static enum activity activity_of(const struct rank_status *status, int64_t now_ns)
{
    if (status->state == STATUS_BLANK)
        return ACTIVITY_UNKNOWN;
    if (status->finalized)
        return ACTIVITY_FINALIZED;
    if (rank_status_has_left_mpi(status, now_ns))
        return ACTIVITY_COMPUTING;
    if (status->state != STATUS_WAITING)
        return status->state == STATUS_POLLING ? ACTIVITY_POLLING : ACTIVITY_RUNNING;
    if (now_ns - status->updated_ns > STOPPED_AFTER_NS)
        return ACTIVITY_STOPPED;
    for (uint32_t at = 0; at < status->peer_count; at++)
        if (status->peers[at].holds_back)
            return ACTIVITY_HELD_BACK;
    return ACTIVITY_WAITING;
}

static void clean_texts(struct rank_status *status)
{
    char *texts[] = {status->host,
                     status->program,
                     status->call,
                     status->description.arguments,
                     status->description.remark,
                     status->fabric.provider,
                     status->fabric.adapter};
    for (size_t at = 0; at < COUNT_OF(texts); at++)
        name_clean(texts[at]);
    for (int queue = 0; queue < QUEUE_COUNT; queue++)
        for (uint32_t at = 0; at < status->entry_counts[queue]; at++)
            name_clean(status->entries[queue][at].context);
    for (uint32_t at = 0; at < status->job_count; at++)
        name_clean(status->jobs[at].name);
}

static void name_call(struct rank_view *view)
{
    struct rank_status *status = &view->status;
    struct stack *stack = &status->description.stack;
    if (stack->frame_count == 0)
        stack_from_place(&status->place, stack);
    view->stack = name_of_stack(stack);
    view->where =
        view->activity == ACTIVITY_UNKNOWN || (view->is_last_call && !view->stack->has_user)
            ? ""
            : named_stack_where(view->stack);
    if (view->stack->call[0])
        memcpy(status->call, view->stack->call, sizeof status->call);
}

void view_read(struct rank_view *view, const struct rank_status *shown,
               const struct rank_sample *sampled, int rank_count, int64_t now_ns,
               int64_t stacks_since_ns)
{
    struct rank_status *status = &view->status;
    rank_status_read(shown, rank_count, status);
    now_ns = MAX(now_ns, status->arrived_ns ? status->arrived_ns : status->updated_ns);
    view->for_ns = 0;
    int64_t its_now_ns = status->arrived_ns ? status->sent_ns : now_ns;
    view->copy_age_ns = status->arrived_ns ? now_ns - status->arrived_ns : 0;
    view->activity = activity_of(status, its_now_ns);
    if (activity_is_wait(view->activity))
        view->for_ns = its_now_ns - status->waiting_since_ns;
    else if (view->activity == ACTIVITY_COMPUTING)
        view->for_ns = its_now_ns - status->updated_ns;
    status->described &= activity_is_wait(view->activity);
    if (!status->described) {
        memset(&status->description, 0, offsetof(struct wait_description, stack));
        status->record.edge_count = 0;
    }
    struct rank_sample sample;
    rank_sample_read(sampled, &sample);
    view->is_last_call = view->activity == ACTIVITY_COMPUTING &&
                         sample.call_ns > status->updated_ns &&
                         its_now_ns - sample.call_ns < SAMPLE_LIFE_NS;
    if (view->is_last_call) {
        status->place = sample.last_call;
        status->description.stack.frame_count = 0;
    }
    clean_texts(status);
    name_call(view);
    view->shows_stack = status->described;
    const struct stack *taken = stacks_since_ns == NO_STACKS
                                    ? NULL
                                    : whereabouts_main_stack(status, &sample, stacks_since_ns);
    if (taken) {
        view->stack = name_of_stack(taken);
        view->shows_stack = true;
    }
}

void snapshot_take(struct snapshot *snapshot, const struct monitor_segment *segment,
                   int64_t stacks_since_ns)
{
    const struct segment_header *header = segment->header;
    *snapshot = (struct snapshot){.rank_count = header->job_size, .host_count = header->host_count};
    snprintf(snapshot->job_name, sizeof snapshot->job_name, "%.63s", header->job_name);
    name_clean(snapshot->job_name);
    snapshot->views = memory_zeroed((size_t)header->job_size, sizeof *snapshot->views);
    for (int rank = 0; rank < header->job_size; rank++)
        view_read(&snapshot->views[rank], segment_status(segment, rank),
                  segment_sample(segment, rank), header->job_size, clock_now_ns(), stacks_since_ns);
}

void snapshot_destroy(struct snapshot *snapshot)
{
    free(snapshot->views);
}

const struct rank_view *snapshot_example(const struct snapshot *snapshot)
{
    int rank = 0;
    while (rank + 1 < snapshot->rank_count && snapshot->views[rank].activity == ACTIVITY_UNKNOWN)
        rank++;
    return &snapshot->views[rank];
}
