#include "link/shm/shm.h"

#include "base/list.h"
#include "base/memory.h"
#include "job/job.h"
#include "os/clock.h"
#include "os/cross_memory.h"
#include "os/line_copy.h"
#include "os/settings.h"

enum {
    COLD_MINIMUM_BYTES = KIB,      /* for less, the wait for main memory outweighs its speed */
    PUT_MINIMUM_BYTES = 704 * KIB, /* where the costs cross */
    GET_MINIMUM_BYTES = 16 * KIB,
    PACKETS_BEFORE_RING = 32,
    NO_RING = -1,

    /* Zen 4 fetches a line from its own chiplet in 30 ns, and from another in 120. */
    FAR_NS = 80,
    PIECES_PER_SAMPLE = 8,
};

struct shm_route {
    struct route route;
    struct ring_writer inbox, ring;
    struct mailbox *mailbox;
    int host_rank;
    int ring_index;
    unsigned inbox_packets;    /* since it last tried for a ring */
    uint32_t packets_at_sweep; /* the ring's position at the last shm_leave_quiet_rings() */
    cell_set borrowed;         /* of the peer's cells */
    bool used_borrowed;        /* since the last shm_return_cells() */
    bool ring_is_resident;
    unsigned cold_pieces;
    uint8_t far_samples; /* a bit for each of the latest */
    struct list with_ring, blocked, lender;
    enum { COPY_UNTRIED, COPY_ALLOWED, COPY_REFUSED } cross_memory;
};

struct shm_queue {
    struct ring_reader reader;
    int writer; /* a process, or for the inbox, NO_RING */
    int index;
};

/* The payload of a PACKET_KIND_LINK: "go on reading me in this ring", or NO_RING for the inbox. */
struct shm_move {
    int32_t ring_index;
};

struct shm {
    struct link link;
    struct host *host;
    struct mailbox *mailbox;
    struct shm_queue *current;
    struct shm_queue *end;
    struct shm_queue queues[1 + HOST_RING_COUNT]; /* the inbox, then the rings in use */
    struct list with_ring, blocked;               /* routes */
    struct list lenders;
    int rings_written;
    cell_set own_cells;
    bool oversubscribed, writes_cold;
    struct shm_route **routes; /* by rank on the host */
};

static struct shm *shm_of(struct link *link)
{
    return CONTAINER_OF(link, struct shm, link);
}

static struct shm_route *route_of(struct route *route)
{
    return CONTAINER_OF(route, struct shm_route, route);
}

static struct route *shm_connect(struct link *link, int process)
{
    struct shm *shm = shm_of(link);
    struct shm_route *to = memory_zeroed(1, sizeof *to);
    bool self = process == job.rank;
    bool puts = settings.cross_memory && !self && !line_copy_gains_from_memory();
    to->route = (struct route){
        .link = link,
        .process = process,
        .payload_limit_bytes = CELL_BYTES,
        .piece_bytes = CELL_PIECE_BYTES,
        .eager_limit_bytes =
            self ? settings.self_eager_limit_bytes : settings.shm_eager_limit_bytes,
        .put_minimum_bytes = puts ? PUT_MINIMUM_BYTES : SIZE_MAX,
        .get_minimum_bytes = self                    ? 0
                             : settings.cross_memory ? GET_MINIMUM_BYTES
                                                     : SIZE_MAX,
    };
    to->host_rank = job_host_rank_of(process);
    to->mailbox = &shm->host->mailboxes[to->host_rank];
    to->inbox = (struct ring_writer){
        .ring = host_inbox(shm->host, to->host_rank), .bell = &to->mailbox->bell, .from = job.rank};
    to->ring_index = NO_RING;
    list_init(&to->blocked);
    list_init(&to->lender);
    shm->routes[to->host_rank] = to;
    return &to->route;
}

/* Writing. */

