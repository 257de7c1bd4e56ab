#include "msg/protocol/send_queue.h"

#include "msg/engine/request.h"
#include "msg/engine/request_pool.h"
#include "msg/protocol/claim.h"
#include "msg/protocol/freed_send.h"
#include "watch/recorder.h"

/* A longer run of sends is a stream, whose sender stays in MPI, and which moves best in packets. */
enum { LEFT_LIMIT = 64 };

static inline struct request *first_of(const struct list *list)
{
    return CONTAINER_OF(list->next, struct request, queue);
}

/* A stall lasts from when a send is held back until there is more credit, or nothing left to send.
 */

static void begin_stall(struct peer *peer, const struct request *send)
{
    peer->sends.stalled_site = send->site;
    if (!peer->sends.stalled_since_ns)
        peer->sends.stalled_since_ns = msg_now_ns(peer->msg);
}

void send_book_stall(struct peer *peer, int64_t now_ns)
{
    if (!peer->sends.stalled_since_ns)
        return;
    int64_t stalled_ns = MAX(now_ns - peer->sends.stalled_since_ns, 0);
    peer->sends.held_back_ns += stalled_ns;
    peer->sends.stalled_since_ns += stalled_ns;
    if (recorder_profile)
        recorder_note_held_back(peer->sends.stalled_site, peer->process, stalled_ns);
}

static NOINLINE void end_stall(struct peer *peer)
{
    send_book_stall(peer, msg_now_ns(peer->msg));
    peer->sends.stalled_since_ns = 0;
}

static void end_stall_if_idle(struct peer *peer)
{
    if (UNLIKELY(peer->sends.stalled_since_ns) && list_is_empty(&peer->sends.backlog) &&
        list_is_empty(&peer->sends.waiting))
        end_stall(peer);
}

void send_end(struct request *send)
{
    struct msg *msg = send->msg;
    struct peer *peer = msg->peers[send->process];
    end_stall_if_idle(peer);
    peer->sends.left_count -= send->send.left;
    if (UNLIKELY(is_cancellable(send->send.flags)))
        claim_reset(send);
    if (UNLIKELY(send->id != send->index))
        freed_send_give_back_slot(send);
    send->send.stage = SEND_OVER;
    msg->sends.open_count--;
    send->context->open_sends--;
    request_release_data(send);
    if (LIKELY(!send->outlived)) {
        freed_send_note_end(send);
        request_complete(send);
        return;
    }
    msg->sends.copied_bytes -= send->data.bytes;
    free(send->data.base);
    send->outlived = false;
    if (send->freed && !send->callback_due) {
        send->on_complete = NULL; /* it ran when the program's send completed */
        request_complete(send);
    }
}

void send_outlive(struct request *send, struct buffer copy)
{
    request_release_data(send);
    send->data = copy;
    send->msg->sends.copied_bytes += copy.bytes;
    /* A receiver that copies from the old place reads the guard afterwards, and starts again. */
    send->send.guard = 0;
    atomic_thread_fence(memory_order_seq_cst);

    /* The peer's lists still hold the request, so on_complete() cannot be queued through it. */
    send->outlived = send->complete = true;
    if (send->on_complete)
        send->on_complete(send);
}

/* The send has written all that it was asked for. */
static void settle(struct peer *peer, struct request *send)
{
    list_remove(&send->queue);
    if (send->send.awaits_peer) {
        send->send.stage = SEND_WAITING;
        list_append(&peer->sends.waiting, &send->queue);
        if (UNLIKELY(send->freed))
            freed_send_store_if_waiting(send);
    } else if (send->send.has_lent || (send->send.flags & PACKET_MAY_WAIT)) {
        send->send.stage = SEND_UNFLUSHED;
        list_append(&peer->msg->sends.unflushed, &send->queue);
    } else {
        send_end(send);
    }
}

void send_end_unflushed(struct msg *msg)
{
    LIST_FOR_EACH_SAFE (at, &msg->sends.unflushed) {
        struct request *send = CONTAINER_OF(at, struct request, queue);
        struct route *route = msg->peers[send->process]->channel.route;
        if (send->send.has_lent && route->link->ops->has_loans(route))
            continue;
        list_remove(at);
        send_end(send);
    }
}

/* Payloads. */

/* A loan may last until the receiver reads, and MPI_Cancel must give any other send's buffer back
 * sooner. */
static bool may_lend(const struct route *route, const struct request *send, size_t bytes)
{
    return route_borrows(route, bytes) && !send->data.type && (send->send.flags & FLAG_BLOCKING);
}

