#include "msg/publish.h"

#include "msg/protocol/send_queue.h"
#include "os/clock.h"
#include "watch/rank_status.h"
#include "watch/recorder.h"

#include <stdio.h>

#define EVERY_NS (100 * MILLISECOND_NS)
#define DESCRIBE_AFTER_NS (100 * MILLISECOND_NS)
#define BLAME_AFTER_NS (10 * MICROSECOND_NS)

/* Visiting all of 262,144 contexts can take longer than EVERY_NS, which leaves no time to work. */
enum { CONTEXTS_PER_STATUS = 4096 };

/* Queues. */

static uint64_t weight_of(const struct status_peer *line)
{
    return line->posted + line->unexpected + line->backlogged + line->holds_back;
}

static void offer_peer(struct rank_status *status, const struct peer *peer)
{
    const struct send_queue *out = &peer->sends;
    struct status_peer line = {
        .process = peer->process,
        .holds_back = out->stalled_since_ns != 0,
        .posted = peer->match.posted_count,
        .unexpected = peer->match.unexpected_count,
        .backlogged = out->backlog_count,
        .unexpected_bytes = (uint64_t)peer->match.usage.held_bytes,
        .spilled_bytes = peer->match.usage.spilled_bytes,
        .credit_bytes = send_credit_left_bytes(&peer->credit),
        .lent_bytes = (uint64_t)MAX(credit_outstanding(&peer->flow.credit), 0),
    };
    if (weight_of(&line) == 0)
        return;
    uint32_t at = status->peer_count;
    status->peer_count += at < STATUS_PEER_LIMIT;
    for (; at > 0 && weight_of(&status->peers[at - 1]) < weight_of(&line); at--)
        if (at < STATUS_PEER_LIMIT)
            status->peers[at] = status->peers[at - 1];
    if (at < STATUS_PEER_LIMIT)
        status->peers[at] = line;
}

/* Returns whether there was room. */
static bool add_entry(struct rank_status *status, enum status_queue queue,
                      const struct context *context, int process, int tag, size_t bytes)
{
    if (status->entry_counts[queue] == STATUS_ENTRY_LIMIT)
        return false;
    struct status_entry *entry = &status->entries[queue][status->entry_counts[queue]++];
    *entry =
        (struct status_entry){process, context->use == CONTEXT_USER ? tag : UNDEFINED, bytes, ""};
    snprintf(entry->context, sizeof entry->context, "%.*s", NAME_BYTES - 1, context->name);
    return true;
}

static void add_requests(struct rank_status *status, enum status_queue queue,
                         const struct list *list)
{
    LIST_FOR_EACH (at, list) {
        const struct request *request = CONTAINER_OF(at, struct request, queue);
        if (!request->context || !add_entry(status, queue, request->context, request->process,
                                            request->tag, request->data.bytes))
            break;
    }
}

static void write_queues(struct msg *msg, struct rank_status *status)
{
    status->peer_count = 0;
    memset(status->entry_counts, 0, sizeof status->entry_counts);
    LIST_FOR_EACH (at, &msg->contacted) {
        const struct peer *peer = CONTAINER_OF(at, struct peer, contacted);
        offer_peer(status, peer);
        add_requests(status, QUEUE_BACKLOGGED, &peer->sends.backlog);
    }
    int visits = 0;
    LIST_FOR_EACH_SAFE (each, &msg->contexts.all) {
        if (visits++ == CONTEXTS_PER_STATUS)
            break;
        struct context *context = CONTAINER_OF(each, struct context, link);
        if (msg->contexts.by_id.count > CONTEXTS_PER_STATUS &&
            list_is_empty(&context->queues.posted) && list_is_empty(&context->queues.unexpected)) {
            /* Idle ones go to the back, so that the others get their turn and then stay shown. */
            list_remove(each);
            list_append(&msg->contexts.all, each);
        }
        add_requests(status, QUEUE_POSTED, &context->queues.posted);
        LIST_FOR_EACH (at, &context->queues.unexpected) {
            const struct arrival *is = &CONTAINER_OF(at, struct message, in_context)->is;
            if (!add_entry(status, QUEUE_UNEXPECTED, context, is->sender->process, is->tag,
                           is->bytes))
                break;
        }
    }
}

static void write_jobs(const struct process_table *table, struct rank_status *status)
{
    status->job_count = 0;
    for (int at = 0; table && at < table->job_count && status->job_count < STATUS_JOB_LIMIT; at++) {
        const struct joined_job *job = table->jobs[at];
        if (job->connected_count == 0)
            continue;
        struct status_job *line = &status->jobs[status->job_count++];
        *line = (struct status_job){job->first, job->size, job->kinship, ""};
        memcpy(line->name, job->name, sizeof line->name);
    }
}

/* The status. */

static void sample_usage(struct msg *msg, int64_t now_ns)
{
    struct publisher *publisher = &msg->publisher;
    struct usage_sample now = {(uint64_t)msg->matcher.usage.held_bytes,
                               spill_used_bytes(&msg->spill)};
    struct usage_sample peak = {(uint64_t)usage_take_recent_peak(&msg->matcher.usage),
                                now.spill_bytes};
    profile_add_sample(recorder_profile, now_ns - msg->platform->status->started_ns,
                       publisher->sample, peak);
    publisher->sample = now;
}

