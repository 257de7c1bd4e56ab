/* A queue of packets in shared memory, with one reader.
 *
 * Packets take one cache line each, which the reader polls for the stamp of its next position, so a
 * short message costs one line's journey. Longer payloads lie in a cell, or else in a second
 * circle, in the same order. A ring has either one writer, which keeps its position to itself, or
 * many, which take turns at `claimed`. When either circle is full, claiming fails and nothing is
 * lost. */
#ifndef LINK_SHM_RING_H
#define LINK_SHM_RING_H

#include "link/link.h"
#include "link/shm/cells.h"
#include "link/shm/doorbell.h"
#include "os/processor.h"

#include <string.h>

/* Both counts wrap, and only their differences are used. */
struct ring_position {
    _Alignas(8) uint32_t packets;
    uint32_t data_bytes;
};

/* Spaced by two lines, because processors fetch lines in pairs. */
struct ring_control {
    _Alignas(128) _Atomic struct ring_position consumed; /* by the reader */
    _Atomic uint32_t room_wanted; /* set by writers about to sleep; cleared by the reader */
    _Alignas(128) _Atomic struct ring_position claimed; /* by the writers */
};

/* Where a ring lies in this process. Both sizes are powers of two. */
struct ring {
    struct ring_control *control;
    struct packet *packets;
    char *data;
    uint32_t packet_count, data_bytes;
};

struct ring_writer {
    struct ring ring;
    struct ring_position next, consumed; /* `consumed` as last seen */
    struct doorbell *bell;               /* the reader's */
    int32_t from;
};

struct ring_reader {
    struct ring ring;
    struct ring_position next;
};

/* The reader tells of its progress this often, which keeps a writer that waits for room from
 * fighting it for that cache line. */
enum { RING_RELEASE_BATCH = 16 };

/* A reader with several rings gives the others a look this often. */
enum { RING_TURN = 64 };

/* In packets: how far ahead of a stream each side fetches lines, and the odd step between two. */
enum { RING_PREPARED = 32, RING_READ_AHEAD = 4, RING_STRIDE = 65 };

static inline bool packet_has_cell(const struct packet *packet)
{
    return packet->bytes > PACKET_INLINE_BYTES && packet->cell != NO_CELL;
}

/* How much of the payload is in the ring. */
static inline size_t packet_ring_bytes(const struct packet *packet)
{
    return packet_has_cell(packet) ? 0 : packet->bytes;
}

/* Successive packets lie over a page apart. Were they neighbours, the reader's processor would
 * fetch lines ahead of it, and take them from the writer that is about to fill them. */
static inline struct packet *ring_packet(const struct ring *ring, uint32_t position)
{
    return &ring->packets[position * RING_STRIDE & (ring->packet_count - 1)];
}

/* The position after a packet. A payload never wraps: it skips what is left of the circle. */
static ALWAYS_INLINE struct ring_position ring_advance(const struct ring *ring,
                                                       struct ring_position at, size_t bytes)
{
    at.packets++;
    if (bytes > PACKET_INLINE_BYTES) {
        uint32_t span = (uint32_t)round_up(bytes, CACHE_LINE_BYTES);
        uint32_t left = ring->data_bytes - (at.data_bytes & (ring->data_bytes - 1));
        at.data_bytes += span > left ? left + span : span;
    }
    return at;
}

/* The packet that ends at `end`. */
static ALWAYS_INLINE struct packet_view ring_view(const struct ring *ring, struct ring_position end,
                                                  size_t bytes)
{
    struct packet *packet = ring_packet(ring, end.packets - 1);
    if (bytes <= PACKET_INLINE_BYTES)
        return (struct packet_view){packet, packet->inline_payload};
    uint32_t start = end.data_bytes - (uint32_t)round_up(bytes, CACHE_LINE_BYTES);
    return (struct packet_view){packet, ring->data + (start & (ring->data_bytes - 1))};
}

static ALWAYS_INLINE bool ring_fits(const struct ring_writer *writer, struct ring_position end)
{
    return end.packets - writer->consumed.packets <= writer->ring.packet_count &&
           end.data_bytes - writer->consumed.data_bytes <= writer->ring.data_bytes;
}

/* The reader's counter is on another core, so fetch it as late as possible. */
static ALWAYS_INLINE bool ring_has_room(struct ring_writer *writer, struct ring_position end)
{
    if (LIKELY(ring_fits(writer, end)))
        return true;
    /* Pairs with the store in ring_release(): the reader has left that memory. */
    writer->consumed = atomic_load_explicit(&writer->ring.control->consumed, memory_order_acquire);
    return ring_fits(writer, end);
}

static ALWAYS_INLINE struct packet_view ring_take(struct ring_writer *writer,
                                                  struct ring_position end, size_t bytes)
{
    writer->next = end;
    struct packet_view view = ring_view(&writer->ring, end, bytes);
    view.packet->from = writer->from;
    view.packet->bytes = (uint16_t)bytes;
    if (bytes > PACKET_INLINE_BYTES)
        view.packet->cell = NO_CELL;
    return view;
}

/* For a ring's only writer. */
static ALWAYS_INLINE struct packet_view ring_claim(struct ring_writer *writer, size_t bytes)
{
    struct ring_position end = ring_advance(&writer->ring, writer->next, bytes);
    return ring_has_room(writer, end) ? ring_take(writer, end, bytes) : (struct packet_view){0};
}

static ALWAYS_INLINE bool ring_has_known_room(const struct ring_writer *writer)
{
    return writer->next.packets - writer->consumed.packets < writer->ring.packet_count;
}

