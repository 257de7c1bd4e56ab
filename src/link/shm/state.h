/* The state of the link in shm.h, which its parts share. */
#ifndef LINK_SHM_STATE_H
#define LINK_SHM_STATE_H

#include "base/list.h"
#include "link/shm/host.h"
#include "os/line_copy.h"

enum { NO_RING = -1 };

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
    struct packet draft;
    struct copy_trials overwrites;
    struct list with_ring, blocked, lender;
    enum { COPY_UNTRIED, COPY_ALLOWED, COPY_REFUSED } cross_memory;
};

struct shm_queue {
    struct ring_reader reader;
    struct shm_route *writer; /* NULL for the inbox */
    int index;
    uint32_t offered; /* the position of the latest packet that shm_peek() gave */
};

/* The payload of a PACKET_KIND_LINK: "go on reading me in this ring", or NO_RING for the inbox. */
struct shm_move {
    int32_t ring_index;
};

struct shm {
    struct link link; /* its `ring` is the queue being read, unless that is the inbox */
    struct host *host;
    struct mailbox *mailbox;
    struct shm_queue *end;
    struct shm_queue queues[1 + HOST_RING_LIMIT]; /* the inbox, then the rings in use */
    struct list with_ring, blocked;               /* routes */
    struct list lenders;
    int rings_written;
    cell_set own_cells;
    bool oversubscribed, cells_are_resident;
    unsigned housekeeping_count;
    size_t put_minimum_bytes;
    struct shm_route **routes; /* by rank on the host */
};

static inline struct shm *shm_of(struct link *link)
{
    return CONTAINER_OF(link, struct shm, link);
}

static inline struct shm_route *route_of(struct route *route)
{
    return CONTAINER_OF(route, struct shm_route, route);
}

#endif
