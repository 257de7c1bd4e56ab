#include "msg/protocol/rendezvous.h"

#include "msg/flow/review.h"
#include "msg/match/unexpected.h"
#include "os/clock.h"
#include "os/memcheck.h"

/* A tentative pull waits for a silent sender for about a tenth of the time that get() takes. */
#define LEAST_PATIENCE_NS (3 * MICROSECOND_NS)
enum { BYTES_PER_PATIENT_NS = 128, BOUNCE_BYTES = 256 * KIB };

/* See end_filled_receives(). Over TCP it gains up to a tenth from here on, and loses below. */
enum { EARLY_END_LEAST_BYTES = 448 * KIB };

struct rendezvous {
    struct list link;
    struct list filling; /* in the list of that name, or in none */
    struct peer *peer;
    struct request *receive;
    struct message *message;
    uint32_t id;
    size_t next_byte, end_byte;
    bool exposed, absorbing;
    size_t left_bytes; /* at the start of the message, for a second pull */
    struct region region;
    bool tentative;
    bool overtaken; /* its receive has ended, and it only waits for the sender's last packet */
    uint64_t address, guard_address; /* of a tentative pull, until get() has been tried */
    struct blob_writer writer;
};

static struct rendezvous *create(const struct arrival *arrival, struct request *receive,
                                 struct message *message, const struct blob_writer *writer)
{
    struct rendezvous *transfer = memory_allocate(sizeof *transfer);
    *transfer = (struct rendezvous){.peer = arrival_peer(arrival),
                                    .receive = receive,
                                    .message = message,
                                    .id = arrival->id,
                                    .end_byte = arrival->bytes};
    list_init(&transfer->filling);
    transfer->peer->msg->rendezvous.open_count++;
    if (message)
        message->rendezvous = transfer;
    if (writer) {
        transfer->writer = *writer;
        message->place = PAYLOAD_IN_SPILL;
        arrival->sender->usage.spilled_bytes += arrival->bytes;
    }
    return transfer;
}

static void destroy(struct rendezvous *transfer)
{
    transfer->peer->msg->rendezvous.open_count--;
    free(transfer);
}

static void pull(struct rendezvous *transfer, unsigned flags)
{
    struct cts cts = {transfer->next_byte, transfer->end_byte, transfer->region};
    flags |= transfer->exposed ? FLAG_PUT : 0;
    list_append(&transfer->peer->rendezvous.pulls, &transfer->link);
    control_send(&transfer->peer->channel,
                 &(struct control_packet){PACKET_CTS, (uint8_t)flags, transfer->id, .payload = &cts,
                                          sizeof cts});
}

static bool copy_from_sender(struct route *route, char *to, uint64_t address, size_t bytes,
                             uint64_t guard_address)
{
    uint64_t guard = 0;
    return route->link->ops->get(route, to, address, bytes, guard_address, &guard) && guard;
}

/* After true, nothing more will be asked of the send. */
static bool get(const struct arrival *arrival, char *to, uint64_t address, size_t bytes,
                uint64_t guard_address)
{
    if (!copy_from_sender(arrival_peer(arrival)->channel.route, to, address, bytes, guard_address))
        return false;
    control_send(&arrival_peer(arrival)->channel,
                 &(struct control_packet){PACKET_FIN, .id = arrival->id});
    return true;
}

/* Short payloads come faster in packets, but only get() reaches a sender that is outside MPI. One
 * that is out of credit has to come back anyway. */
static bool can_get(const struct arrival *arrival, uint64_t address, size_t bytes)
{
    const struct route *route = arrival_peer(arrival)->channel.route;
    return address && route_has_get(route) &&
           (bytes >= route->get_minimum_bytes || !(arrival->flags & (FLAG_BLOCKING | FLAG_UNPAID)));
}

enum help { HELP_NONE, HELP_PERHAPS, HELP_SURE };

/* Two processors copy faster than one, but only if the sender's has nothing else to do. Well short
 * of the size for put(), packets beat get() even if it has. A nonblocking sender is usually waiting
 * by now, but it may be computing. */
static enum help sender_help(const struct arrival *arrival, size_t bytes)
{
    const struct route *route = arrival_peer(arrival)->channel.route;
    const struct platform *platform = arrival_peer(arrival)->msg->platform;
    if (platform->oversubscribed || route->process == platform->process)
        return HELP_NONE;
    bool packets_beat_get = bytes < route->put_minimum_bytes / 3 * 2;
    if (arrival->flags & FLAG_BLOCKING)
        return packets_beat_get || !(arrival->flags & FLAG_OCCUPIED) ? HELP_SURE : HELP_NONE;
    return packets_beat_get ? HELP_PERHAPS : HELP_NONE;
}

