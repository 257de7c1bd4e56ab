/* Writing and reading packets, whatever the link. A short one on a private ring takes no call at
 * all. */
#ifndef LINK_ROUTE_H
#define LINK_ROUTE_H

#include "link/shm/ring.h"

static ALWAYS_INLINE struct packet_view route_claim(struct route *route, size_t bytes)
{
    if (LIKELY(route->ring && bytes <= PACKET_INLINE_BYTES)) {
        struct packet *packet = ring_claim_short(route->ring, bytes);
        if (LIKELY(packet))
            return (struct packet_view){packet, packet->inline_payload};
    }
    return route->link->ops->claim(route, bytes);
}

static ALWAYS_INLINE void route_commit(struct route *route)
{
    if (LIKELY(route->ring && !route->has_draft))
        ring_commit(route->ring);
    else
        route->link->ops->commit(route);
}

/* A hint that this many packets have been written with no answer, so that more may follow. */
static inline void route_note_run(struct route *route, unsigned length)
{
    if (UNLIKELY(length % (RING_PREPARED / 2) == 3) && route->ring)
        ring_prepare(route->ring, length > RING_PREPARED / 2);
}

/* A hint that a packet was there before it was looked for, so that more may lie behind it. Their
 * lines would otherwise cross between the cores one at a time. */
static ALWAYS_INLINE void link_note_lag(const struct link *link)
{
    if (link->ring)
        ring_prefetch_ahead(link->ring);
}

/* As link_peek(), for this peer's packets alone, and looking up to `polls` times more. NULL also if
 * it has no private ring, or if the others' turn has come. The packet may be the link's own. */
static ALWAYS_INLINE struct packet *route_await(const struct route *route, int polls)
{
    struct ring_reader *reader = route->incoming;
    if (UNLIKELY(!reader))
        return NULL;
    route->link->ring = reader;
    if (UNLIKELY(reader->next.packets % RING_TURN == 0))
        return NULL;
    struct packet *packet = ring_next(reader);
    if (!packet)
        return ring_await(reader, polls);
    ring_prefetch_ahead(reader);
    return packet;
}

static ALWAYS_INLINE struct packet_view link_peek(struct link *link)
{
    const struct ring_reader *reader = link->ring;
    if (LIKELY(reader && reader->next.packets % RING_TURN != 0)) {
        struct packet *packet = ring_next(reader);
        if (packet &&
            LIKELY(packet->bytes <= PACKET_INLINE_BYTES && packet->kind != PACKET_KIND_LINK))
            return (struct packet_view){packet, packet->inline_payload};
    }
    return link->ops->peek(link);
}

static ALWAYS_INLINE void link_release(struct link *link, struct packet *packet)
{
    struct ring_reader *reader = link->ring;
    /* A writer takes back a line that is the reader's alone in a third of the time. */
    packet->id = 0;
    if (LIKELY(reader && packet->bytes <= PACKET_INLINE_BYTES &&
               (reader->next.packets + 1) % RING_RELEASE_BATCH != 0))
        reader->next.packets++;
    else
        link->ops->release(link);
}

#endif
