#include "msg/receive.h"

#include "msg/lifecycle.h"
#include "msg/match/posted.h"
#include "msg/match/unexpected.h"
#include "msg/progress.h"
#include "msg/protocol/arrival.h"
#include "msg/protocol/claim.h"
#include "msg/protocol/describe.h"
#include "msg/protocol/rendezvous.h"
#include "msg/protocol/unreceived.h"
#include "msg/wait.h"
#include "os/lock.h"
#include "os/processor.h"

static const struct outcome from_nobody = {.source = RANK_NONE, .tag = TAG_ANY};

static enum error explain_misfit(struct request *receive)
{
    const struct outcome *outcome = &receive->outcome;
    if (outcome->error == ERR_TYPE)
        return error_set(ERR_TYPE,
                         "the message from rank %d with tag %d has %zu bytes, and so ends within "
                         "an element of the receive's datatype; send and receive the same types",
                         outcome->source, outcome->tag, outcome->bytes);
    return error_set(ERR_TRUNCATE,
                     "the message from rank %d with tag %d has %zu bytes, but the receive has room "
                     "for %zu; give it a larger count, or ask MPI_Probe for the size",
                     outcome->source, outcome->tag, receive->receive.offered_bytes, outcome->bytes);
}

static enum error receive_cancel(struct request *receive)
{
    if (receive->receive.posted) {
        posted_remove(&receive->context->queues, source_of(receive->msg, receive->process),
                      receive);
        receive->outcome.cancelled = true;
        receive_end(receive);
    }
    return OK;
}

static const struct request_kind receive_kind = {.describe = describe_receive,
                                                 .cancel = receive_cancel,
                                                 .explain = explain_misfit,
                                                 .is_point_to_point = true,
                                                 .is_plain = true};

static bool is_decided(void *peer)
{
    return !((struct peer *)peer)->cancel.message;
}

static NOINLINE struct message *take_unexpected(struct context *context, int process, int tag)
{
    struct match_position position;
    while (unexpected_find(&context->queues, source_of(context->msg, process), tag, &position)) {
        if (UNLIKELY(position.message && position.message->cancelling)) {
            msg_wait(context->msg, &(struct wait){is_decided, describe_brief_wait,
                                                  arrival_peer(&position.message->is)});
            continue;
        }
        struct message *message = unexpected_take(&position);
        if (LIKELY(claim_for_match(&message->is)))
            return message;
        unreceived_discard(message, context);
    }
    return NULL;
}

static ALWAYS_INLINE struct request *create(const struct envelope *from, int process,
                                            const struct buffer *data)
{
    struct request *receive = request_take(from->context->msg, &receive_kind, from->context);
    request_hold_data(receive, data);
    receive->process = process;
    receive->tag = from->tag;
    receive->receive.rank = from->rank;
    receive->receive.posted = false;
    return receive;
}

/* `message` is what take_unexpected() found, if anything. */
static ALWAYS_INLINE struct request *start(const struct envelope *from, int process,
                                           const struct buffer *data, struct message *message)
{
    struct request *receive = create(from, process, data);
    if (message) {
        arrival_deliver(message, receive);
    } else {
        posted_add(&from->context->queues, source_of(receive->msg, process), receive);
        context_want(from->context, process);
    }
    return receive;
}

struct request *msg_start_receive_taken(struct context *context, struct message *taken,
                                        const struct buffer *data)
{
    struct msg *msg = context ? context->msg : process_msg;
    struct request *receive = request_take(msg, &receive_kind, context);
    request_hold_data(receive, data);
    receive->receive.posted = false;
    if (taken) {
        receive->tag = taken->is.tag;
        receive->receive.rank = taken->is.source;
        arrival_deliver(taken, receive);
    } else {
        receive->outcome = from_nobody;
        receive_end(receive);
    }
    return receive;
}

struct request *msg_start_receive(const struct envelope *from, const struct buffer *data)
{
    if (UNLIKELY(from->rank < 0)) {
        if (from->rank == RANK_NONE)
            return msg_start_receive_taken(from->context, NULL, data);
        context_note_wildcard(from->context);
    }
    int process = envelope_process(from);
    struct message *message = NULL;
    if (context_may_match(from->context, process))
        message = take_unexpected(from->context, process, from->tag);
    if (data->bytes >= BACKGROUND_LEAST_BYTES)
        msg_want_background(from->context->msg);
    return start(from, process, data, message);
}

struct request *msg_post_receive(const struct envelope *from, const struct buffer *data)
{
    struct context *context = from->context;
    struct peer *peer = envelope_contacted_peer(from);
    if (UNLIKELY(!peer || context_may_match(context, peer->process) ||
                 !context->msg->requests.vacant || context->msg->flow.pool.starved_count))
        return NULL;
    struct request *receive = create(from, peer->process, data);
    posted_add(&context->queues, &peer->match, receive);
    return receive;
}