/* A packet with that part of the send's data. NULL if the link has no room. */
static ALWAYS_INLINE struct packet *claim_filled(struct route *route, struct request *send,
                                                 size_t offset, size_t bytes)
{
    if (UNLIKELY(may_lend(route, send, bytes))) {
        struct packet *packet = route->link->ops->lend(route, send->data.base + offset, bytes);
        if (packet) {
            send->send.has_lent = true;
            return packet;
        }
    }
    struct packet_view view = route_claim(route, bytes);
    if (view.packet)
        packet_fill(route, view, &send->data, offset, bytes);
    return view.packet;
}

/* Short pieces let the reader start early. That gains little if there are many, or if the reader
 * probably has a message of its own to write first. */
static size_t piece_limit_bytes(const struct route *route, const struct request *send)
{
    enum { FEW_PIECES = 4 };
    bool is_awaited = (send->send.flags & (FLAG_BLOCKING | FLAG_OCCUPIED)) == FLAG_BLOCKING &&
                      send->data.bytes <= (size_t)FEW_PIECES * route->piece_bytes;
    size_t bytes =
        is_awaited ? route->piece_bytes : MAX(route->piece_bytes, route->long_piece_bytes);
    return MIN(bytes, route->payload_limit_bytes);
}

static bool write_pieces(struct peer *peer, struct request *send, enum packet_kind kind)
{
    while (send->send.next_byte < send->send.end_byte) {
        /* The last two pieces are alike, so that writing one overlaps reading the other. */
        size_t left = send->send.end_byte - send->send.next_byte;
        size_t limit = piece_limit_bytes(peer->channel.route, send);
        size_t bytes = left <= limit ? left : MIN(round_up(left / 2, CACHE_LINE_BYTES), limit);
        peer->channel.route->run_bytes = send->data.bytes;
        struct packet *packet =
            claim_filled(peer->channel.route, send, send->send.next_byte, bytes);
        peer->channel.route->run_bytes = 0;
        if (!packet)
            return false;
        bool more = send->send.next_byte + bytes < send->send.end_byte;
        packet->kind = (uint8_t)kind;
        packet->flags = more ? PACKET_CONTINUED : 0;
        channel_commit(&peer->channel);
        send->send.next_byte += bytes;
    }
    return true;
}

static bool answer_cts(struct peer *peer, struct request *send)
{
    struct route *route = peer->channel.route;
    const struct link_ops *ops = route->link->ops;
    enum transfer transfer = TRANSFER_REFUSED;
    if (send->send.stage == SEND_TO_PUT) {
        struct region region = {send->send.region[0], send->send.region[1]};
        transfer = ops->put(route, send->data.base + send->send.next_byte,
                            send->send.end_byte - send->send.next_byte, &region, &send->send.token);
        send->send.stage = transfer == TRANSFER_REFUSED ? SEND_PULLED : SEND_PUTTING;
    }
    if (send->send.stage == SEND_PULLED)
        return write_pieces(peer, send, PACKET_DATA);
    if (send->send.stage == SEND_PUTTING && transfer != TRANSFER_DONE &&
        !ops->put_is_done(route, send->send.token))
        return false;
    control_send(&peer->channel, &(struct control_packet){.kind = PACKET_COPIED});
    return true;
}

/* Leaving the backlog. */

enum launch { LAUNCHED, NO_ROOM, NO_CREDIT };

static struct rts rts_of(const struct request *send)
{
    bool stays = !send->data.type && send->id == send->index;
    return (struct rts){send->data.bytes, stays ? (uintptr_t)send->data.base : 0,
                        (uintptr_t)&send->send.guard};
}

/* A nonblocking send that waited for credit, or for room in the link, would also wait for its
 * sender's next call. So where the receiver can copy it, it is left for that instead. */
static bool may_be_left(const struct peer *peer, const struct request *send)
{
    return !(send->send.flags & FLAG_BLOCKING) && route_has_get(peer->channel.route) &&
           !send->data.type && send->data.bytes > PACKET_INLINE_BYTES &&
           peer->sends.left_count < LEFT_LIMIT && !freed_sends_fill_memory(peer->msg);
}

static void mark_left(struct peer *peer, struct request *send)
{
    send->send.left = true;
    peer->sends.left_count++;
}

