#include "link/ofi/send.h"

#include "job/job.h"
#include "os/memcheck.h"

#include <string.h>

enum {
    ROUTE_FRAME_LIMIT = 8,
    POOL_FRAME_LIMIT = 48,
    SMALL_PAYLOAD_BYTES = 4096,

    /* What fits one of rxm's buffers. Of longer messages, each that it sends by rendezvous and that
     * comes before its receive costs a buffer for good, and 1.17 spins for ever in closing an
     * endpoint that has only some of one's segments. */
    RXM_FRAME_BYTES = 16 * 1024,
    RXM_PAYLOAD_BYTES = 15 * 1024,
};

/* About two transmissions over TCP. Packing gains little on packets that come more slowly. */
#define PAUSE_NS (10 * MICROSECOND_NS)
#define HOLD_LIMIT_NS (200 * MICROSECOND_NS)

void fabric_sender_open(struct fabric *fabric)
{
    struct fabric_sender *sender = &fabric->sender;
    list_init(&sender->busy);
    list_init(&sender->posted);
    list_init(&sender->vacant);
    /* rxm keeps 16 KiB for each frame that finds no buffer, and every peer may send at once. */
    sender->window = (uint64_t)MAX(8, MIN(64, 4096 / job.size));
    bool is_rxm = strstr(fabric->endpoint.info->fabric_attr->prov_name, "ofi_rxm");
    sender->frame_bytes = is_rxm ? RXM_FRAME_BYTES : WIRE_FRAME_BYTES;
    sender->payload_bytes = is_rxm ? RXM_PAYLOAD_BYTES : WIRE_PAYLOAD_BYTES;
}

static void frames_destroy(struct list *frames)
{
    LIST_FOR_EACH_SAFE (node, frames)
        frame_destroy(frame_of(node));
}

void fabric_sender_close(struct fabric *fabric)
{
    LIST_FOR_EACH (node, &fabric->sender.busy)
        frames_destroy(&CONTAINER_OF(node, struct fabric_route, busy_node)->unsent);
    frames_destroy(&fabric->sender.posted);
    frames_destroy(&fabric->sender.vacant);
}

static void frame_sent(struct fabric *fabric, struct fabric_operation *operation, size_t bytes,
                       int error)
{
    (void)bytes;
    if (error)
        fabric_report_failure(fabric, operation->route, error);
    operation->route->frame_count--;
    list_remove(&operation->node);
    struct frame *frame = frame_of(&operation->node);
    operation->route->loan_count -= frame->loan != NULL;
    frame->loan = NULL;
    if (frame->capacity_bytes == fabric->sender.frame_bytes)
        list_append(fabric->sender.vacant.next, &operation->node); /* first: it is in the cache */
    else
        frame_destroy(frame);
}

static void header_stamp(struct wire_header *header, const struct fabric_route *route)
{
    header->key = route->key;
    header->sequence = route->sent_count;
    header->acknowledged = route->consumed_count;
    header->from = job.rank;
}

static ssize_t frame_send(struct fabric *fabric, struct frame *frame, fi_addr_t address)
{
    struct fabric_operation *operation = &frame->operation;
    size_t lent_bytes = frame->loan ? round_up(frame->loan_bytes, 8) : 0;
    size_t own_bytes = frame->header.bytes - lent_bytes;
    memcheck_define(&frame->header, own_bytes);
    if (!frame->loan)
        return fi_send(fabric->endpoint.ep, &frame->header, own_bytes,
                       operation->registration.descriptor, address, operation);
    static const char padding[8];
    struct iovec parts[] = {{&frame->header, own_bytes},
                            {(void *)frame->loan, frame->loan_bytes},
                            {(void *)padding, lent_bytes - frame->loan_bytes}};
    memcheck_define(frame->loan, frame->loan_bytes);
    return fi_sendv(fabric->endpoint.ep, parts, NULL, parts[2].iov_len ? 3 : 2, address, operation);
}

static bool frame_post(struct fabric *fabric, struct fabric_route *route, struct frame *frame)
{
    /* A peer that is finishing no longer acknowledges. */
    if (route->sent_count - route->acknowledged_count >= fabric->sender.window &&
        !fabric->is_finishing)
        return false;

    struct fabric_operation *operation = &frame->operation;
    header_stamp(&frame->header, route);
    ssize_t status = frame_send(fabric, frame, route->address);
    if (status != 0) {
        if (status != -FI_EAGAIN)
            fabric_report_failure(fabric, route, (int)status);
        return false;
    }
    route->sent_count++;
    route->reported_count = route->consumed_count;
    list_remove(&operation->node);
    list_append(&fabric->sender.posted, &operation->node);
    return true;
}

