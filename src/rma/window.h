/* Windows: what a rank knows of each member's memory.
 *
 * An origin reaches a target in the first of these ways that it can:
 *   - loads and stores, if the target's memory is mapped here (direct.h);
 *   - its inbox, for short puts between fences (inbox.h);
 *   - cross-memory copy, for contiguous puts and gets within a host (access.c);
 *   - the fabric's RMA, for those between hosts (origin.h);
 *   - active messages (active_message.h), which origin.c sends and target.c carries out.
 * Locks are taken directly within a host, and by message between hosts (passive.c). */
#ifndef RMA_WINDOW_H
#define RMA_WINDOW_H

#include "base/map.h"
#include "comm/comm.h"
#include "rma/attached.h"
#include "rma/backoff.h"
#include "rma/locks.h"

enum window_flavor { WINDOW_CREATED, WINDOW_ALLOCATED, WINDOW_SHARED, WINDOW_DYNAMIC };

/* The access epoch that this rank is in. Until its first operation, a fence's epoch gives way to
 * any other, because a program need not say that its last fence was the last. */
enum epoch { EPOCH_NONE, EPOCH_START, EPOCH_LOCK, EPOCH_LOCK_ALL, EPOCH_FENCE };

/* Tags on the window's own context. Replies take those from the last one up, in turn. */
enum {
    WINDOW_TAG_SEGMENT,
    WINDOW_TAG_POST,
    WINDOW_TAG_COMPLETE,
    WINDOW_TAG_LOCK,
    WINDOW_TAG_FIRST_REPLY
};
enum { WINDOW_REPLY_TAG_COUNT = 1 << 29 };

/* How far this rank has got with a target's lock. */
enum lock_hold { HOLD_NONE, HOLD_ASKING, HOLD_TAKEN, HOLD_ASSUMED };

/* This rank's records in one bank of a target's inbox. Only inbox.c uses it. */
struct inbox_chain {
    uint64_t fence_count; /* of the epoch that it belongs to */
    uint32_t first;       /* 1 more than the oldest's place, or 0 */
    uint32_t last, used_bytes;
};

/* One member of a window, as this rank sees it. */
struct target {
    char *direct;               /* its memory, if operations use loads and stores */
    struct target_locks *locks; /* if this rank may use them */
    int64_t bytes, unit;
    bool is_open; /* to operations, by MPI_Win_start() or MPI_Win_lock() */
    uint8_t hold, mode;
    int rank;

    char *mapped;     /* its memory, if the program may load and store there */
    uint64_t address; /* of its memory, in its own process */
    int32_t pid;      /* 0 unless cross-memory copy may reach it */
    uint32_t index;   /* of the window, in its own process */

    struct remote_key key; /* to its memory, from another host */

    struct inbox *inbox; /* if it has one */
    struct inbox_chain chain;

    struct backoff backoff; /* from its lock */

    /* What this rank has asked of it by message. */
    struct list unconfirmed; /* in the window's list, if it was sent a message with no reply */
    struct list replies;     /* awaited from it, oldest first */
    uint64_t bulk_serial;    /* of the reply to the latest bulk transfer */

    /* What it has asked of this rank by message. */
    uint8_t granted_mode;
    bool is_queued;   /* for the lock */
    bool was_refused; /* since its last flush */
};

struct window_mapping {
    void *memory;
    size_t bytes;
};

struct window {
    struct error_scope scope; /* has the index */
    struct target *targets;
    int rank, size;
    enum epoch epoch;
    bool has_operated; /* since the last fence */
    unsigned polls;    /* counts calls that a program might spin on */
    unsigned burst;    /* small puts and gets to unmapped memory since the last completion */
    bool is_served;    /* some member may send active messages */
    struct comm *comm; /* private */

    /* This rank's own part, as its attributes show it. */
    void *base;
    ptrdiff_t bytes;
    int unit;
    enum window_flavor flavor;
    struct attached attached;
    struct open_memory open_memory; /* to other hosts */

    struct attribute *attributes;
    struct info *hints;
    char *name; /* NULL until it has one */
    uint32_t session;

    int node_size, *node_ranks;    /* the ranks on this host, this one included */
    struct window_mapping segment; /* which they share */
    int attachment_count;
    struct attachment **attachments; /* of their heaps */

    /* Epochs. */
    uint64_t fence_count;
    uint32_t drained_bytes[2]; /* from each bank of the inbox, the last time */
    int lock_count;
    bool is_nocheck; /* MPI_Win_lock_all() had MPI_MODE_NOCHECK */
    int started_count, *started;
    bool is_exposed;
    int completion_count;
    struct request **completions; /* of the origins that this rank is exposed to */

    /* As an origin of active messages. */
    struct list unconfirmed, replies;
    uint64_t reply_serial;
    int refuser; /* a rank that refused an active message, until that is reported; else UNDEFINED */

    /* As their target. */
    struct list lock_queue;
    struct hook lock_hook; /* added while the queue is not empty */
    uint64_t watched_lock; /* the lock word as that hook last saw it */
    int64_t announce_ns;   /* when to tell the queue of its holder, if it has not changed */

    /* Only spin.c uses these. */
    struct map seen;
    bool was_sampled;
};

struct window_arguments {
    enum window_flavor flavor;
    void *base; /* of a created window */
    ptrdiff_t bytes, unit;
    const struct info *hints;
};

extern struct table window_table;

/* NULL if there is none. */
static inline struct window *window_at(uint32_t index)
{
    return table_get(&window_table, index);
}

static inline struct target *window_self(const struct window *window)
{
    return &window->targets[window->rank];
}

static inline int window_process(const struct window *window, int rank)
{
    return rank_map_process(window->comm->local, rank);
}

static inline struct envelope window_envelope(const struct window *window, int rank, int tag)
{
    return (struct envelope){window->comm->context, rank, tag};
}

/* The name is copied, and hang reports show it. */
void window_set_name(struct window *window, const char *name);

struct info *window_default_hints(void);

/* Takes the hints that a program may change, and ignores the rest. */
void window_set_hints(struct window *window, const struct info *hints);

static inline void window_wake_host(const struct window *window)
{
    for (int i = 0; i < window->node_size; i++)
        msg_wake(process_msg, window_process(window, window->node_ranks[i]));
}

/* Releases the lock on `target`, whose locks this rank may use, for the rank `holder`. */
static inline void window_release(const struct window *window, const struct target *target,
                                  enum lock_mode mode, int holder)
{
    if (UNLIKELY(target_unlock(target->locks, mode, holder)))
        window_wake_host(window);
}

#endif
