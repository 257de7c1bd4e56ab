#include "msg/lifecycle.h"

#include "msg/flow/review.h"
#include "msg/match/posted.h"
#include "msg/match/unexpected.h"
#include "msg/progress.h"
#include "msg/protocol/describe.h"
#include "msg/protocol/rendezvous.h"
#include "msg/protocol/unreceived.h"
#include "msg/send.h"

struct msg *process_msg;

/* From matching to flow control. */

static void on_release(struct peer_usage *usage)
{
    struct peer *peer = CONTAINER_OF(usage, struct peer, match.usage);
    flow_review_later(&peer->flow);
    msg_tick_soon(peer->msg);
}

static void on_absent_count(struct peer_usage *usage)
{
    credit_note_if_stuck(&CONTAINER_OF(usage, struct peer, match.usage)->flow.credit);
}

/* From flow control to matching and the protocols. */

static struct peer *peer_of_flow(struct flow_peer *peer)
{
    return CONTAINER_OF(peer, struct peer, flow);
}

static bool find_absent(struct flow_peer *peer, bool urgent, struct absent_payload *absent)
{
    struct match_position position;
    if (!unexpected_choose_absent(&peer_of_flow(peer)->match, urgent, &position))
        return false;
    struct arrival is = unexpected_read(&position);
    *absent = (struct absent_payload){
        is.bytes, is.bytes + (position.message ? 0 : MESSAGE_COST_BYTES), is.flags};
    return true;
}

static void absorb(struct flow_peer *peer, bool urgent, bool is_read_ahead,
                   const struct blob_writer *writer)
{
    struct match_position position;
    unexpected_choose_absent(&peer_of_flow(peer)->match, urgent, &position);
    rendezvous_absorb(unexpected_claim_absent(&position), is_read_ahead, writer);
}

static bool is_wanted(struct flow_peer *sender, uint64_t context_name)
{
    const struct peer *peer = peer_of_flow(sender);
    if (context_name == BACKLOG_ANY_CONTEXT)
        return matcher_receive_count(&peer->msg->matcher) > 0;
    const struct context *context =
        map_get(&peer->msg->contexts.by_id, backlog_context_id(context_name));
    return context && posted_may_want(&context->queues, &peer->match);
}

static uint64_t oldest_order(struct flow_peer *peer)
{
    return unexpected_oldest_order(&peer_of_flow(peer)->match);
}

static const struct flow_hooks flow_hooks = {find_absent, absorb, is_wanted, oldest_order};

/* From queries to everything that an answer reports. */

static struct msg *msg_of(struct queries *queries)
{
    return CONTAINER_OF(queries, struct msg, queries);
}

static struct query_peer *query_peer_of(struct queries *queries, int process)
{
    return &peer_of(msg_of(queries), process)->query;
}

static bool is_unsettled(struct queries *queries, const struct query_peer *with)
{
    const struct msg *msg = msg_of(queries);
    if (with)
        return !list_is_empty(&with->channel->busy) ||
               !list_is_empty(&CONTAINER_OF(with, struct peer, query)->flow.due);
    return !list_is_empty(&msg->rendezvous.landing) || !list_is_empty(&msg->rendezvous.tentative) ||
           !list_is_empty(&msg->sends.unflushed) || !list_is_empty(&msg->requests.callbacks) ||
           msg->remote_accesses.count > 0;
}

static bool spill_is_full(struct queries *queries)
{
    return flow_is_exhausted(&msg_of(queries)->flow);
}

static void describe_full_spill(struct queries *queries, struct wait_for *wait_for)
{
    spill_explain_failure(&msg_of(queries)->spill, wait_for->description.trouble,
                          sizeof wait_for->description.trouble);
    describe_spilled_sends(msg_of(queries), wait_for);
}

static const struct query_hooks query_hooks = {query_peer_of, is_unsettled, spill_is_full,
                                               describe_full_spill};

