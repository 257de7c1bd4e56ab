#include "msg/protocol/arrival.h"

#include "msg/engine/context.h"
#include "msg/flow/absorb.h"
#include "msg/flow/review.h"
#include "msg/match/posted.h"
#include "msg/match/unexpected.h"
#include "msg/protocol/claim.h"
#include "msg/protocol/rendezvous.h"
#include "msg/protocol/unreceived.h"
#include "type/signature.h"

/* Messages carry no signature, so this is the one mismatch that shows. Only a buffer with gaps
 * still knows its datatype. */
static NOINLINE void check_ending(struct request *receive)
{
    size_t bytes = receive->outcome.bytes;
    if (bytes < receive->data.bytes && receive->context->use == CONTEXT_USER &&
        signature_place(receive->data.type, bytes, IN_BYTES).bytes != bytes)
        receive->outcome.error = ERR_TYPE;
}

static ALWAYS_INLINE void match(struct request *receive, const struct arrival *arrival,
                                bool has_payload)
{
    arrival_accept(receive->msg, arrival, receive->data.bytes, has_payload, &receive->outcome);
    receive->receive.offered_bytes = arrival->bytes;
    receive->process = arrival_peer(arrival)->process;
    if (UNLIKELY(receive->data.type))
        check_ending(receive);
}

NOINLINE void arrival_deliver(struct message *message, struct request *receive)
{
    struct peer *peer = arrival_peer(&message->is);
    bool unpaid = message->is.flags & FLAG_UNPAID;
    match(receive, &message->is, message->place != PAYLOAD_ABSENT);
    if (message->place == PAYLOAD_ABSENT) {
        rendezvous_fetch(receive, &message->is, message->address, message->guard_address);
    } else if (message->rendezvous) {
        rendezvous_redirect(message, receive);
    } else {
        message_read(message, &receive->data, receive->outcome.bytes);
        receive_end(receive);
    }
    message_destroy(message);
    if (UNLIKELY(unpaid))
        absorb_ahead(&peer->flow);
}

static ALWAYS_INLINE struct context *context_in(const struct packet *packet, struct peer *peer)
{
    struct context *context = peer->recent_context;
    if (UNLIKELY(!context || context->id != packet->header.context))
        context = peer->recent_context = context_of(peer->msg, packet->header.context);
    return context;
}

/* All credit is backed by memory, so a spill that turns out to be full loses nothing. */
static bool goes_to_spill(const struct arrival *arrival, size_t payload_bytes)
{
    if (UNLIKELY(arrival_peer(arrival)->msg->unreceived.is_discarding) &&
        !(arrival->flags & FLAG_SYNCHRONOUS))
        return false;
    if (UNLIKELY(arrival->flags & FLAG_UNPAID))
        return !credit_memory_has_room(&arrival_peer(arrival)->flow.credit,
                                       MESSAGE_COST_BYTES + payload_bytes);
    return arrival_peer(arrival)->flow.relief.diverting;
}

static void keep(struct context *context, struct message *message)
{
    bool unwanted = context->msg->unreceived.is_discarding && !context->is_kept;
    if (UNLIKELY(unwanted) && !(message->is.flags & FLAG_SYNCHRONOUS))
        unreceived_discard(message, context);
    else
        unexpected_add(&context->queues, message);
}

static NOINLINE void keep_whole(struct context *context, struct peer *peer, struct packet_view view)
{
    struct arrival arrival = arrival_in(view.packet, peer, view.packet->bytes);
    if (goes_to_spill(&arrival, arrival.bytes) &&
        unexpected_spill(&context->queues, &arrival, view.payload))
        return;
    struct message *message = message_create_whole(&arrival);
    line_copy_out(message->memory, view.payload, arrival.bytes);
    keep(context, message);
}

static bool spill_following(struct context *context, const struct arrival *arrival)
{
    struct spill *spill = &context->msg->spill;
    struct blob_writer writer;
    if (!spill_has_room(spill, arrival->bytes) || !blob_begin(spill, &writer, arrival->bytes))
        return false;
    struct message *message = message_create_absent(arrival);
    bool logged = unexpected_spill_stand_in(&context->queues, message);
    assert(logged); /* spill_has_room() allows for the entry */
    rendezvous_follow(arrival, NULL, message, &writer);
    return logged;
}

static void keep_following(struct context *context, const struct arrival *arrival)
{
    if (goes_to_spill(arrival, arrival->bytes) && spill_following(context, arrival))
        return;
    struct message *message = message_create_whole(arrival);
    rendezvous_follow(arrival, NULL, message, NULL);
    keep(context, message);
}