/* The send stays open until it is told, so that its buffer can be copied from at any moment. */
static void pull_tentatively(struct rendezvous *transfer, uint64_t address, uint64_t guard_address)
{
    struct peer *peer = transfer->peer;
    transfer->tentative = true;
    transfer->address = address;
    transfer->guard_address = guard_address;
    pull(transfer, 0);
    if (list_is_empty(&peer->rendezvous.tentative))
        list_append(&peer->msg->rendezvous.tentative, &peer->rendezvous.tentative);
}

void rendezvous_fetch(struct request *receive, const struct arrival *arrival, uint64_t address,
                      uint64_t guard_address)
{
    struct peer *peer = arrival_peer(arrival);
    struct route *route = peer->channel.route;
    size_t bytes = receive->outcome.bytes;
    char *to = receive->data.base;
    bool has_gaps = receive->data.type;
    if (has_gaps && (arrival->flags & FLAG_BLOCKING))
        address = 0;
    if (bytes == 0) {
        control_send(&peer->channel, &(struct control_packet){PACKET_FIN, .id = arrival->id});
        receive_end(receive);
        return;
    }

    msg_note_buffer(peer->msg, &receive->data, bytes);
    bool gets = can_get(arrival, address, bytes);
    enum help help = !gets ? HELP_SURE : has_gaps ? HELP_PERHAPS : sender_help(arrival, bytes);
    if (help == HELP_NONE) {
        if (get(arrival, to, address, bytes, guard_address)) {
            receive_end(receive);
            return;
        }
        gets = false;
    }

    struct rendezvous *transfer = create(arrival, receive, NULL, NULL);
    transfer->end_byte = bytes;
    if (help == HELP_PERHAPS) {
        pull_tentatively(transfer, address, guard_address);
        return;
    }
    /* The sender takes the end, which it has probably written last and still has in its cache. */
    size_t own_bytes = gets ? bytes / 2 : 0;
    transfer->exposed =
        address && !has_gaps && bytes >= route->put_minimum_bytes &&
        route->link->ops->expose(route, to + own_bytes, bytes - own_bytes, &transfer->region);
    own_bytes = transfer->exposed ? own_bytes : 0;
    transfer->next_byte = own_bytes;
    if (transfer->exposed)
        memcheck_define(to + own_bytes, bytes - own_bytes);
    if (transfer->exposed && route->sees_fill && own_bytes == 0 && bytes >= EARLY_END_LEAST_BYTES)
        list_append(&peer->msg->rendezvous.filling, &transfer->filling);
    pull(transfer, own_bytes ? 0 : FLAG_LAST);
    if (own_bytes && !get(arrival, to, address, own_bytes, guard_address))
        transfer->left_bytes = own_bytes;
}

void rendezvous_follow(const struct arrival *arrival, struct request *receive,
                       struct message *message, const struct blob_writer *writer)
{
    arrival_peer(arrival)->rendezvous.following = create(arrival, receive, message, writer);
}

void rendezvous_absorb(struct message *message, bool is_read_ahead,
                       const struct blob_writer *writer)
{
    const struct arrival *arrival = &message->is;
    message->read_ahead = is_read_ahead;
    arrival->sender->usage.read_ahead_count += is_read_ahead;
    if (!writer) {
        message_make_room(message);
        if (arrival->bytes == 0) {
            control_send(&arrival_peer(arrival)->channel,
                         &(struct control_packet){PACKET_FIN, .id = arrival->id});
            return;
        }
        if (can_get(arrival, message->address, arrival->bytes) &&
            get(arrival, message->memory, message->address, arrival->bytes, message->guard_address))
            return;
    }
    struct rendezvous *transfer = create(arrival, NULL, message, writer);
    if (arrival->bytes == 0) {
        control_send(&arrival_peer(arrival)->channel,
                     &(struct control_packet){PACKET_FIN, .id = arrival->id});
        rendezvous_redirect(message, NULL);
        destroy(transfer);
        if (message->stands_in)
            unexpected_drop_stand_in(message);
        return;
    }
    transfer->absorbing = true;
    arrival->sender->usage.absorbing_count++;
    pull(transfer, FLAG_LAST);
}

