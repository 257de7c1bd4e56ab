#include "msg/send.h"

#include "msg/engine/request_pool.h"
#include "msg/progress.h"
#include "msg/protocol/cancel.h"
#include "msg/protocol/describe.h"
#include "msg/protocol/freed_send.h"
#include "msg/protocol/send_queue.h"
#include "msg/wait.h"
#include "os/clock.h"
#include "watch/recorder.h"

static ALWAYS_INLINE struct peer *count_send(const struct envelope *to, const struct buffer *data)
{
    struct msg *msg = to->context->msg;
    struct peer *peer = peer_of(msg, envelope_process(to));
    send_count(peer, data->bytes);
    if (UNLIKELY(recorder_profile) && to->context->use == CONTEXT_USER)
        profile_count_message(recorder_profile, peer->process, data->bytes);
    return peer;
}

static ALWAYS_INLINE bool is_synchronous(const struct envelope *to, enum send_mode mode)
{
    return mode == SEND_SYNCHRONOUS || (mode != SEND_BUFFERED && to->context->synchronous);
}

static ALWAYS_INLINE bool may_send_at_once(const struct peer *peer, size_t bytes)
{
    return bytes <= peer->sends.eager_limit_bytes && send_credit_covers(&peer->credit, bytes) &&
           list_is_empty(&peer->sends.backlog);
}

/* The usual case: one packet, with no request. */
static ALWAYS_INLINE bool send_at_once(struct peer *peer, const struct envelope *to,
                                       const struct buffer *data, unsigned flags)
{
    size_t bytes = data->bytes;
    if (UNLIKELY(bytes > peer->channel.route->payload_limit_bytes ||
                 !may_send_at_once(peer, bytes)))
        return false;
    struct packet_view view = route_claim(peer->channel.route, bytes);
    if (UNLIKELY(!view.packet))
        return false;
    packet_fill(peer->channel.route, view, data, 0, bytes);
    packet_address(view.packet, PACKET_EAGER, flags, 0, to->context, to->tag);
    channel_commit(&peer->channel);
    send_credit_spend(&peer->credit, bytes);
    channel_count_unanswered(&peer->channel);
    return true;
}

bool msg_send_short(const struct envelope *to, const struct buffer *data)
{
    const struct context *context = to->context;
    struct peer *peer = envelope_contacted_peer(to);
    size_t bytes = data->bytes;
    if (UNLIKELY(!peer || context->synchronous || !may_send_at_once(peer, bytes)))
        return false;
    struct ring_writer *ring = peer->channel.route->ring;
    if (UNLIKELY(!ring || !ring_has_known_room(ring)))
        return false;
    struct packet *packet = ring_claim_short(ring, bytes);
    packet_address(packet, PACKET_EAGER, 0, 0, context, to->tag);
    memory_copy_short(packet->inline_payload, data->base, bytes);
    send_count(peer, bytes);
    send_credit_spend(&peer->credit, bytes);
    peer->channel.packets_out++;
    ring_commit_packet(ring, packet);
    channel_count_unanswered(&peer->channel);
    return true;
}

void msg_send(const struct envelope *to, const struct buffer *data, enum send_mode mode)
{
    if (UNLIKELY(to->rank == RANK_NONE))
        return;
    struct peer *peer = count_send(to, data);
    bool synchronous = is_synchronous(to, mode);
    if (UNLIKELY(synchronous || route_borrows(peer->channel.route, data->bytes) ||
                 !send_at_once(peer, to, data, 0))) {
        unsigned flags = FLAG_BLOCKING | (synchronous ? FLAG_SYNCHRONOUS : 0);
        request_finish(send_enqueue(peer, to, data, flags), NULL);
    }
    msg_progress_if_due(peer->msg);
}

void msg_send_in_batch(const struct envelope *to, const struct buffer *data)
{
    struct msg *msg = to->context->msg;
    struct peer *peer = peer_of(msg, envelope_process(to));
    if (!peer->channel.route->packs || !send_at_once(peer, to, data, PACKET_MAY_WAIT)) {
        msg_send(to, data, SEND_STANDARD);
        return;
    }
    send_count(peer, data->bytes);
    msg_progress_now_and_then(msg);
}

struct request *msg_start_send(const struct envelope *to, const struct buffer *data,
                               enum send_mode mode)
{
    struct msg *msg = to->context->msg;
    if (UNLIKELY(to->rank == RANK_NONE))
        return request_pool_at(msg, REQUEST_SENT_INDEX);
    msg_count_call(msg);
    struct peer *peer = count_send(to, data);
    unsigned flags = mode == SEND_OVERLAPPED ? FLAG_BLOCKING | FLAG_OCCUPIED
                     : mode == SEND_ATTENDED ? FLAG_BLOCKING
                                             : 0;
    if (UNLIKELY(msg->progress.background) && !(flags & FLAG_BLOCKING) &&
        (data->bytes >= BACKGROUND_LEAST_BYTES || !may_send_at_once(peer, data->bytes)))
        msg_want_background(msg);
    if (UNLIKELY(is_synchronous(to, mode)))
        return send_enqueue(peer, to, data, flags | FLAG_SYNCHRONOUS);
    if (UNLIKELY(peer->channel.route->packs))
        return send_enqueue(peer, to, data, flags | PACKET_MAY_WAIT);
    if (UNLIKELY(!send_at_once(peer, to, data, 0)))
        return send_enqueue(peer, to, data, flags);
    return request_pool_at(msg, REQUEST_SENT_INDEX);
}

void msg_send_note(struct msg *msg, int process, const void *note, size_t bytes)
{
    control_send(&peer_of(msg, process)->channel,
                 &(struct control_packet){PACKET_NOTE, .payload = note, bytes});
}

/* Cancelling. */

#define PATIENCE_NS (250 * MILLISECOND_NS)

struct cancel_wait {
    struct peer *peer;
    int64_t deadline_ns;
};

static bool is_answered(void *state)
{
    const struct cancel_wait *wait = state;
    return !wait->peer->cancel.is_unanswered || msg_now_ns(wait->peer->msg) >= wait->deadline_ns;
}

static enum error send_cancel(struct request *send)
{
    struct msg *msg = send->msg;
    struct peer *peer = msg->peers[send->process];
    if (cancel_begin(peer, send)) {
        struct cancel_wait wait = {peer, msg_now_ns(msg) + PATIENCE_NS};
        msg_wait(msg, &(struct wait){is_answered, describe_brief_wait, &wait});
        cancel_decide(peer, send);
    }
    return OK;
}

const struct request_kind send_kind = {.describe = describe_send,
                                       .cancel = send_cancel,
                                       .abandon = freed_send_abandon,
                                       .is_point_to_point = true,
                                       .is_plain = true};