static ALWAYS_INLINE void take_packet(struct msg *msg, struct packet_view view, uint8_t flags,
                                      const struct buffer *data, struct outcome *outcome)
{
    struct peer *peer = peer_of(msg, view.packet->from);
    struct arrival arrival = arrival_in(view.packet, peer, view.packet->bytes);
    arrival.flags = flags;
    buffer_write(data, 0, view.payload, arrival.bytes);
    link_release(msg->local, view.packet);
    channel_count_arrival(&peer->channel, PACKET_EAGER);
    arrival_accept(msg, &arrival, arrival.bytes, true, outcome);
    flow_charge(&peer->flow, flags, arrival.bytes);
}

static NOINLINE bool take_unusual_packet(struct msg *msg, struct packet_view view,
                                         const struct buffer *data, struct outcome *outcome)
{
    if (is_cancellable(view.packet->flags))
        return false;
    take_packet(msg, view, view.packet->flags, data, outcome);
    return true;
}

/* The usual case: the next packet is the message, and is copied straight out of the link. Anything
 * else is left where it is, for ordinary progress. */
static ALWAYS_INLINE bool receive_from_link(const struct envelope *from, int process,
                                            const struct buffer *data, struct outcome *outcome)
{
    struct msg *msg = from->context->msg;
    if (UNLIKELY(!list_is_empty(&from->context->queues.posted) ||
                 !list_is_empty(&msg->busy_channels)))
        return false;
    struct link *link = msg->local;
    struct packet_view view = link_peek(link);
    if (view.packet)
        link_note_lag(link);
    for (int spins = msg->progress.quick_spins; !view.packet; view = link_peek(link)) {
        if (--spins < 0 || msg->remote || lock_is_wanted())
            return false;
        processor_relax();
    }
    struct packet *packet = view.packet;
    if (UNLIKELY(packet->kind != PACKET_EAGER || packet->header.context != from->context->id ||
                 packet->bytes > data->bytes || (data->type && packet->bytes < data->bytes) ||
                 !pattern_matches(process, from->tag, packet->from, packet->header.tag)))
        return false;
    if (UNLIKELY(packet->flags & (FLAG_SYNCHRONOUS | FLAG_UNPAID)))
        return take_unusual_packet(msg, view, data, outcome);
    take_packet(msg, view, 0, data, outcome);
    return true;
}

bool msg_receive_short(const struct envelope *from, struct buffer *data)
{
    const struct context *context = from->context;
    struct msg *msg = context->msg;
    struct peer *peer = envelope_contacted_peer(from);
    if (UNLIKELY(!peer || context_may_match(context, peer->process) ||
                 !list_is_empty(&context->queues.posted) || !list_is_empty(&msg->busy_channels)))
        return false;
    const struct route *route = peer->channel.route;
    struct packet *packet = route_await(route, msg->progress.quick_spins);
    if (UNLIKELY(!packet || packet->kind != PACKET_EAGER || packet->flags ||
                 packet->header.context != context->id || packet->header.tag != from->tag ||
                 packet->bytes > data->bytes))
        return false;
    data->bytes = packet->bytes;
    memory_copy_short(data->base, packet->inline_payload, data->bytes);
    link_release(route->link, packet);
    channel_count_arrival(&peer->channel, PACKET_EAGER);
    msg->activity.message_count++;
    flow_charge(&peer->flow, 0, data->bytes);
    if (msg_progress_is_due(msg))
        msg_progress_between_receives(msg, true);
    return true;
}

/* The next most usual: the whole message is here, and needs no request either. */
static ALWAYS_INLINE bool receive_from_memory(struct message *message, const struct buffer *data,
                                              struct outcome *outcome)
{
    if (UNLIKELY(message->place != PAYLOAD_IN_MEMORY || message->rendezvous || data->type ||
                 message->is.bytes > data->bytes || (message->is.flags & FLAG_UNPAID)))
        return false;
    arrival_accept(arrival_peer(&message->is)->msg, &message->is, data->bytes, true, outcome);
    message_read(message, data, outcome->bytes);
    message_destroy(message);
    return true;
}

struct request *msg_receive_or_start(const struct envelope *from, const struct buffer *data,
                                     struct outcome *outcome)
{
    if (UNLIKELY(from->rank < 0)) {
        if (from->rank == RANK_NONE) {
            *outcome = from_nobody;
            return NULL;
        }
        context_note_wildcard(from->context);
    }
    int process = envelope_process(from);
    struct message *message = NULL;
    if (context_may_match(from->context, process))
        message = take_unexpected(from->context, process, from->tag);
    bool is_over = message ? receive_from_memory(message, data, outcome)
                           : receive_from_link(from, process, data, outcome);
    return is_over ? NULL : start(from, process, data, message);
}

enum error msg_receive(const struct envelope *from, const struct buffer *data,
                       struct outcome *outcome)
{
    struct outcome ignored;
    outcome = outcome ? outcome : &ignored;
    struct request *request = msg_receive_or_start(from, data, outcome);
    enum error error = request ? request_finish(request, outcome) : OK;
    if (msg_progress_is_due(from->context->msg))
        msg_progress_between_receives(from->context->msg, false);
    return error;
}
