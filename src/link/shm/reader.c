#include "link/shm/reader.h"

#include "job/job.h"

static struct shm_queue *current_queue(struct shm *shm)
{
    return shm->link.ring ? CONTAINER_OF(shm->link.ring, struct shm_queue, reader) : shm->queues;
}

static void turn_to(struct shm *shm, struct shm_queue *queue)
{
    shm->link.ring = queue == shm->queues ? NULL : &queue->reader;
}

/* Waking a writer costs as much as reading many packets, so it waits until there is room for many.
 */
static COLD void wake_writers(struct shm *shm, struct shm_queue *queue)
{
    if (ring_is_half_full(&queue->reader))
        return;
    atomic_store(&queue->reader.ring.control->room_wanted, 0);
    for (int word = 0; word * 64 < shm->host->size; word++)
        for (uint64_t waiters = atomic_exchange(&shm->mailbox->room_waiters[word], 0); waiters;
             waiters &= waiters - 1)
            doorbell_ring(&shm->host->mailboxes[word * 64 + __builtin_ctzll(waiters)].bell);
}

static NOINLINE void keep_cell(struct shm *shm, int cell)
{
    if (cell_owner(cell) == job.host_rank) {
        cell_add(&shm->own_cells, cell);
        return;
    }
    struct shm_route *lender = shm->routes[cell_owner(cell)];
    cell_add(&lender->borrowed, cell);
    if (list_is_empty(&lender->lender))
        list_append(&shm->lenders, &lender->lender);
}

void shm_release(struct link *link)
{
    struct shm *shm = shm_of(link);
    struct shm_queue *queue = current_queue(shm);
    const struct packet *packet = ring_packet(&queue->reader.ring, queue->reader.next.packets);
    if (packet_has_cell(packet))
        keep_cell(shm, packet->cell);
    if (UNLIKELY(ring_release(&queue->reader)))
        wake_writers(shm, queue);
}

/* NULL before the first contact. */
static struct shm_route *writer_of(const struct shm *shm, const struct packet *packet)
{
    return shm->routes[job_host_rank_of(packet->from)];
}

static COLD void follow_move(struct shm *shm, struct packet_view view)
{
    struct shm_queue *queue = current_queue(shm);
    struct shm_route *writer = writer_of(shm, view.packet);
    struct shm_move move;
    memcpy(&move, view.payload, sizeof move);
    shm_release(&shm->link);
    if (move.ring_index != NO_RING) {
        struct ring ring = host_ring(shm->host, job.host_rank, move.ring_index);
        *shm->end = (struct shm_queue){
            {ring, atomic_load(&ring.control->consumed)}, writer, move.ring_index, 0};
        writer->route.incoming = &shm->end++->reader;
        if (ring.data_bytes == HOST_LONG_RING_BYTES && !shm->oversubscribed)
            host_populate_first_cells(shm->host, writer->host_rank);
        return;
    }
    atomic_store(&queue->reader.ring.control->consumed, queue->reader.next);
    atomic_fetch_and(&shm->mailbox->rings_taken, ~(UINT64_C(1) << queue->index));
    *queue = *--shm->end;
    queue->writer->route.incoming = &queue->reader;
    writer->route.incoming = NULL;
    turn_to(shm, shm->queues);
}

static struct packet_view with_payload(struct shm *shm, struct packet_view view)
{
    /* The next piece's place is in its packet, so that line should not wait for this copy. */
    if (view.packet->flags & PACKET_CONTINUED) {
        const struct ring_reader *reader = &current_queue(shm)->reader;
        __builtin_prefetch(ring_packet(&reader->ring, reader->next.packets + 1));
    }
    if (packet_has_cell(view.packet))
        view.payload = host_cell(shm->host, view.packet->cell);
    line_copy_prefetch(view.payload, view.packet->bytes);
    return view;
}

static NOINLINE struct packet_view peek_carefully(struct shm *shm, struct packet_view view)
{
    while (view.packet) {
        /* A packet in the inbox from the writer of a ring was sent after everything in that ring.
         */
        const struct shm_route *writer = shm->link.ring ? NULL : writer_of(shm, view.packet);
        if (writer && writer->route.incoming)
            shm->link.ring = writer->route.incoming;
        else if (view.packet->kind == PACKET_KIND_LINK)
            follow_move(shm, view);
        else
            return with_payload(shm, view);
        view = ring_peek(&current_queue(shm)->reader);
    }
    return shm->link.ops->peek(&shm->link);
}

struct packet_view shm_peek(struct link *link)
{
    struct shm *shm = shm_of(link);
    struct shm_queue *queue = current_queue(shm);
    /* A queue whose turn has just begun keeps it, however often its first packet is offered. */
    uint32_t position = queue->reader.next.packets;
    if (UNLIKELY(position % RING_TURN == 0) && position != queue->offered)
        queue = queue + 1 == shm->end ? shm->queues : queue + 1;
    struct shm_queue *first = queue;
    do {
        struct packet_view view = ring_peek(&queue->reader);
        if (view.packet) {
            turn_to(shm, queue);
            queue->offered = queue->reader.next.packets;
            if (UNLIKELY(queue == shm->queues || view.packet->kind == PACKET_KIND_LINK))
                return peek_carefully(shm, view);
            return with_payload(shm, view);
        }
        queue = queue + 1 == shm->end ? shm->queues : queue + 1;
    } while (queue != first);
    return (struct packet_view){0};
}