void rendezvous_redirect(struct message *message, struct request *receive)
{
    struct rendezvous *transfer = message->rendezvous;
    if (message->place == PAYLOAD_IN_SPILL)
        message->blob = blob_end(&transfer->peer->msg->spill, &transfer->writer);
    if (receive)
        message_read(message, &receive->data, MIN(transfer->next_byte, receive->outcome.bytes));
    message->rendezvous = NULL;
    transfer->message = NULL;
    transfer->receive = receive;
}

/* The transfer is in no list. */
static void end(struct rendezvous *transfer)
{
    struct peer *peer = transfer->peer;
    struct message *message = transfer->message;
    if (transfer->left_bytes) {
        transfer->exposed = false;
        transfer->end_byte = transfer->left_bytes;
        transfer->next_byte = transfer->left_bytes = 0;
        pull(transfer, FLAG_LAST);
        return;
    }
    if (transfer->tentative && !transfer->overtaken)
        control_send(&peer->channel, &(struct control_packet){PACKET_FIN, .id = transfer->id});
    if (transfer->receive)
        receive_end(transfer->receive);
    if (message) {
        rendezvous_redirect(message, NULL);
        if (message->stands_in && message->place == PAYLOAD_IN_SPILL)
            unexpected_drop_stand_in(message);
    }
    bool absorbing = transfer->absorbing;
    destroy(transfer);
    if (absorbing) {
        peer->match.usage.absorbing_count--;
        flow_review(&peer->flow);
    }
}

static bool unexpose(struct rendezvous *transfer, bool filled)
{
    struct route *route = transfer->peer->channel.route;
    return !route->link->ops->unexpose ||
           route->link->ops->unexpose(route, &transfer->region, filled);
}

static void land(struct rendezvous *transfer, bool filled)
{
    list_detach(&transfer->filling);
    if (!transfer->exposed || unexpose(transfer, filled))
        end(transfer);
    else
        list_append(&transfer->peer->msg->rendezvous.landing, &transfer->link);
}

static struct rendezvous *oldest_pull(struct peer *peer)
{
    struct list *pulls = &peer->rendezvous.pulls;
    return list_is_empty(pulls) ? NULL : CONTAINER_OF(pulls->next, struct rendezvous, link);
}

static void store(struct rendezvous *transfer, const void *data, size_t bytes)
{
    size_t at = transfer->next_byte;
    struct request *receive = transfer->receive;
    if (receive && at < receive->outcome.bytes)
        buffer_write(&receive->data, at, data, MIN(bytes, receive->outcome.bytes - at));
    else if (transfer->message && transfer->message->place == PAYLOAD_IN_MEMORY)
        line_copy_out(transfer->message->memory + at, data, bytes);
    else if (transfer->message)
        blob_append(&transfer->peer->msg->spill, &transfer->writer, data, bytes);
    transfer->next_byte += bytes;
}

bool rendezvous_on_data(struct peer *peer, struct packet_view view)
{
    bool following = view.packet->kind == PACKET_FOLLOWING_DATA;
    struct rendezvous *transfer = following ? peer->rendezvous.following : oldest_pull(peer);
    if (!transfer || view.packet->bytes > transfer->end_byte - transfer->next_byte)
        return false;
    store(transfer, view.payload, view.packet->bytes);
    if (transfer->next_byte < transfer->end_byte)
        return true;
    if (following)
        peer->rendezvous.following = NULL;
    else
        list_remove(&transfer->link);
    land(transfer, false);
    return true;
}

bool rendezvous_on_cut(struct peer *peer, struct packet_view view)
{
    const struct rts *rts = view.payload;
    struct rendezvous *transfer = peer->rendezvous.following;
    if (!transfer)
        return false;
    peer->rendezvous.following = NULL;
    /* The spill takes a payload only in order. */
    if (!route_has_get(peer->channel.route) ||
        (transfer->message && transfer->message->place == PAYLOAD_IN_SPILL))
        pull(transfer, FLAG_LAST);
    else
        pull_tentatively(transfer, rts->address, rts->guard_address);
    return true;
}

bool rendezvous_on_copied(struct peer *peer, struct packet_view view)
{
    (void)view;
    struct rendezvous *transfer = oldest_pull(peer);
    if (!transfer || !(transfer->exposed || transfer->overtaken))
        return false;
    list_remove(&transfer->link);
    land(transfer, true);
    return true;
}