static bool owes_acknowledgement(const struct fabric *fabric, const struct fabric_route *route)
{
    return route->consumed_count - route->reported_count >= fabric->sender.window / 2 &&
           !fabric->is_finishing;
}

/* For a provider that cannot inject as much as a header. */
static ssize_t header_post(struct fabric *fabric, struct fabric_route *route,
                           const struct wire_header *header)
{
    struct frame *frame = frame_create(fabric, sizeof *header, FI_SEND);
    struct fabric_operation *operation = &frame->operation;
    frame->header = *header;
    operation->complete = frame_sent;
    operation->route = route;
    ssize_t status = fi_send(fabric->endpoint.ep, &frame->header, sizeof *header,
                             operation->registration.descriptor, route->address, operation);
    if (status != 0) {
        frame_destroy(frame);
        return status;
    }
    route->frame_count++;
    list_append(&fabric->sender.posted, &operation->node);
    return 0;
}

/* This needs no room in the pool or the window, so two full routes cannot block each other. */
static void acknowledgement_post(struct fabric *fabric, struct fabric_route *route)
{
    struct wire_header header = {.bytes = sizeof header};
    header_stamp(&header, route);
    ssize_t status = sizeof header <= fabric->endpoint.info->tx_attr->inject_size
                         ? fi_inject(fabric->endpoint.ep, &header, sizeof header, route->address)
                         : header_post(fabric, route, &header);
    if (status == 0)
        route->reported_count = route->consumed_count;
    else if (status != -FI_EAGAIN)
        fabric_report_failure(fabric, route, (int)status);
}

static void route_mark_busy(struct fabric *fabric, struct fabric_route *route)
{
    if (list_is_empty(&route->busy_node))
        list_append(&fabric->sender.busy, &route->busy_node);
}

/* Some providers complete a send only once the peer has polled. A few small packets must not use up
 * the route's frames meanwhile, so the last stays open until an earlier one is back. */
static bool frame_stays_open(const struct fabric_route *route, const struct frame *frame)
{
    return route->frame_count >= ROUTE_FRAME_LIMIT &&
           &frame->operation.node == route->unsent.previous &&
           frame->header.bytes + wire_record_bytes(SMALL_PAYLOAD_BYTES) <= frame->capacity_bytes;
}

/* Posts what it can. Returns whether that was everything. */
static bool route_push(struct fabric *fabric, struct fabric_route *route)
{
    route->held_since_ns = 0;
    /* The time that a transmission takes is no pause of the program's. */
    while (!list_is_empty(&route->unsent) &&
           !frame_stays_open(route, frame_of(route->unsent.next)) &&
           frame_post(fabric, route, frame_of(route->unsent.next)))
        route->active_ns = clock_now_ns();
    if (owes_acknowledgement(fabric, route))
        acknowledgement_post(fabric, route);
    if (!list_is_empty(&route->unsent) || owes_acknowledgement(fabric, route))
        return false;
    list_detach(&route->busy_node);
    return true;
}

bool fabric_sender_push(struct fabric *fabric)
{
    LIST_FOR_EACH_SAFE (node, &fabric->sender.busy)
        route_push(fabric, CONTAINER_OF(node, struct fabric_route, busy_node));
    return !list_is_empty(&fabric->sender.busy) || !list_is_empty(&fabric->sender.posted);
}

void fabric_acknowledge(struct fabric *fabric, struct fabric_route *route)
{
    if (!owes_acknowledgement(fabric, route))
        return;
    route_mark_busy(fabric, route);
    route_push(fabric, route);
    fabric_request_progress(fabric, false);
}

static struct frame *pool_take(struct fabric *fabric)
{
    struct fabric_sender *sender = &fabric->sender;
    if (!list_is_empty(&sender->vacant)) {
        struct frame *frame = frame_of(sender->vacant.next);
        list_remove(&frame->operation.node);
        return frame;
    }
    if (sender->pooled_count == POOL_FRAME_LIMIT)
        return NULL;
    sender->pooled_count++;
    return frame_create(fabric, sender->frame_bytes, FI_SEND);
}

static struct frame *frame_take(struct fabric *fabric, struct fabric_route *route, size_t bytes)
{
    if (route->frame_count >= ROUTE_FRAME_LIMIT)
        return NULL;
    struct frame *frame = pool_take(fabric);
    route->route.payload_limit_bytes = frame ? fabric->sender.payload_bytes : SMALL_PAYLOAD_BYTES;
    if (frame || route->frame_count > 0)
        return frame;
    if (bytes > SMALL_PAYLOAD_BYTES) {
        fabric_wake_sleepers(fabric); /* a shorter claim would succeed */
        return NULL;
    }
    size_t small_bytes = sizeof(struct wire_header) + wire_record_bytes(SMALL_PAYLOAD_BYTES);
    return frame_create(fabric, small_bytes, FI_SEND);
}