/* The status must be open for writing. */
static void write_state(struct msg *msg, struct rank_status *status, int64_t now_ns)
{
    struct publisher *publisher = &msg->publisher;
    status->described &= publisher->described_signature == activity_signature(&msg->activity);
    if (!list_is_empty(&msg->activity.waiters)) {
        status->state = STATUS_WAITING;
        status->waiting_since_ns =
            CONTAINER_OF(msg->activity.waiters.next, struct waiter, link)->since_ns;
    } else if (!status->described) {
        status->state = STATUS_RUNNING;
    }
    status->finalized = msg->activity.finalized;
    status->updated_ns = publisher->published_ns = now_ns;
    publisher->shows_wait = status->state == STATUS_WAITING;
    if (status->described)
        return;
    snprintf(status->call, sizeof status->call, "%s", call_origin.name ? call_origin.name : "MPI");
    symbols_locate_call(call_origin.site, &status->place);
    memcpy(status->place.callee, status->call, sizeof status->call);
    if (rank_status_is_watched(status, now_ns))
        stack_take(call_origin.site, status->call, &status->description.stack);
    else
        status->description.stack.frame_count = 0;
}

void publish_now(struct msg *msg, int64_t now_ns)
{
    struct rank_status *status = msg->platform->status;
    if (!status)
        return;
    LIST_FOR_EACH (at, &msg->contacted)
        send_book_stall(CONTAINER_OF(at, struct peer, contacted), now_ns);
    if (recorder_profile)
        sample_usage(msg, now_ns);
    rank_status_begin(status);
    write_state(msg, status, now_ns);
    msg_read_figures(msg, &status->figures);
    write_queues(msg, status);
    write_jobs(msg->platform->processes, status);
    rank_status_end(status);
}

void publish_tick(struct msg *msg, int64_t now_ns)
{
    if (now_ns - msg->publisher.published_ns >= EVERY_NS)
        publish_now(msg, now_ns);
    else if (recorder_profile)
        sample_usage(msg, now_ns);
}

void publish_idle(struct msg *msg, const struct idle_state *state)
{
    struct rank_status *status = msg->platform->status;
    struct wait_for wait_for;
    if (state->waited_ns < DESCRIBE_AFTER_NS || !status ||
        (status->described &&
         msg->publisher.described_signature == activity_signature(&msg->activity)) ||
        !idle_describe(&msg->idle, state, true, &wait_for))
        return;
    msg->publisher.described_signature = activity_signature(&msg->activity);

    rank_status_begin(status);
    status->described = true;
    status->description = wait_for.description;
    status->waiting_thread = thread_id();
    memcpy(status->call, wait_for.description.call, sizeof status->call);
    memcpy(&status->record, &wait_for.record, wait_record_bytes(&wait_for.record));
    status->state = STATUS_POLLING; /* unless write_state() finds a waiter */
    status->waiting_since_ns = state->now_ns - state->waited_ns;
    write_state(msg, status, state->now_ns);
    rank_status_end(status);
    publish_now(msg, state->now_ns);
}

void publish_running(struct msg *msg)
{
    struct rank_status *status = msg->platform->status;
    if (!msg->publisher.shows_wait)
        return;
    msg->publisher.shows_wait = false;
    rank_status_begin(status);
    status->state = STATUS_RUNNING;
    status->described = false;
    status->updated_ns = msg_now_ns(msg);
    rank_status_end(status);
}

/* Waiting time. */

/* Nobody, if the wait is for several processes or for any. */
static int awaited_process(const struct wait *wait)
{
    struct wait_for wait_for;
    wait_for_init(&wait_for, false);
    wait->describe(wait->state, &wait_for);
    const struct wait_edge *edge = wait_for.record.edges;
    return wait_for.record.edge_count == 1 && edge->first == edge->last ? edge->first : UNDEFINED;
}

void publish_waited(struct waiter *waiter, int64_t now_ns, bool is_over)
{
    /* Describing may be slow, so the gaps between double. */
    if (!is_over && now_ns - waiter->since_ns >= 2 * waiter->blamed_after_ns + BLAME_AFTER_NS) {
        waiter->blamed_after_ns = now_ns - waiter->since_ns;
        waiter->blamed = awaited_process(waiter->wait);
    }
    recorder_note_wait(waiter->origin, waiter->blamed, now_ns - waiter->booked_ns);
    waiter->booked_ns = now_ns;
}

void msg_read_figures(const struct msg *msg, struct msg_figures *figures)
{
    *figures = (struct msg_figures){
        .sent_messages = msg->sends.departed_messages,
        .sent_bytes = msg->sends.departed_bytes,
        .posted_receives = matcher_receive_count(&msg->matcher),
        .unexpected_bytes = (uint64_t)msg->matcher.usage.held_bytes,
        .unexpected_peak_bytes = (uint64_t)usage_peak_bytes(&msg->matcher.usage),
        .budget_bytes = msg->settings->budget_bytes,
        .credit_stalls = msg->sends.credit_stalls,
        .spill_bytes = spill_used_bytes(&msg->spill),
        .spill_peak_bytes = spill_peak_bytes(&msg->spill),
    };
    int64_t now_ns = msg_now_ns(msg);
    LIST_FOR_EACH (at, &msg->contacted) {
        const struct peer *peer = CONTAINER_OF(at, struct peer, contacted);
        figures->sent_messages += peer->sends.messages;
        figures->sent_bytes += peer->sends.message_bytes;
        figures->unexpected_messages += peer->match.unexpected_count;
        figures->lent_bytes += (uint64_t)MAX(credit_outstanding(&peer->flow.credit), 0);
        figures->backlogged_sends += peer->sends.backlog_count;
        figures->held_back_ns += (uint64_t)peer->sends.held_back_ns;
        if (peer->sends.stalled_since_ns)
            figures->held_back_ns += (uint64_t)(now_ns - peer->sends.stalled_since_ns);
    }
    figures->received_messages = msg->activity.message_count - figures->sent_messages;
}