static bool copy_part(const struct rendezvous *transfer, char *to, size_t at, size_t bytes)
{
    return copy_from_sender(transfer->peer->channel.route, to, transfer->address + at, bytes,
                            transfer->guard_address);
}

static bool copy_rest(const struct rendezvous *transfer)
{
    size_t at = transfer->next_byte;
    if (transfer->message)
        return copy_part(transfer, transfer->message->memory + at, at, transfer->end_byte - at);
    const struct request *receive = transfer->receive;
    if (!receive || at >= receive->outcome.bytes)
        return true;
    size_t end = receive->outcome.bytes;
    if (!receive->data.type)
        return copy_part(transfer, receive->data.base + at, at, end - at);

    char *bounce = memory_allocate(MIN(end - at, BOUNCE_BYTES));
    for (size_t step;
         at < end && copy_part(transfer, bounce, at, step = MIN(end - at, BOUNCE_BYTES));
         at += step)
        buffer_write(&receive->data, at, bounce, step);
    free(bounce);
    return at == end;
}

/* The transfer stays, leading nowhere, for whatever the sender writes before it hears of this. */
static void overtake(struct rendezvous *transfer)
{
    transfer->overtaken = copy_rest(transfer);
    transfer->address = 0;
    if (!transfer->overtaken)
        return;
    control_send(&transfer->peer->channel,
                 &(struct control_packet){PACKET_FIN, FLAG_OVERTAKEN, .id = transfer->id});
    if (transfer->receive)
        receive_end(transfer->receive);
    if (transfer->message)
        rendezvous_redirect(transfer->message, NULL);
    transfer->receive = NULL;
}

static bool is_silent(struct peer *peer, int64_t now_ns)
{
    uint64_t packets = peer->channel.packets_in + peer->channel.packets_out;
    if (peer->rendezvous.packets_at_look != packets)
        peer->rendezvous.silent_since_ns = now_ns;
    peer->rendezvous.packets_at_look = packets;
    int64_t patience_ns = (int64_t)(oldest_pull(peer)->end_byte / BYTES_PER_PATIENT_NS);
    return now_ns - peer->rendezvous.silent_since_ns >= MAX(patience_ns, LEAST_PATIENCE_NS);
}

void rendezvous_overtake_silent(struct msg *msg)
{
    int64_t now_ns = msg_now_ns(msg);
    LIST_FOR_EACH_SAFE (at, &msg->rendezvous.tentative) {
        struct peer *peer = CONTAINER_OF(at, struct peer, rendezvous.tentative);
        if (!list_is_empty(&peer->rendezvous.pulls) && !is_silent(peer, now_ns))
            continue;
        list_detach(at);
        LIST_FOR_EACH (link, &peer->rendezvous.pulls) {
            struct rendezvous *transfer = CONTAINER_OF(link, struct rendezvous, link);
            if (transfer->address)
                overtake(transfer);
        }
    }
}

/* The sender says that it is done only after its last system call, which may be long after the data
 * has come. The receive need not wait for that, so the transfer stays, leading nowhere. */
static bool end_filled_receives(struct msg *msg)
{
    bool any = false;
    while (!list_is_empty(&msg->rendezvous.filling)) {
        struct rendezvous *transfer =
            CONTAINER_OF(msg->rendezvous.filling.next, struct rendezvous, filling);
        if (!unexpose(transfer, true))
            break;
        list_detach(&transfer->filling);
        transfer->exposed = false;
        transfer->overtaken = any = true;
        receive_end(transfer->receive);
        transfer->receive = NULL;
    }
    return any;
}

bool rendezvous_land(struct msg *msg)
{
    bool any = end_filled_receives(msg);
    LIST_FOR_EACH_SAFE (at, &msg->rendezvous.landing) {
        struct rendezvous *transfer = CONTAINER_OF(at, struct rendezvous, link);
        /* One that came in packets has counted them. */
        if (unexpose(transfer, transfer->next_byte < transfer->end_byte)) {
            list_remove(at);
            end(transfer);
            any = true;
        }
    }
    return any;
}

void rendezvous_discard(struct peer *peer)
{
    LIST_FOR_EACH_SAFE (at, &peer->rendezvous.pulls)
        free(CONTAINER_OF(at, struct rendezvous, link));
    free(peer->rendezvous.following);
}