/* Writes the first packet. False if the link has no room. */
static bool write_first(struct peer *peer, struct request *send, bool eager, unsigned flags)
{
    size_t bytes = send->data.bytes;
    bool whole = eager && bytes <= peer->channel.route->payload_limit_bytes;
    bool awaits_peer = !eager || (flags & FLAG_SYNCHRONOUS);
    if (awaits_peer && !(flags & FLAG_BLOCKING) && UNLIKELY(freed_sends_fill_memory(peer->msg)))
        freed_send_take_slot(send);
    struct route *route = peer->channel.route;
    struct packet_view view = whole
                                  ? (struct packet_view){claim_filled(route, send, 0, bytes), NULL}
                                  : route_claim(route, sizeof(struct rts));
    if (!view.packet) {
        if (UNLIKELY(send->id != send->index))
            freed_send_give_back_slot(send);
        /* A link full of earlier messages holds a program back just as a lack of credit does. */
        if (whole && (flags & FLAG_BLOCKING))
            begin_stall(peer, send);
        return false;
    }
    if (!whole) {
        flags |= eager ? FLAG_FOLLOWS | PACKET_CONTINUED : 0;
        struct rts rts = rts_of(send);
        memcpy(view.payload, &rts, sizeof rts);
    }
    packet_address(view.packet, whole ? PACKET_EAGER : PACKET_RTS, flags, send->id, send->context,
                   send->tag);
    channel_commit(&peer->channel);

    send_credit_launch(&peer->credit, flags, eager ? bytes : 0);
    send->send.stage = SEND_FOLLOWING;
    send->send.next_byte = 0;
    send->send.end_byte = flags & FLAG_FOLLOWS ? bytes : 0;
    send->send.awaits_peer = awaits_peer;
    if (!whole || awaits_peer)
        send->send.flags &= (uint8_t)~PACKET_MAY_WAIT;
    return true;
}

/* The one place where a protocol is chosen, for a send that could not go at once. */
static enum launch launch(struct peer *peer, struct request *send, bool may_leave)
{
    size_t bytes = send->data.bytes;
    unsigned flags = send->send.flags;
    bool is_long = bytes > peer->channel.route->payload_limit_bytes;

    /* A synchronous send waits for its receiver anyway, so it does not wait for credit too. One
     * that can be cancelled goes whole or not at all. */
    bool eager = bytes <= peer->sends.eager_limit_bytes && !(is_long && is_cancellable(flags)) &&
                 (!(flags & FLAG_SYNCHRONOUS) || send_credit_covers(&peer->credit, bytes));
    size_t cost_bytes = MESSAGE_COST_BYTES + (eager ? bytes : 0);

    if (may_leave && !send_credit_covers(&peer->credit, eager ? bytes : 0) &&
        send_credit_may_overdraw(&peer->credit, peer->msg->flow.pool.overdraft_bytes)) {
        if (!write_first(peer, send, false, flags))
            return NO_ROOM;
        mark_left(peer, send);
        send_credit_ask(&peer->credit, &peer->channel, cost_bytes,
                        false); /* so that the window grows */
        return LAUNCHED;
    }
    if (!send_credit_covers(&peer->credit, eager ? bytes : 0)) {
        peer->msg->sends.credit_stalls += !peer->sends.stalled_since_ns;
        begin_stall(peer, send);
        if (send_credit_allows_envelope(&peer->credit))
            return write_first(peer, send, false, flags | FLAG_UNPAID) ? LAUNCHED : NO_ROOM;
        send_credit_ask(&peer->credit, &peer->channel, cost_bytes, true);
        return NO_CREDIT;
    }
    if (write_first(peer, send, eager, flags))
        return LAUNCHED;
    if (!eager || !may_leave || !write_first(peer, send, false, flags))
        return NO_ROOM;
    mark_left(peer, send);
    return LAUNCHED;
}

/* Leaves the rest of a following payload for the receiver to pull. */
static bool cut_short(struct peer *peer, struct request *send)
{
    struct rts rts = rts_of(send);
    struct packet_view view = route_claim(peer->channel.route, sizeof rts);
    if (!view.packet)
        return false;
    memcpy(view.payload, &rts, sizeof rts);
    packet_address(view.packet, PACKET_CUT, 0, send->id, send->context, send->tag);
    channel_commit(&peer->channel);
    send->send.awaits_peer = true;
    mark_left(peer, send);
    return true;
}

/* `is_new` if the backlog's only send is being started by the present call. */
static bool drain_backlog(struct peer *peer, bool is_new)
{
    while (!list_is_empty(&peer->sends.backlog)) {
        if (UNLIKELY(first_of(&peer->sends.backlog)->send.stage == SEND_RUN))
            freed_send_restore(first_of(&peer->sends.backlog));
        struct request *send = first_of(&peer->sends.backlog);
        bool may_leave = is_new && may_be_left(peer, send);
        enum launch result =
            send->send.stage == SEND_QUEUED ? launch(peer, send, may_leave) : LAUNCHED;
        if (result != LAUNCHED)
            return result == NO_CREDIT;
        if (!write_pieces(peer, send, PACKET_FOLLOWING_DATA) &&
            !(may_leave && cut_short(peer, send)))
            return false;
        peer->sends.backlog_count--;
        settle(peer, send);
    }
    return true;
}

