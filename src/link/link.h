/* What a transport gives to msg/: reliable packets, in order between each pair of processes, and
 * optionally a way to move bulk data without them. Shared memory, libfabric and the simulator's
 * network each fill in one `struct link_ops`. No call blocks. */
#ifndef LINK_LINK_H
#define LINK_LINK_H

#include "base/common.h"

#include <stdatomic.h>

enum { PACKET_INLINE_BYTES = 32 };

/* The one kind that a link may keep for itself, and the one flag that it may read: the sender is
 * sure to call flush() before it relies on this packet having left. */
enum { PACKET_KIND_LINK = 0, PACKET_MAY_WAIT = 1 << 7 };

/* With this bit beside that flag, the sender is about to claim another packet on the same route. */
enum { PACKET_CONTINUED = PACKET_MAY_WAIT | 1 << 6 };

/* The part of a packet that belongs to msg/. Links carry it and never read it. */
struct header {
    uint64_t context;
    int32_t source, tag;
};

/* One cache line. */
struct packet {
    _Atomic uint32_t stamp; /* the link's own */
    int32_t from;           /* the sending process; set by the link */
    uint16_t bytes;         /* of payload; set by the link */
    uint8_t kind, flags;    /* msg/'s */
    uint32_t id;            /* msg/'s */
    struct header header;
    union {
        unsigned char inline_payload[PACKET_INLINE_BYTES]; /* a link may keep short payloads here */
        int32_t cell;                                      /* or say where a longer one is */
    };
};

/* A packet and its payload, both in the link's memory. No packet means full, or nothing there. */
struct packet_view {
    struct packet *packet;
    void *payload;
};

/* Receiving memory, as a link names it to the peer that will fill it. */
struct region {
    uint64_t address, key;
};

/* The way to one peer. A link embeds it in its own state for that peer. */
struct route {
    struct link *link;
    struct ring_writer *ring;     /* if set, link/route.h writes there without calling the link */
    struct ring_reader *incoming; /* if set, the peer's packets come there */
    int process;
    uint32_t payload_limit_bytes; /* of one packet: from 4 KiB to 60 KiB; may change */
    uint32_t piece_bytes;         /* the best payload for each packet of a longer message */
    uint32_t long_piece_bytes;    /* if more, the same where the reader need not start early */
    size_t eager_limit_bytes;
    size_t put_minimum_bytes;    /* below this, packets are faster than put(); SIZE_MAX: no put() */
    size_t get_minimum_bytes;    /* the same for get(), if the link has it */
    uint32_t loan_minimum_bytes; /* below this a copy is faster than lend(); 0: no lend() */
    size_t
        run_bytes; /* a hint from msg/: the length of the message that it is claiming pieces of */
    struct copy_trials *overwrites; /* if set, the latest claim's payload is for line_copy_over() */
    bool has_draft; /* the latest claim is not yet in the ring, so commit() is the link's to do */
    bool has_rma;   /* open_memory() and fetch() work, and the peer has no part in a put() */
    bool sees_fill; /* unexpose() may be polled before the sender has said that it is done */
    bool packs;     /* gains from PACKET_MAY_WAIT */
};

enum transfer { TRANSFER_DONE, TRANSFER_STARTED, TRANSFER_REFUSED };

struct link_ops {
    /* Called once for a peer, on first contact in either direction. */
    struct route *(*connect)(struct link *link, int process);

    /* Room for a packet with `bytes` of payload. A claim is committed before any other call. */
    struct packet_view (*claim)(struct route *route, size_t bytes);
    void (*commit)(struct route *route);

    /* Optional. As claim(), but the payload stays where it is until has_loans() is false, and the
     * packet leaves at its commit. NULL where the link would rather have a copy. */
    struct packet *(*lend)(struct route *route, const void *payload, size_t bytes);
    bool (*has_loans)(struct route *route);

    /* The next packet from anybody, which stays valid until release(). Claims may come between.
     * Without a release(), the packet is offered again. */
    struct packet_view (*peek)(struct link *link);
    void (*release)(struct link *link);

    /* Optional. Starts what commit() held back for packing, and collects completions. Returns
     * whether anything committed has yet to leave this process. */
    bool (*flush)(struct link *link);

    /* Copies from the peer's address space at once, then reads the word at `guard_address` there.
     * False means refused. Optional. */
    bool (*get)(struct route *route, void *to, uint64_t address, size_t bytes,
                uint64_t guard_address, uint64_t *guard);

    /* Bulk data, pushed. The receiver exposes memory, and sends the region in a packet. The sender
     * calls put(); if that only started, it polls put_is_done(token) until it may reuse `from`. It
     * then says so in a packet, after which (or sooner, with `sees_fill`) the receiver polls
     * unexpose() until the bytes are all there. After a refused put() the data comes in packets,
     * and unexpose() gets `filled` false. A link whose put() never only starts needs neither
     * put_is_done() nor unexpose(). */
    bool (*expose)(struct route *route, void *to, size_t bytes, struct region *region);
    enum transfer (*put)(struct route *route, const void *from, size_t bytes,
                         const struct region *region, void **token);
    bool (*put_is_done)(struct route *route, void *token);
    bool (*unexpose)(struct route *route, const struct region *region, bool filled);

    /* For routes that have RMA. Until it is closed, memory is open to any number of put() and
     * fetch() calls, in whose regions the address may be advanced. NULL means refused. A fetch() is
     * followed as a put() is, and either is done only when the bytes are in place. */
    void *(*open_memory)(struct link *link, void *memory, size_t bytes, struct region *region);
    void (*close_memory)(struct link *link, void *opening);
    enum transfer (*fetch)(struct route *route, void *to, size_t bytes, const struct region *region,
                           void **token);

    void (*close)(struct link *link);
};

struct link {
    const struct link_ops *ops;
    struct ring_reader *ring; /* if set, link/route.h reads on there without calling the link */
};

static inline bool route_borrows(const struct route *route, size_t bytes)
{
    return route->loan_minimum_bytes && bytes >= route->loan_minimum_bytes;
}

static inline bool route_has_get(const struct route *route)
{
    return route->link->ops->get && route->get_minimum_bytes != SIZE_MAX;
}

#endif