static void keep_absent(struct context *context, const struct arrival *arrival,
                        const struct rts *rts)
{
    if (goes_to_spill(arrival, 0) && unexpected_spill(&context->queues, arrival, NULL))
        return;
    struct message *message = message_create_absent(arrival);
    message->address = rts->address;
    message->guard_address = rts->guard_address;
    message_list_absent(message);
    keep(context, message);
    /* One that would have come whole is absorbed at the review, so that its sender need not wait.
     */
    if (arrival->bytes <= arrival_peer(arrival)->sends.eager_limit_bytes)
        credit_review_at_next_charge(&arrival_peer(arrival)->flow.credit);
}

bool arrival_on_eager(struct peer *peer, struct packet_view view)
{
    struct arrival arrival = arrival_in(view.packet, peer, view.packet->bytes);
    if (UNLIKELY(arrival.tag < 0))
        return false;
    struct context *context = context_in(view.packet, peer);
    struct request *receive = posted_find(&context->queues, peer->process, arrival.tag);
    if (receive && UNLIKELY(!claim_for_match(&arrival))) {
        claim_tell_dropped(&arrival);
    } else if (receive) {
        posted_remove(&context->queues, &peer->match, receive);
        match(receive, &arrival, true);
        buffer_write(&receive->data, 0, view.payload, receive->outcome.bytes);
        receive_end(receive);
    } else {
        keep_whole(context, peer, view);
    }
    flow_charge(&peer->flow, arrival.flags, arrival.bytes);
    return true;
}

HOT NOINLINE int arrival_take_run(struct peer *peer, int packet_limit)
{
    struct context *context = peer->recent_context;
    struct link *link = peer->channel.route->link;
    struct ring_reader *reader = peer->channel.route->incoming;
    if (!context || !reader || reader != link->ring)
        return 0;
    struct match_queues *queues = &context->queues;
    int count = 0;
    for (; count < packet_limit && !list_is_empty(&queues->posted); count++) {
        struct request *receive = CONTAINER_OF(queues->posted.next, struct request, queue);
        struct packet *packet = ring_next(reader);
        if (!packet || packet->kind != PACKET_EAGER || packet->flags ||
            packet->header.context != context->id || packet->header.tag != receive->tag ||
            receive->process != peer->process || packet->bytes > PACKET_INLINE_BYTES ||
            packet->bytes > receive->data.bytes || receive->data.type ||
            reader->next.packets % RING_TURN == 0)
            break;
        ring_prefetch_ahead(reader);
        size_t bytes = packet->bytes;
        posted_remove(queues, &peer->match, receive);
        receive->outcome.source = packet->header.source;
        receive->outcome.tag = receive->tag;
        receive->outcome.bytes = bytes;
        memory_copy_short(receive->data.base, packet->inline_payload, bytes);
        link_release(link, packet);
        channel_count_arrival(&peer->channel, PACKET_EAGER);
        peer->msg->activity.message_count++;
        request_complete(receive);
        flow_charge(&peer->flow, 0, bytes);
    }
    return count;
}

bool arrival_on_rts(struct peer *peer, struct packet_view view)
{
    const struct rts *rts = view.payload;
    struct arrival arrival = arrival_in(view.packet, peer, rts->bytes);
    bool follows = arrival.flags & FLAG_FOLLOWS;
    if (arrival.tag < 0 || peer->rendezvous.following ||
        (follows && (arrival.bytes == 0 || arrival.bytes > EAGER_CEILING_BYTES ||
                     is_cancellable(arrival.flags))))
        return false;
    struct context *context = context_in(view.packet, peer);
    struct request *receive = posted_find(&context->queues, peer->process, arrival.tag);
    if (receive && !claim_for_match(&arrival)) {
        claim_tell_dropped(&arrival);
    } else if (receive) {
        posted_remove(&context->queues, &peer->match, receive);
        match(receive, &arrival, follows);
        if (follows)
            rendezvous_follow(&arrival, receive, NULL, NULL);
        else
            rendezvous_fetch(receive, &arrival, rts->address, rts->guard_address);
    } else if (follows) {
        keep_following(context, &arrival);
    } else {
        keep_absent(context, &arrival, rts);
    }
    flow_charge(&peer->flow, arrival.flags, follows ? arrival.bytes : 0);
    return true;
}