static NOINLINE struct frame *frame_begin(struct fabric *fabric, struct fabric_route *route,
                                          size_t bytes)
{
    if (!list_is_empty(&route->unsent))
        route_push(fabric, route);
    if (route->frame_count == ROUTE_FRAME_LIMIT - 1)
        fabric_poll(fabric); /* so that the last is not kept open for nothing */
    struct frame *frame = frame_take(fabric, route, bytes);
    if (!frame && fabric_poll(fabric))
        frame = frame_take(fabric, route, bytes);
    if (!frame)
        return NULL;

    frame->operation.complete = frame_sent;
    frame->operation.route = route;
    frame->header.bytes = sizeof frame->header;
    route->frame_count++;
    list_append(&route->unsent, &frame->operation.node);
    route_mark_busy(fabric, route);
    return frame;
}

/* The frame that has room for the record. On success the mutex stays held until fabric_commit(). */
static struct frame *record_claim(struct fabric *fabric, struct fabric_route *route, size_t bytes)
{
    assert(bytes <= fabric->sender.payload_bytes);
    struct frame *frame = list_is_empty(&route->unsent) ? NULL : frame_of(route->unsent.previous);
    if (!frame || frame->loan ||
        frame->header.bytes + wire_record_bytes(bytes) > frame->capacity_bytes)
        frame = frame_begin(fabric, route, bytes);
    if (frame)
        fabric->sender.claimed_bytes = bytes;
    else
        pthread_mutex_unlock(&fabric->mutex);
    return frame;
}

struct packet_view fabric_claim(struct route *base, size_t bytes)
{
    struct fabric *fabric = fabric_of(base->link);
    pthread_mutex_lock(&fabric->mutex);
    struct frame *frame = record_claim(fabric, fabric_route_of(base), bytes);
    return frame ? frame_view(frame, frame->header.bytes) : (struct packet_view){0};
}

/* Until the peer has answered there may be no connection, and a loan would last until it polls. */
struct packet *fabric_lend(struct route *base, const void *payload, size_t bytes)
{
    struct fabric *fabric = fabric_of(base->link);
    struct fabric_route *route = fabric_route_of(base);
    if (route->consumed_count == 0)
        return NULL;
    pthread_mutex_lock(&fabric->mutex);
    struct frame *frame = record_claim(fabric, route, bytes);
    if (!frame)
        return NULL;
    frame->loan = payload;
    frame->loan_bytes = bytes;
    route->loan_count++;
    return frame_view(frame, frame->header.bytes).packet;
}

bool fabric_has_loans(struct route *base)
{
    struct fabric *fabric = fabric_of(base->link);
    pthread_mutex_lock(&fabric->mutex);
    bool has_loans = fabric_route_of(base)->loan_count > 0;
    pthread_mutex_unlock(&fabric->mutex);
    return has_loans;
}

/* Whether the packet should wait for others to share its transmission. */
static bool packet_should_wait(struct fabric_route *route, const struct packet *packet,
                               int64_t now_ns)
{
    if ((packet->flags & PACKET_CONTINUED) == PACKET_CONTINUED)
        return true;
    if (now_ns - route->active_ns > PAUSE_NS)
        route->burst_count = 0;
    int sent_at_once = packet->flags & PACKET_MAY_WAIT ? 1 : BURST_PACKETS;
    bool is_in_burst = route->burst_count >= sent_at_once;
    route->burst_count = MIN(route->burst_count + 1, BURST_PACKETS);
    return is_in_burst && packet->bytes <= SMALL_PAYLOAD_BYTES &&
           (route->held_since_ns == 0 || now_ns - route->held_since_ns < HOLD_LIMIT_NS);
}

void fabric_commit(struct route *base)
{
    struct fabric *fabric = fabric_of(base->link);
    struct fabric_route *route = fabric_route_of(base);
    struct frame *frame = frame_of(route->unsent.previous);
    struct packet *packet = frame_view(frame, frame->header.bytes).packet;
    packet->bytes = (uint16_t)fabric->sender.claimed_bytes;
    frame->header.bytes += (uint32_t)wire_record_bytes(packet->bytes);

    int64_t now_ns = clock_now_ns();
    bool should_wait = !frame->loan && packet_should_wait(route, packet, now_ns);
    route->active_ns = now_ns;
    if (should_wait) {
        if (route->held_since_ns == 0)
            route->held_since_ns = now_ns;
        fabric_request_progress(fabric, !(packet->flags & PACKET_MAY_WAIT));
    } else {
        fabric_request_progress(fabric, !route_push(fabric, route));
    }
    pthread_mutex_unlock(&fabric->mutex);
}
