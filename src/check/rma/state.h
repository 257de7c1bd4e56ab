/* What the one-sided checks know of a window.
 *
 * An origin records its accesses (origin.h), and compares those that are pending together. It hands
 * them to their targets when the ranks next meet (epochs.h): at a fence, at a barrier that all the
 * window's ranks are in, or as it completes an epoch of MPI_Win_start(). The time between two such
 * fences or barriers is a phase. A target compares its origins' accesses with each other
 * (target.h), and with what it has done to its memory itself (own_memory.h). */
#ifndef CHECK_RMA_STATE_H
#define CHECK_RMA_STATE_H

#include "check/access.h"
#include "check/touch.h"
#include "rma/window.h"

/* The assertions of synchronisation calls. */
enum assertion {
    ASSERT_NOCHECK = 1 << 0,
    ASSERT_NOSTORE = 1 << 1,
    ASSERT_NOPUT = 1 << 2,
    ASSERT_NOPRECEDE = 1 << 3,
    ASSERT_NOSUCCEED = 1 << 4,
};

/* A synchronisation call. */
struct sync_call {
    const struct check_site *site;
    unsigned assertions;
};

/* Another member, or this rank, once the two have had to do with each other. */
struct window_peer {
    int rank;

    /* As a target. Only origin.c writes the lists. */
    struct access_list fetching, writing; /* pending; those that fetch complete locally */
    struct access_list done;
    struct list in_pending;
    uint16_t lock_traits;
    const struct check_site *locked_at;

    /* As an origin in MPI_Win_start(). Only epochs.c writes these. */
    uint32_t post_count, start_count;
    uint32_t exposure; /* the latest that it was posted in */
    struct sync_call start;
};

/* A load or a store of the watched bytes. */
struct own_touch {
    const struct check_site *site;
    bool is_store, is_repeated;
    struct order_counts at;
};

/* Only own_memory.c writes it. */
struct own_memory {
    char *snapshot; /* of the first bytes, as the phase or the exposure began */
    size_t snapshot_bytes;
    struct touch_watch watch;
    int64_t watched_offset;
    int touch_count;
    struct own_touch touches[8];
};

struct checked_window {
    struct list link;
    struct window *window;
    const struct check_site *created_at;
    struct map peers;
    enum { MEMORY_UNKNOWN, MEMORY_GIVEN, MEMORY_FREED } memory_fate; /* of the program's own */
    bool is_shared; /* other ranks may load and store its memory */

    uint32_t phase;
    struct order_counts phase_began, fence_began, exposure_began;
    struct sync_call fence, post;
    struct sync_call latest;            /* of any kind */
    const struct check_site *opened_at; /* the epoch of MPI_Win_start() or MPI_Win_lock_all() */
    unsigned sync_count;

    /* In this phase. */
    bool was_locked, was_locked_exclusively, was_exposed;
    uint16_t own_lock_traits;
    int own_lock_count;

    /* As an origin. */
    struct list pending; /* the peers that have such accesses */
    size_t access_count;
    uint16_t lock_all_traits;
    bool has_fetched;                     /* passively, since the last completion */
    bool lacks_accesses;                  /* some have not been recorded */
    bool has_lost_active;                 /* and those are of the fence's epoch */
    const struct check_site *operated_at; /* the latest operation, until its fence */

    /* As a target. */
    struct access_list received, exposure;
    bool received_too_many;
    int64_t packet_count; /* of this phase */
    uint32_t exposure_count;
    int awaited_origin_count; /* whose accesses in the exposure have not all come */
    struct own_memory memory;
};

extern struct list checked_windows;

#define CHECKED_WINDOW_AT(at) CONTAINER_OF(at, struct checked_window, link)

struct checked_window *checked_window_create(struct window *window);
void checked_window_destroy(struct checked_window *checked);

/* What packets call the window. */
static inline uint64_t checked_window_id(const struct checked_window *checked)
{
    return checked->window->comm->first_id;
}

/* NULL if it has members in another job, or is gone. */
struct checked_window *checked_window_find(uint64_t id);

static inline struct checked_window *checked_window_of(const struct window *window)
{
    return checked_window_find(window->comm->first_id);
}

struct window_peer *checked_window_peer(struct checked_window *checked, int rank);

/* Of this rank's lock on that one, if it has any. */
uint16_t checked_window_lock_traits(struct checked_window *checked, int rank);

/* Whether this process may order accesses in ways that order.h does not count: by several threads,
 * or through shared memory. */
bool order_is_hidden(void);
void checked_window_share(struct checked_window *checked);

#endif