struct msg *msg_create(struct platform *platform, const struct settings *chosen)
{
    struct msg *msg = memory_zeroed(1, sizeof *msg);
    msg->platform = platform;
    msg->settings = chosen;
    msg->local = platform->local;
    msg->remote = platform->remote;
    engine_reserve_peers(msg, platform->process_count);
    struct list *lists[] = {&msg->busy_channels,      &msg->activity.hooks,
                            &msg->activity.waiters,   &msg->sends.unflushed,
                            &msg->rendezvous.landing, &msg->rendezvous.tentative,
                            &msg->contexts.all,       &msg->contacted,
                            &msg->rendezvous.filling, &msg->remote_accesses.requests};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        list_init(lists[i]);
    msg->sends.kind = &send_kind;
    msg->contexts.discard = unreceived_discard_queued;
    request_pool_init(msg);

    spill_init(&msg->spill, platform->disk, platform->spill_block_bytes, chosen->budget_bytes / 16,
               chosen->spill_limit_bytes);
    matcher_init(&msg->matcher, &msg->spill,
                 (struct total_usage){.on_release = on_release, on_absent_count},
                 sizeof(struct message));
    flow_init(&msg->flow, &flow_hooks, platform, chosen, &msg->spill, &msg->matcher.usage);
    idle_init(&msg->idle, &msg->activity, platform);
    queries_init(&msg->queries, &msg->idle, &query_hooks);
    msg->guess = (struct guess){.flow = &msg->flow, &msg->queries};
    msg->relief_check = (struct relief_check){.flow = &msg->flow, &msg->queries, &msg->guess};
    coordinator_init(&msg->coordinator, &msg->queries, chosen);
    progress_init(msg);
    return msg;
}

void msg_set_processes(struct msg *msg, int process_count, struct link *remote)
{
    coordinator_end(&msg->coordinator);
    relief_check_reset(&msg->relief_check);
    round_end(&msg->guess.round);
    if (process_count > msg->peer_capacity)
        engine_reserve_peers(msg, process_count);
    msg->platform->process_count = process_count;
    msg->remote = msg->platform->remote = remote;
}

static void peer_destroy(struct peer *peer)
{
    channel_destroy(&peer->channel);
    rendezvous_discard(peer);
    free(peer);
}

void msg_forget_peer(struct msg *msg, int process)
{
    struct peer *peer = msg->peers[process];
    if (!peer)
        return;
    LIST_FOR_EACH_SAFE (at, &msg->contexts.all) {
        if (peer->match.unexpected_count == 0)
            break;
        struct context *context = CONTAINER_OF(at, struct context, link);
        for (struct match_position position;
             unexpected_find(&context->queues, &peer->match, TAG_ANY, &position);)
            unreceived_discard(unexpected_take(&position), context);
    }
    unexpected_forget_recent_lane(&peer->match);
    flow_remove_peer(&peer->flow);
    queries_remove_peer(&msg->queries, &peer->query);
    msg->sends.departed_messages += peer->sends.messages;
    msg->sends.departed_bytes += peer->sends.message_bytes;
    list_remove(&peer->channel.busy);
    list_remove(&peer->rendezvous.tentative);
    list_remove(&peer->contacted);
    msg->peers[process] = NULL;
    peer_destroy(peer);
}

void msg_destroy(struct msg *msg)
{
    coordinator_destroy(&msg->coordinator);
    relief_check_reset(&msg->relief_check);
    round_end(&msg->guess.round);
    queries_destroy(&msg->queries);
    LIST_FOR_EACH_SAFE (at, &msg->contexts.all)
        context_destroy(CONTAINER_OF(at, struct context, link));
    LIST_FOR_EACH_SAFE (at, &msg->contacted)
        peer_destroy(CONTAINER_OF(at, struct peer, contacted));
    map_destroy(&msg->contexts.by_id);
    free(msg->freed.slots.pages);
    request_pool_destroy(msg);
    slab_destroy(&msg->matcher.messages);
    spill_destroy(&msg->spill);
    free(msg->peers);
    free(msg);
}
