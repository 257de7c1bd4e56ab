#include "link/shm/writer.h"

#include "job/job.h"

enum { PACKETS_BEFORE_RING = 32 };

/* Ranks that take turns on a core seldom contend for an inbox, so more would only cost memory. */
enum { OVERSUBSCRIBED_RING_COUNT = 12 };

static void commit_move(struct ring_writer *writer, struct packet_view view, int ring_index)
{
    view.packet->kind = PACKET_KIND_LINK;
    memcpy(view.payload, &(struct shm_move){ring_index}, sizeof(struct shm_move));
    ring_commit(writer);
}

static int take_free_ring(int ring_count, struct mailbox *mailbox)
{
    uint64_t taken = atomic_load_explicit(&mailbox->rings_taken, memory_order_relaxed);
    while (__builtin_popcountll(taken) < ring_count) {
        int index = __builtin_ctzll(~taken);
        /* Pairs with follow_move(): the ring's last writer and the reader are done with it. */
        if (atomic_compare_exchange_weak(&mailbox->rings_taken, &taken,
                                         taken | UINT64_C(1) << index))
            return index;
    }
    return NO_RING;
}

static void try_for_ring(struct shm *shm, struct shm_route *to)
{
    int count = MIN(shm->host->ring_count,
                    shm->oversubscribed ? OVERSUBSCRIBED_RING_COUNT : HOST_RING_LIMIT);
    int index = shm->rings_written < count ? take_free_ring(count, to->mailbox) : NO_RING;
    if (index == NO_RING)
        return;
    struct packet_view view = ring_claim_shared(&to->inbox, sizeof(struct shm_move));
    if (!view.packet) {
        atomic_fetch_and(&to->mailbox->rings_taken, ~(UINT64_C(1) << index));
        return;
    }
    to->ring = to->inbox;
    to->ring.ring = host_ring(shm->host, to->host_rank, index);
    to->ring.next = to->ring.consumed = atomic_load(&to->ring.ring.control->consumed);
    commit_move(&to->inbox, view, index);
    to->ring_index = index;
    to->ring_is_resident = false;
    to->packets_at_sweep = to->ring.next.packets;
    to->route.ring = &to->ring;
    list_append(&shm->with_ring, &to->with_ring);
    shm->rings_written++;
}

void shm_leave_quiet_rings(struct link *link)
{
    struct shm *shm = shm_of(link);
    LIST_FOR_EACH_SAFE (at, &shm->with_ring) {
        struct shm_route *to = CONTAINER_OF(at, struct shm_route, with_ring);
        bool quiet = to->packets_at_sweep == to->ring.next.packets;
        to->packets_at_sweep = to->ring.next.packets;
        struct packet_view view = {0};
        if (quiet)
            view = ring_claim(&to->ring, sizeof(struct shm_move));
        if (!view.packet)
            continue;
        commit_move(&to->ring, view, NO_RING);
        to->route.ring = NULL;
        to->ring_index = NO_RING;
        list_remove(&to->with_ring);
        shm->rings_written--;
    }
}

static bool has_long_ring(const struct shm_route *to)
{
    return to->route.ring && to->ring.ring.data_bytes == HOST_LONG_RING_BYTES;
}

/* Such a message would use the ring as well, and takes a tenth less time if it uses that alone. */
static bool outruns_cells(const struct shm_route *to)
{
    return to->route.run_bytes > (size_t)CELLS_PER_RANK * CELL_BYTES && has_long_ring(to);
}

/* A peer is lent as much as its ring holds, which bounds the memory that it comes to touch. */
static cell_set cells_to_lend(const struct shm *shm, const struct shm_route *to)
{
    if (!to->route.ring || shm->oversubscribed)
        return 0;
    cell_set quarter = (cell_set)UINT16_MAX << to->host_rank % 4 * 16;
    return has_long_ring(to) ? shm->own_cells : shm->own_cells & quarter;
}

/* The reader polls the packet's line, and would take it back while the payload is being written. So
 * the packet is drafted in private, and its line is written once. */
