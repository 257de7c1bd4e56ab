#include "msg/flow/review.h"

#include "msg/flow/absorb.h"
#include "msg/flow/relief.h"

void flow_init(struct flow *flow, const struct flow_hooks *hooks, struct platform *platform,
               const struct settings *chosen, struct spill *spill, const struct total_usage *usage)
{
    *flow = (struct flow){.hooks = hooks, .platform = platform, .settings = chosen};
    credit_pool_init(&flow->pool, chosen->budget_bytes, platform->process_count, spill, usage);
    list_init(&flow->relief.granted);
    list_init(&flow->peers);
    list_init(&flow->due);
}

void flow_add_peer(struct flow *flow, struct flow_peer *peer, struct channel *channel,
                   struct peer_usage *usage)
{
    *peer = (struct flow_peer){.flow = flow, .clock.oldest_order = UINT64_MAX};
    credit_account_init(&peer->credit, &flow->pool, channel, usage,
                        channel->process >= platform_own_count(flow->platform));
    list_init(&peer->relief.link);
    list_init(&peer->due);
    list_append(&flow->peers, &peer->link);
}

void flow_remove_peer(struct flow_peer *peer)
{
    credit_account_close(&peer->credit);
    relief_end(peer);
    list_remove(&peer->due);
    list_remove(&peer->link);
}

static bool backlog_is_wanted(struct flow_peer *peer)
{
    const uint64_t *names = peer->credit.backlogged_contexts;
    for (int i = 0; i < BACKLOG_CONTEXT_LIMIT && names[i]; i++)
        if (peer->flow->hooks->is_wanted(peer, names[i]))
            return true;
    return false;
}

static NOINLINE void review(struct flow_peer *peer, bool urgent)
{
    struct credit_account *account = &peer->credit;
    list_detach(&peer->due);
    int64_t least_bytes = credit_begin_review(account, urgent);
    if (account->usage->absent_count && credit_fair_room(account) >= least_bytes)
        absorb_short(peer);
    if (credit_top_up(account, least_bytes))
        relief_stop_diverting(peer);
    if (peer->relief.bytes > 0)
        relief_spend(peer, credit_wanted_bytes(account));
    if (account->starved_for_bytes && backlog_is_wanted(peer))
        credit_allow_envelopes(account);
}

void flow_review(struct flow_peer *peer)
{
    review(peer, false);
}

void flow_review_later(struct flow_peer *peer)
{
    if (list_is_empty(&peer->due))
        list_append(&peer->flow->due, &peer->due);
}

NOINLINE void flow_review_due(struct flow *flow)
{
    while (!list_is_empty(&flow->due))
        flow_review(CONTAINER_OF(flow->due.next, struct flow_peer, due));
    /* What one peer gave up may be what another waits for. They take turns. */
    if (flow_has_stuck_peer(flow))
        flow_review(CONTAINER_OF(credit_rotate_stuck(&flow->pool), struct flow_peer, credit));
}

void flow_sweep(struct flow *flow)
{
    credit_sweep(&flow->pool);
    LIST_FOR_EACH_SAFE (at, &flow->pool.stuck)
        flow_review(stuck_peer(at));
}

static void want_from(struct flow_peer *peer, uint64_t context_id)
{
    bool is_backlogged = false;
    for (int i = 0; i < BACKLOG_CONTEXT_LIMIT && peer->credit.starved_for_bytes; i++) {
        uint64_t name = peer->credit.backlogged_contexts[i];
        is_backlogged |= name == backlog_context_name(context_id) || name == BACKLOG_ANY_CONTEXT;
    }
    if (is_backlogged)
        flow_review(peer);
    if (is_backlogged && peer->credit.starved_for_bytes)
        credit_allow_envelopes(&peer->credit);
}

NOINLINE void flow_want(struct flow *flow, struct flow_peer *peer, uint64_t context_id)
{
    if (peer) {
        want_from(peer, context_id);
        return;
    }
    LIST_FOR_EACH_SAFE (at, &flow->pool.stuck)
        want_from(stuck_peer(at), context_id);
}

static bool follow_up(struct flow_peer *peer, enum credit_news news)
{
    if (news == CREDIT_TO_REVIEW)
        flow_review(peer);
    return news != CREDIT_MALFORMED;
}

bool flow_on_backlog(struct flow_peer *peer, struct packet_view view)
{
    return follow_up(peer, credit_on_backlog(&peer->credit, view));
}

bool flow_on_return(struct flow_peer *peer, struct packet_view view)
{
    return follow_up(peer, credit_on_return(&peer->credit, view));
}

void flow_relieve(struct flow_peer *peer)
{
    relief_add_proven(peer);
    review(peer, true);
}

void flow_relieve_by_guess(struct flow_peer *peer, int64_t bytes)
{
    if (relief_add_guess(peer, bytes))
        review(peer, true);
}

bool flow_is_exhausted(struct flow *flow)
{
    if (!relief_take_failure(flow))
        return false;
    LIST_FOR_EACH_SAFE (at, &flow->pool.stuck) {
        relief_add_retry(stuck_peer(at));
        review(stuck_peer(at), true);
    }
    /* A later sweep could find room. While a recall or its answer is in flight, no proof holds. */
    if (flow->relief.has_failed)
        credit_recall_all(&flow->pool);
    return flow->relief.has_failed;
}