static void commit_move(struct ring_writer *writer, struct packet_view view, int ring_index)
{
    view.packet->kind = PACKET_KIND_LINK;
    memcpy(view.payload, &(struct shm_move){ring_index}, sizeof(struct shm_move));
    ring_commit(writer);
}

static int take_free_ring(struct mailbox *mailbox)
{
    uint32_t taken = atomic_load_explicit(&mailbox->rings_taken, memory_order_relaxed);
    while (taken != (1U << HOST_RING_COUNT) - 1) {
        int index = __builtin_ctz(~taken);
        /* Pairs with follow_move(): the ring's last writer and the reader are done with it. */
        if (atomic_compare_exchange_weak(&mailbox->rings_taken, &taken, taken | 1U << index))
            return index;
    }
    return NO_RING;
}

static void try_for_ring(struct shm *shm, struct shm_route *to)
{
    int index = shm->rings_written < HOST_RING_COUNT ? take_free_ring(to->mailbox) : NO_RING;
    if (index == NO_RING)
        return;
    struct packet_view view = ring_claim_shared(&to->inbox, sizeof(struct shm_move));
    if (!view.packet) {
        atomic_fetch_and(&to->mailbox->rings_taken, ~(1U << index));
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

/* A peer is lent as much as its ring holds, which bounds the memory that it comes to touch. */
static cell_set cells_to_lend(const struct shm *shm, const struct shm_route *to)
{
    if (!to->route.ring || shm->oversubscribed)
        return 0;
    cell_set quarter = (cell_set)UINT16_MAX << to->host_rank % 4 * 16;
    return has_long_ring(to) ? shm->own_cells : shm->own_cells & quarter;
}

static struct packet_view put_in_cell(struct shm *shm, struct shm_route *to, struct packet *packet,
                                      size_t bytes)
{
    to->used_borrowed = true;
    packet->bytes = (uint16_t)bytes;
    int cell = to->borrowed ? cell_take(&to->borrowed, to->borrowed, to->host_rank)
                            : cell_take(&shm->own_cells, cells_to_lend(shm, to), job.host_rank);
    packet->cell = cell;
    return (struct packet_view){packet, host_cell(shm->host, cell)};
}

void shm_return_cells(struct link *link, bool oversubscribed)
{
    struct shm *shm = shm_of(link);
    shm->oversubscribed = oversubscribed;
    shm->writes_cold = !oversubscribed && line_copy_gains_from_memory();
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

/* Whether the peer shares a cache with this rank is measured, because ranks may move, and a virtual
 * machine is not told. The reader's counter serves, if it has changed. */
static void measure_distance(struct shm_route *to)
{
    int64_t before_ns = clock_now_ns(), start_ns = clock_now_ns();
    /* The index is 0. It keeps the load from starting before the clock has been read. */
    struct ring_position consumed = atomic_load(&to->ring.ring.control[start_ns >> 63].consumed);
    int64_t taken_ns = clock_now_ns() - start_ns - (start_ns - before_ns);
    if (consumed.packets != to->ring.consumed.packets)
        to->far_samples = (uint8_t)(to->far_samples << 1 | (taken_ns > FAR_NS));
    to->ring.consumed = consumed;
}

/* Main memory is faster than another chiplet's cache, and for long pieces, than a short ring. */
static bool goes_through_memory(const struct shm *shm, struct shm_route *to, size_t bytes)
{
    if (!shm->writes_cold || to->route.process == job.rank || bytes < COLD_MINIMUM_BYTES)
        return false;
    if (to->route.ring && to->cold_pieces++ % PIECES_PER_SAMPLE == 0)
        measure_distance(to);
    return __builtin_popcount(to->far_samples) >= 2 || (!has_long_ring(to) && bytes >= 4 * KIB);
}

static struct packet_view shm_claim(struct route *route, size_t bytes)
{
    struct shm *shm = shm_of(route->link);
    struct shm_route *to = route_of(route);
    if (!route->ring && to->inbox_packets >= PACKETS_BEFORE_RING) {
        to->inbox_packets = 0;
        try_for_ring(shm, to);
    }
    bool in_cell = bytes > PACKET_INLINE_BYTES && (to->borrowed || cells_to_lend(shm, to));
    size_t ring_bytes = in_cell ? 0 : bytes;
    struct packet_view view = route->ring ? ring_claim(route->ring, ring_bytes)
                                          : ring_claim_shared(&to->inbox, ring_bytes);
    route->claim_is_cold = view.packet && goes_through_memory(shm, to, ring_bytes);
    if (UNLIKELY(!to->ring_is_resident) && ring_bytes > PACKET_INLINE_BYTES && has_long_ring(to) &&
        !shm->oversubscribed) {
        /* A stream is about to go all round it, and one call costs less than a fault a page. */
        memory_populate(to->ring.ring.data, HOST_LONG_RING_BYTES);
        to->ring_is_resident = true;
    }
    if (!view.packet && list_is_empty(&to->blocked))
        list_append(&shm->blocked, &to->blocked);
    return view.packet && in_cell ? put_in_cell(shm, to, view.packet, bytes) : view;
}

static void shm_commit(struct route *route)
{
    struct shm_route *to = route_of(route);
    to->inbox_packets += !route->ring;
    ring_commit(route->ring ? route->ring : &to->inbox);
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

/* Reading. */

static void turn_to(struct shm *shm, struct shm_queue *queue)
{
    shm->current = queue;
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

static void shm_release(struct link *link)
{
    struct shm *shm = shm_of(link);
    const struct ring_reader *reader = &shm->current->reader;
    const struct packet *packet = ring_packet(&reader->ring, reader->next.packets);
    if (packet_has_cell(packet))
        keep_cell(shm, packet->cell);
    if (UNLIKELY(ring_release(&shm->current->reader)))
        wake_writers(shm, shm->current);
}

static COLD void follow_move(struct shm *shm, struct packet_view view)
{
    struct shm_queue *queue = shm->current;
    int writer = view.packet->from;
    struct shm_move move;
    memcpy(&move, view.payload, sizeof move);
    shm_release(&shm->link);
    if (move.ring_index != NO_RING) {
        struct ring ring = host_ring(shm->host, job.host_rank, move.ring_index);
        *shm->end++ = (struct shm_queue){
            {ring, atomic_load(&ring.control->consumed)}, writer, move.ring_index};
        return;
    }
    atomic_store(&queue->reader.ring.control->consumed, queue->reader.next);
    atomic_fetch_and(&shm->mailbox->rings_taken, ~(1U << queue->index));
    *queue = *--shm->end;
    turn_to(shm, shm->queues);
}

/* A packet in the inbox from the writer of a ring was sent after everything in that ring. */
static struct shm_queue *ring_to_finish(struct shm *shm, int writer)
{
    for (struct shm_queue *queue = shm->queues + 1; queue < shm->end; queue++)
        if (queue->writer == writer)
            return queue;
    return NULL;
}

static struct packet_view with_payload(const struct shm *shm, struct packet_view view)
{
    if (packet_has_cell(view.packet))
        view.payload = host_cell(shm->host, view.packet->cell);
    return view;
}

static NOINLINE struct packet_view peek_carefully(struct shm *shm, struct packet_view view)
{
    while (view.packet) {
        struct shm_queue *earlier =
            shm->current == shm->queues ? ring_to_finish(shm, view.packet->from) : NULL;
        if (earlier)
            turn_to(shm, earlier);
        else if (view.packet->kind == PACKET_KIND_LINK)
            follow_move(shm, view);
        else
            return with_payload(shm, view);
        view = ring_peek(&shm->current->reader);
    }
    return shm->link.ops->peek(&shm->link);
}

static struct packet_view shm_peek(struct link *link)
{
    struct shm *shm = shm_of(link);
    struct shm_queue *queue = shm->current;
    if (UNLIKELY(queue->reader.next.packets % RING_TURN == 0))
        queue = queue + 1 == shm->end ? shm->queues : queue + 1;
    struct shm_queue *first = queue;
    do {
        struct packet_view view = ring_peek(&queue->reader);
        if (view.packet) {
            turn_to(shm, queue);
            if (UNLIKELY(queue == shm->queues || view.packet->kind == PACKET_KIND_LINK))
                return peek_carefully(shm, view);
            return with_payload(shm, view);
        }
        queue = queue + 1 == shm->end ? shm->queues : queue + 1;
    } while (queue != first);
    return (struct packet_view){0};
}

/* Bulk data. */

/* Asked only of a peer that has sent a packet, and so has joined. */
static bool may_copy(struct shm_route *peer)
{
    if (peer->cross_memory == COPY_UNTRIED) {
        /* Pairs with the store in host_join(). */
        uint64_t address =
            atomic_load_explicit(&peer->mailbox->probe_address, memory_order_acquire);
        uint64_t word;
        bool allowed =
            cross_memory_read(peer->mailbox->bell.pid, &word, address, sizeof word, 0, 0);
        peer->cross_memory = allowed ? COPY_ALLOWED : COPY_REFUSED;
        if (!allowed)
            peer->route.put_minimum_bytes = peer->route.get_minimum_bytes = SIZE_MAX;
    }
    return peer->cross_memory == COPY_ALLOWED;
}

static bool shm_get(struct route *route, void *to, uint64_t address, size_t bytes,
                    uint64_t guard_address, uint64_t *guard)
{
    struct shm_route *peer = route_of(route);
    if (route->process != job.rank)
        return may_copy(peer) &&
               cross_memory_read(peer->mailbox->bell.pid, to, address, bytes, guard_address, guard);
    memcpy(guard, (const void *)(uintptr_t)guard_address, sizeof *guard);
    if (*guard != 0)
        memmove(to, (const void *)(uintptr_t)address, bytes);
    return true;
}

static bool shm_expose(struct route *route, void *to, size_t bytes, struct region *region)
{
    (void)bytes;
    *region = (struct region){.address = (uintptr_t)to};
    return may_copy(route_of(route));
}

static enum transfer shm_put(struct route *route, const void *from, size_t bytes,
                             const struct region *region, void **token)
{
    (void)token;
    struct shm_route *peer = route_of(route);
    bool copied = settings.cross_memory && may_copy(peer) &&
                  cross_memory_write(peer->mailbox->bell.pid, region->address, from, bytes);
    return copied ? TRANSFER_DONE : TRANSFER_REFUSED;
}

static void shm_close(struct link *link)
{
    struct shm *shm = shm_of(link);
    for (int host_rank = 0; host_rank < shm->host->size; host_rank++)
        free(shm->routes[host_rank]);
    free(shm->routes);
    free(shm);
}

static const struct link_ops shm_ops = {
    .connect = shm_connect,
    .claim = shm_claim,
    .commit = shm_commit,
    .peek = shm_peek,
    .release = shm_release,
    .get = shm_get,
    .expose = shm_expose,
    .put = shm_put,
    .close = shm_close,
};

struct link *shm_open_link(struct host *host)
{
    struct shm *shm = memory_zeroed(1, sizeof *shm);
    shm->link.ops = &shm_ops;
    shm->host = host;
    shm->mailbox = &host->mailboxes[job.host_rank];
    shm->queues[0] =
        (struct shm_queue){{.ring = host_inbox(host, job.host_rank)}, NO_RING, NO_RING};
    shm->current = shm->queues;
    shm->end = shm->queues + 1;
    list_init(&shm->with_ring);
    list_init(&shm->blocked);
    list_init(&shm->lenders);
    shm->own_cells = ~(cell_set)0;
    shm->routes = memory_zeroed((size_t)host->size, sizeof(struct shm_route *));
    return &shm->link;
}