static struct packet_view claim_with_cell(struct shm *shm, struct shm_route *to, size_t bytes)
{
    struct packet *packet =
        to->route.ring ? ring_reserve(&to->ring) : ring_claim_shared(&to->inbox, 0).packet;
    if (!packet)
        return (struct packet_view){0};
    processor_prefetch_for_write(packet);
    to->route.has_draft = to->used_borrowed = true;
    to->draft.bytes = (uint16_t)bytes;
    to->draft.cell = to->borrowed
                         ? cell_take(&to->borrowed, to->borrowed, to->host_rank)
                         : cell_take(&shm->own_cells, cells_to_lend(shm, to), job.host_rank);
    return (struct packet_view){&to->draft, host_cell(shm->host, to->draft.cell)};
}

/* Field by field: a wider load would wait for the payload's stores. */
static void copy_draft(const struct packet *draft, struct ring_writer *writer)
{
    struct packet *packet = ring_packet(&writer->ring, writer->next.packets - 1);
    packet->from = writer->from;
    packet->bytes = draft->bytes;
    packet->kind = draft->kind;
    packet->flags = draft->flags;
    packet->id = draft->id;
    packet->header.context = draft->header.context;
    packet->header.source = draft->header.source;
    packet->header.tag = draft->header.tag;
    packet->cell = draft->cell;
}

void shm_return_cells(struct shm *shm)
{
    LIST_FOR_EACH_SAFE (at, &shm->lenders) {
        struct shm_route *lender = CONTAINER_OF(at, struct shm_route, lender);
        if (!lender->used_borrowed) {
            /* Pairs with the exchange below: this rank has finished reading them. */
            atomic_fetch_or(&lender->mailbox->cells_returned, lender->borrowed);
            lender->borrowed = 0;
            list_detach(at);
        }
        lender->used_borrowed = false;
    }
    if (atomic_load_explicit(&shm->mailbox->cells_returned, memory_order_relaxed))
        shm->own_cells |= atomic_exchange(&shm->mailbox->cells_returned, 0);
}

static struct packet_view claim_in_ring(const struct shm *shm, struct shm_route *to, size_t bytes)
{
    if (!shm->oversubscribed && to->mailbox != shm->mailbox)
        to->route.overwrites = &to->overwrites;
    if (UNLIKELY(!to->ring_is_resident) && bytes > PACKET_INLINE_BYTES && has_long_ring(to) &&
        !shm->oversubscribed) {
        /* A stream is about to go all round it, and one call costs less than a fault a page. */
        memory_populate(to->ring.ring.data, HOST_LONG_RING_BYTES);
        to->ring_is_resident = true;
    }
    return to->route.ring ? ring_claim(&to->ring, bytes) : ring_claim_shared(&to->inbox, bytes);
}

struct packet_view shm_claim(struct route *route, size_t bytes)
{
    struct shm *shm = shm_of(route->link);
    struct shm_route *to = route_of(route);
    if (!route->ring && to->inbox_packets >= PACKETS_BEFORE_RING) {
        to->inbox_packets = 0;
        try_for_ring(shm, to);
    }
    route->overwrites = NULL;
    bool in_cell = bytes > PACKET_INLINE_BYTES && !outruns_cells(to) &&
                   (to->borrowed || cells_to_lend(shm, to));
    struct packet_view view =
        in_cell ? claim_with_cell(shm, to, bytes) : claim_in_ring(shm, to, bytes);
    if (!view.packet && list_is_empty(&to->blocked))
        list_append(&shm->blocked, &to->blocked);
    return view;
}

void shm_commit(struct route *route)
{
    struct shm_route *to = route_of(route);
    struct ring_writer *writer = route->ring ? route->ring : &to->inbox;
    to->inbox_packets += !route->ring;
    if (route->has_draft)
        copy_draft(&to->draft, writer);
    route->has_draft = false;
    ring_commit(writer);
}

void shm_ask_for_room(struct link *link)
{
    struct shm *shm = shm_of(link);
    LIST_FOR_EACH_SAFE (at, &shm->blocked) {
        struct shm_route *to = CONTAINER_OF(at, struct shm_route, blocked);
        struct ring_writer *writer = to->route.ring ? to->route.ring : &to->inbox;
        atomic_fetch_or(&to->mailbox->room_waiters[job.host_rank / 64], UINT64_C(1)
                                                                            << job.host_rank % 64);
        atomic_store(&writer->ring.control->room_wanted, 1);
        list_detach(&to->blocked);
    }
}
