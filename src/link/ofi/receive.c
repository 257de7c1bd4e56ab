#include "link/ofi/receive.h"

#include "base/memory.h"
#include "job/job.h"
#include "link/ofi/provider.h"
#include "link/ofi/send.h"

#define COPY_LIMIT_BYTES MIB

enum { CALM_FRAME_COUNT = 2, BUSY_FRAMES = 64 };

static bool frame_is_copy(const struct frame *frame)
{
    return !frame->operation.complete;
}

static size_t copy_bytes(const struct frame *frame)
{
    return sizeof *frame + frame->header.bytes;
}

/* The provider fills frames in turn, so the fewer are posted, the warmer they are. Over TCP more
 * can wait in the kernel, and all are posted only for a while after a few were not enough. */
static int posted_limit(const struct fabric *fabric)
{
    bool is_calm = fabric->is_plain_tcp && fabric->receiver.busy_countdown == 0;
    return is_calm ? CALM_FRAME_COUNT : RECEIVE_FRAME_COUNT;
}

void fabric_receiver_post(struct fabric *fabric)
{
    struct fabric_receiver *receiver = &fabric->receiver;
    LIST_FOR_EACH_SAFE (node, &receiver->unposted) {
        if (receiver->posted_count >= posted_limit(fabric))
            return;
        struct frame *frame = frame_of(node);
        ssize_t status =
            fi_recv(fabric->endpoint.ep, &frame->header, frame->capacity_bytes,
                    frame->operation.registration.descriptor, FI_ADDR_UNSPEC, &frame->operation);
        if (status == -FI_EAGAIN)
            return;
        if (status != 0)
            fatal("libfabric refuses a receive buffer: %s", provider_error_text((int)status));
        list_remove(node);
        receiver->posted_count++;
    }
}

static void frame_recycle(struct fabric *fabric, struct frame *frame)
{
    if (frame_is_copy(frame)) {
        fabric->receiver.copied_bytes -= copy_bytes(frame);
        frame_destroy(frame);
    } else {
        list_append(fabric->receiver.unposted.next, &frame->operation.node); /* first: it is warm */
        fabric_receiver_post(fabric);
    }
}

static COLD void frame_refuse(struct fabric *fabric, struct frame *frame, enum wire_verdict verdict)
{
    if (!fabric->receiver.has_warned)
        notice("rank %d ignores %s", job.rank,
               verdict == WIRE_STRANGER ? "network traffic that lacks this job's key"
                                        : "a malformed packet from the network");
    fabric->receiver.has_warned = true;
    frame_recycle(fabric, frame);
}

/* Acknowledgements count at once, whatever their order and however long the frame waits. */
static void acknowledgement_take(struct fabric *fabric, const struct wire_header *header)
{
    struct fabric_route *route = fabric->routes[header->from];
    if (route && header->acknowledged <= route->sent_count)
        route->acknowledged_count = MAX(route->acknowledged_count, header->acknowledged);
}

static void frame_received(struct fabric *fabric, struct fabric_operation *operation, size_t bytes,
                           int error)
{
    struct frame *frame = frame_of(&operation->node);
    struct fabric_receiver *receiver = &fabric->receiver;
    receiver->busy_countdown =
        --receiver->posted_count == 0 ? BUSY_FRAMES : MAX(receiver->busy_countdown - 1, 0);
    /* An error is a message too long for any peer to have sent, or one cut off by its sender's
     * death, which the keepalives report. */
    if (error || fabric->is_finishing) {
        frame_recycle(fabric, frame);
        return;
    }
    enum wire_verdict verdict = wire_check(&frame->header, bytes, &fabric->key, job.size);
    if (verdict == WIRE_VALID && job.processes.own_hosts[frame->header.from] == job.host)
        verdict = WIRE_MALFORMED;
    if (verdict != WIRE_VALID) {
        frame_refuse(fabric, frame, verdict);
        return;
    }

    acknowledgement_take(fabric, &frame->header);
    if (bytes == sizeof frame->header)
        frame_recycle(fabric, frame);
    else
        list_append(&fabric->receiver.arrived, &operation->node);
}

void fabric_receiver_open(struct fabric *fabric)
{
    struct fabric_receiver *receiver = &fabric->receiver;
    list_init(&receiver->unposted);
    list_init(&receiver->arrived);
    list_init(&receiver->early);
    for (int i = 0; i < RECEIVE_FRAME_COUNT; i++) {
        receiver->frames[i] = frame_create(fabric, WIRE_FRAME_BYTES, FI_RECV);
        receiver->frames[i]->operation.complete = frame_received;
        frame_recycle(fabric, receiver->frames[i]);
    }
}

