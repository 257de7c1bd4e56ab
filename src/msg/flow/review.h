/* Reviews: where a peer's account is settled, and it is given what it should have now. That is, in
 * this order: absorbing, ordinary credit, relief, and leave to send envelopes.
 *
 * A review is due when the peer has spent half its window, when a batch of its messages has been
 * received, or when it says that it is out of credit. */
#ifndef MSG_FLOW_REVIEW_H
#define MSG_FLOW_REVIEW_H

#include "msg/flow/state.h"

void flow_init(struct flow *flow, const struct flow_hooks *hooks, struct platform *platform,
               const struct settings *chosen, struct spill *spill, const struct total_usage *usage);
void flow_add_peer(struct flow *flow, struct flow_peer *peer, struct channel *channel,
                   struct peer_usage *usage);

/* None of its messages may be left. */
void flow_remove_peer(struct flow_peer *peer);

void flow_review(struct flow_peer *peer);

/* For each arrival, once it has been matched or kept. */
static ALWAYS_INLINE void flow_charge(struct flow_peer *peer, unsigned flags, size_t payload_bytes)
{
    if (credit_charge(&peer->credit, flags, payload_bytes))
        flow_review(peer);
}

/* Leaves the review for flow_review_due(), since the caller may be in the middle of a queue. */
void flow_review_later(struct flow_peer *peer);
void flow_review_due(struct flow *flow);

/* Runs every few milliseconds. */
void flow_sweep(struct flow *flow);

/* A receive or a probe has found nothing in that context from `peer`, or from anybody if that is
 * NULL. Needless unless the pool has a `starved_count`. */
void flow_want(struct flow *flow, struct flow_peer *peer, uint64_t context_id);

/* The packets of credit.h. False if one makes no sense. */
bool flow_on_backlog(struct flow_peer *peer, struct packet_view view);
bool flow_on_return(struct flow_peer *peer, struct packet_view view);

/* The grants of relief.h, spent at once. */
void flow_relieve(struct flow_peer *peer);
void flow_relieve_by_guess(struct flow_peer *peer, int64_t bytes);

/* Tries relief again if the spill has refused some. Returns whether senders stay stuck for that. */
bool flow_is_exhausted(struct flow *flow);

#endif