/* As ring_claim(), for a packet with no payload in the ring, of which it writes nothing. NULL means
 * full. */
static ALWAYS_INLINE struct packet *ring_reserve(struct ring_writer *writer)
{
    if (UNLIKELY(!ring_has_known_room(writer)) &&
        !ring_has_room(writer, ring_advance(&writer->ring, writer->next, 0)))
        return NULL;
    return ring_packet(&writer->ring, writer->next.packets++);
}

/* For a payload that fits the packet. */
static ALWAYS_INLINE struct packet *ring_claim_short(struct ring_writer *writer, size_t bytes)
{
    struct packet *packet = ring_reserve(writer);
    if (LIKELY(packet)) {
        packet->from = writer->from;
        packet->bytes = (uint16_t)bytes;
    }
    return packet;
}

/* Takes the next lines back from the reader all at once, so that a stream does not wait for
 * each in turn. Zen would ignore this if they were shared, but link_release() has written them. */
static NOINLINE __attribute__((unused)) void ring_prepare(struct ring_writer *writer,
                                                          bool follows_another)
{
    struct ring_position end = {writer->next.packets + RING_PREPARED, writer->next.data_bytes};
    if (!ring_has_room(writer, end))
        return;
    struct ring ring = writer->ring;
    uint32_t at = follows_another ? end.packets - RING_PREPARED / 2 : writer->next.packets + 1;
    for (; at != end.packets; at++)
        processor_prefetch_for_write(ring_packet(&ring, at));
}

/* For one of many writers. Others may have gone round any number of times since its last turn, so
 * it trusts no earlier reading. */
static inline struct packet_view ring_claim_shared(struct ring_writer *writer, size_t bytes)
{
    struct ring_control *control = writer->ring.control;
    for (;;) {
        /* Pairs with the store in ring_release(). Read first, so that it cannot pass `start`. */
        writer->consumed = atomic_load_explicit(&control->consumed, memory_order_acquire);
        struct ring_position start = atomic_load_explicit(&control->claimed, memory_order_relaxed);
        struct ring_position end = ring_advance(&writer->ring, start, bytes);
        if (!ring_fits(writer, end))
            return (struct packet_view){0};
        if (atomic_compare_exchange_weak_explicit(&control->claimed, &start, end,
                                                  memory_order_relaxed, memory_order_relaxed))
            return ring_take(writer, end, bytes);
    }
}

/* `packet` is the latest to be claimed. */
static ALWAYS_INLINE void ring_commit_packet(struct ring_writer *writer, struct packet *packet)
{
    /* Pairs with the load in ring_next(). */
    atomic_store_explicit(&packet->stamp, writer->next.packets, memory_order_release);
    doorbell_ring(writer->bell);
}

static ALWAYS_INLINE void ring_commit(struct ring_writer *writer)
{
    ring_commit_packet(writer, ring_packet(&writer->ring, writer->next.packets - 1));
}

/* NULL if it has not been written yet. */
static ALWAYS_INLINE struct packet *ring_next(const struct ring_reader *reader)
{
    struct packet *packet = ring_packet(&reader->ring, reader->next.packets);
    /* Pairs with the store in ring_commit_packet(). */
    uint32_t stamp = atomic_load_explicit(&packet->stamp, memory_order_acquire);
    return stamp == reader->next.packets + 1 ? packet : NULL;
}

/* For writing, since link_release() will. */
static ALWAYS_INLINE void ring_prefetch_ahead(const struct ring_reader *reader)
{
    processor_prefetch_for_write(
        ring_packet(&reader->ring, reader->next.packets + RING_READ_AHEAD));
}

/* As ring_next(), after up to that many more looks. */
static ALWAYS_INLINE struct packet *ring_await(const struct ring_reader *reader, int polls)
{
    struct packet *packet = ring_packet(&reader->ring, reader->next.packets);
    uint32_t stamp = reader->next.packets + 1;
    /* Pairs with the store in ring_commit_packet(). */
    while (atomic_load_explicit(&packet->stamp, memory_order_acquire) != stamp) {
        if (--polls < 0)
            return NULL;
        processor_relax();
    }
    return packet;
}

static ALWAYS_INLINE struct packet_view ring_peek(const struct ring_reader *reader)
{
    const struct packet *packet = ring_next(reader);
    if (!packet)
        return (struct packet_view){0};
    size_t bytes = packet_ring_bytes(packet);
    return ring_view(&reader->ring, ring_advance(&reader->ring, reader->next, bytes), bytes);
}

/* The reader's view, which a writer that has claimed and not yet committed can make a false no. */
static inline bool ring_is_half_full(const struct ring_reader *reader)
{
    struct ring_reader ahead = *reader;
    ahead.next.packets += reader->ring.packet_count / 2;
    return ring_next(&ahead) != NULL;
}

/* Returns whether a writer asked to be woken when there is room. */
static ALWAYS_INLINE bool ring_release(struct ring_reader *reader)
{
    size_t bytes = packet_ring_bytes(ring_packet(&reader->ring, reader->next.packets));
    reader->next = ring_advance(&reader->ring, reader->next, bytes);
    if (bytes <= PACKET_INLINE_BYTES && reader->next.packets % RING_RELEASE_BATCH != 0)
        return false;
    struct ring_control *control = reader->ring.control;
    /* Pairs with the loads in ring_has_room() and ring_claim_shared(). */
    atomic_store_explicit(&control->consumed, reader->next, memory_order_release);
    atomic_signal_fence(memory_order_seq_cst);
    return atomic_load_explicit(&control->room_wanted, memory_order_relaxed) != 0;
}

#endif