static void frames_recycle(struct fabric *fabric, struct list *frames)
{
    LIST_FOR_EACH_SAFE (node, frames)
        frame_recycle(fabric, frame_of(node));
    list_init(frames);
}

void fabric_receiver_discard(struct fabric *fabric)
{
    struct fabric_receiver *receiver = &fabric->receiver;
    frames_recycle(fabric, &receiver->arrived);
    frames_recycle(fabric, &receiver->early);
    if (receiver->current)
        frame_recycle(fabric, receiver->current);
    receiver->current = NULL;
}

void fabric_receiver_close(struct fabric *fabric)
{
    for (int i = 0; i < RECEIVE_FRAME_COUNT; i++)
        frame_destroy(fabric->receiver.frames[i]);
}

/* While the program computes, the acknowledgement that would let its last packets leave may be
 * stuck behind frames that have no buffer. Moving some frames to the heap lets it through. */
void fabric_receiver_make_room(struct fabric *fabric)
{
    struct fabric_receiver *receiver = &fabric->receiver;
    if (receiver->posted_count > 0)
        return;
    LIST_FOR_EACH_SAFE (node, &receiver->arrived) {
        struct frame *frame = frame_of(node);
        if (frame_is_copy(frame) || receiver->copied_bytes + copy_bytes(frame) > COPY_LIMIT_BYTES)
            continue;
        struct frame *copy = frame_create(fabric, frame->header.bytes, 0);
        memcpy(&copy->header, &frame->header, frame->header.bytes);
        receiver->copied_bytes += copy_bytes(copy);
        list_append(node, &copy->operation.node);
        list_remove(node);
        frame_recycle(fabric, frame);
    }
}

/* The first arrival whose turn has come. FI_ORDER_SAS orders transmissions, not completions. */
static struct frame *frame_next(struct fabric *fabric)
{
    struct fabric_receiver *receiver = &fabric->receiver;
    LIST_FOR_EACH_SAFE (node, &receiver->arrived) {
        struct frame *frame = frame_of(node);
        struct fabric_route *route = fabric_route_get(fabric, frame->header.from);
        frame->operation.route = route;
        list_remove(node);
        if (frame->header.sequence == route->consumed_count)
            return frame;
        if (frame->header.sequence > route->consumed_count)
            list_append(&receiver->early, node);
        else
            frame_refuse(fabric, frame, WIRE_MALFORMED);
    }
    return NULL;
}

static NOINLINE bool frame_open_next(struct fabric *fabric)
{
    struct fabric_receiver *receiver = &fabric->receiver;
    /* Polling costs a system call, which the caller should not pay before it has acted on what it
     * has just read. This also lets it leave its loop during a flood. */
    if (receiver->is_drained) {
        receiver->is_drained = false;
        return false;
    }
    pthread_mutex_lock(&fabric->mutex);
    if (list_is_empty(&receiver->arrived))
        fabric_poll(fabric);
    receiver->current = frame_next(fabric);
    receiver->offset = sizeof(struct wire_header);
    pthread_mutex_unlock(&fabric->mutex);
    return receiver->current != NULL;
}

struct packet_view fabric_peek(struct link *link)
{
    struct fabric *fabric = fabric_of(link);
    struct fabric_receiver *receiver = &fabric->receiver;
    if (!receiver->current && !frame_open_next(fabric))
        return (struct packet_view){0};
    struct packet_view view = frame_view(receiver->current, receiver->offset);
    view.packet->from = receiver->current->header.from;
    return view;
}

static NOINLINE void frame_consume(struct fabric *fabric)
{
    struct fabric_receiver *receiver = &fabric->receiver;
    struct fabric_route *route = receiver->current->operation.route;

    pthread_mutex_lock(&fabric->mutex);
    frame_recycle(fabric, receiver->current);
    receiver->current = NULL;
    route->consumed_count++;
    /* A reply starts no burst, however soon it comes, but credit for a flood does not end one. */
    if (route->burst_count < BURST_PACKETS)
        route->burst_count = 0;
    fabric_acknowledge(fabric, route);

    LIST_FOR_EACH_SAFE (node, &receiver->early) {
        const struct frame *frame = frame_of(node);
        if (frame->operation.route == route && frame->header.sequence == route->consumed_count) {
            list_remove(node);
            list_append(receiver->arrived.next, node);
        }
    }
    receiver->is_drained = list_is_empty(&receiver->arrived);
    pthread_mutex_unlock(&fabric->mutex);
}

void fabric_release(struct link *link)
{
    struct fabric *fabric = fabric_of(link);
    struct fabric_receiver *receiver = &fabric->receiver;
    const struct packet *packet = frame_view(receiver->current, receiver->offset).packet;
    receiver->offset += wire_record_bytes(packet->bytes);
    if (receiver->offset == receiver->current->header.bytes)
        frame_consume(fabric);
}