static bool pump(struct peer *peer, bool is_new)
{
    while (control_flush(&peer->channel)) {
        if (list_is_empty(&peer->sends.streams))
            return drain_backlog(peer, is_new) && list_is_empty(&peer->channel.controls);
        struct request *send = first_of(&peer->sends.streams);
        if (!answer_cts(peer, send)) {
            /* An envelope may pass the data of earlier sends. */
            if (is_new && list_is_empty(&peer->channel.controls))
                drain_backlog(peer, true);
            break;
        }
        settle(peer, send);
    }
    return false;
}

bool send_pump(struct peer *peer)
{
    return pump(peer, false);
}

NOINLINE struct request *send_enqueue(struct peer *peer, const struct envelope *to,
                                      const struct buffer *data, unsigned flags)
{
    struct request *send = request_take(peer->msg, peer->msg->sends.kind, to->context);
    request_hold_data(send, data);
    send_init(send, peer->process, to->rank, to->tag, flags);
    peer->msg->sends.open_count++;
    to->context->open_sends++;
    msg_note_buffer(peer->msg, data, data->bytes);
    list_append(&peer->sends.backlog, &send->queue);
    if (send_credit_queue(&peer->credit, to->context->id, peer->sends.backlog_count == 0))
        channel_schedule(&peer->channel);
    if (peer->sends.backlog_count++ == 0 && !pump(peer, true))
        channel_schedule(&peer->channel);
    return send;
}

void send_withdraw(struct peer *peer)
{
    peer->sends.backlog_count--;
    channel_schedule(&peer->channel); /* the next may cost less */
}

/* The receiver's answers. */

struct request *send_named(struct peer *peer, uint32_t id)
{
    struct request *send = request_pool_at(peer->msg, id);
    if (UNLIKELY(!send))
        send = freed_send_find(peer, id);
    bool open = send && request_is_send(send) && send->id == id && send->process == peer->process &&
                send->send.stage != SEND_OVER && send->send.stage != SEND_QUEUED &&
                send->send.stage != SEND_RUN && send->send.awaits_peer;
    return open ? send : NULL;
}

bool send_on_cts(struct peer *peer, struct packet_view view)
{
    struct request *send = send_named(peer, view.packet->id);
    const struct cts *cts = view.payload;
    if (!send || send->send.stage != SEND_WAITING || cts->first_byte >= cts->end_byte ||
        cts->end_byte > send->data.bytes)
        return false;
    bool put =
        (view.packet->flags & FLAG_PUT) && !send->data.type && peer->channel.route->link->ops->put;
    send->send.stage = put ? SEND_TO_PUT : SEND_PULLED;
    send->send.next_byte = cts->first_byte;
    send->send.end_byte = cts->end_byte;
    send->send.region[0] = cts->region.address;
    send->send.region[1] = cts->region.key;
    send->send.awaits_peer = !(view.packet->flags & FLAG_LAST);
    list_remove(&send->queue);
    list_append(&peer->sends.streams, &send->queue);
    channel_schedule(&peer->channel);
    return true;
}

bool send_on_fin(struct peer *peer, struct packet_view view)
{
    struct request *send = send_named(peer, view.packet->id);
    if (!send)
        return false;
    send->send.awaits_peer = false;
    if (send->send.stage == SEND_PULLED && (view.packet->flags & FLAG_OVERTAKEN))
        send->send.stage = SEND_OVERTAKEN;
    if (send->send.stage == SEND_WAITING)
        settle(peer, send);
    return true;
}

bool send_on_credit(struct peer *peer, struct packet_view view)
{
    if (send_credit_on_grant(&peer->credit, view) && peer->sends.stalled_since_ns)
        end_stall(peer);
    if (peer->sends.backlog_count)
        channel_schedule(&peer->channel);
    return true;
}

bool send_on_recall(struct peer *peer, struct packet_view view)
{
    (void)view;
    uint64_t reserve_bytes = (uint64_t)peer->flow.credit.reserve_bytes;
    send_credit_return(&peer->credit, &peer->channel,
                       peer->sends.backlog_count ? UINT64_MAX : reserve_bytes);
    return true;
}
