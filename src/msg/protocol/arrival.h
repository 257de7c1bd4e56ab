/* The receiving side: where an arriving message meets a receive, whichever comes first. */
#ifndef MSG_PROTOCOL_ARRIVAL_H
#define MSG_PROTOCOL_ARRIVAL_H

#include "msg/engine/engine.h"
#include "msg/flow/review.h"

static ALWAYS_INLINE struct arrival arrival_in(const struct packet *packet, struct peer *peer,
                                               size_t bytes)
{
    return (struct arrival){&peer->match,       bytes,      packet->header.source,
                            packet->header.tag, packet->id, packet->flags};
}

/* Field by field: the compiler would build a whole outcome on the stack, and stall on copying it.
 */
static ALWAYS_INLINE void arrival_accept(struct msg *msg, const struct arrival *arrival,
                                         size_t room_bytes, bool has_payload,
                                         struct outcome *outcome)
{
    msg->activity.message_count++;
    /* For an absent payload, the CTS says as much. */
    if (UNLIKELY(arrival->flags & FLAG_SYNCHRONOUS) && has_payload)
        control_send(&arrival_peer(arrival)->channel,
                     &(struct control_packet){PACKET_FIN, .id = arrival->id});
    outcome->source = arrival->source;
    outcome->tag = arrival->tag;
    outcome->bytes = MIN(arrival->bytes, room_bytes);
    outcome->error = arrival->bytes > room_bytes ? ERR_TRUNCATE : OK;
    outcome->cancelled = false;
}

/* Saves the search when the answer is plainly no. `process` may be RANK_ANY. */
static inline bool context_may_match(const struct context *context, int process)
{
    if (context->queues.unexpected_count == 0)
        return false;
    const struct peer *peer = process == RANK_ANY ? NULL : context->msg->peers[process];
    return process == RANK_ANY || (peer && peer->match.unexpected_count > 0);
}

/* Call when a receive or probe has found nothing: its message may be in a backlog, behind others
 * that nobody has asked for. */
static inline void context_want(const struct context *context, int process)
{
    struct msg *msg = context->msg;
    if (UNLIKELY(msg->flow.pool.starved_count))
        flow_want(&msg->flow, process == RANK_ANY ? NULL : &peer_of(msg, process)->flow,
                  context->id);
}

/* Gives a message that has been taken out of matching, and claimed, to a receive. */
void arrival_deliver(struct message *message, struct request *receive);

bool arrival_on_eager(struct peer *peer, struct packet_view view);
bool arrival_on_rts(struct peer *peer, struct packet_view view);

/* Call after releasing one of the peer's packets. Takes and releases those right behind it on its
 * private ring, while each is a short message for the oldest posted receive. Returns how many. */
int arrival_take_run(struct peer *peer, int packet_limit);

#endif
