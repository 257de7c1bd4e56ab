/* Communicators: one context for the program's messages and a coll_comm for collectives, over a
 * group, or over the two groups of an intercommunicator. construct.h makes new ones. */
#ifndef COMM_COMM_H
#define COMM_COMM_H

#include "comm/errhandler.h"
#include "msg/msg.h"

struct attribute;
struct info;
struct coll_comm;
struct topology;

/* Room for state that a higher layer keeps on an object, such as an attached buffer. If `destroy`
 * is set, it runs when the program frees the object or ends MPI, and it may wait. */
struct extension {
    void *state;
    void (*destroy)(void *state);
};

/* What each id in a communicator's block of context ids is for. Those from COMM_CONTEXT_SPARE up
 * belong to whoever owns the communicator: a window or file, or partitioned communication. */
enum { COMM_CONTEXT_USER, COMM_CONTEXT_COLL, COMM_CONTEXT_BOOTSTRAP = 3, COMM_CONTEXT_SPARE };

/* How many a process may have at once, windows and files included. A program that gets this far is
 * leaking them, and is better told than left to use up the host's memory. */
enum { COMM_LIMIT = 1 << 17 };

struct comm {
    struct error_scope scope; /* has the index */
    struct context *context;
    int rank, size; /* in the local group */
    int peer_count; /* the size of `peers` */
    bool is_inter;
    struct rank_map *local; /* held */
    struct rank_map *peers; /* held; what ranks in calls refer to: the remote group, or `local` */
    struct coll_comm *coll;
    uint64_t first_id;         /* of its CONTEXT_ID_BLOCK context ids; the same in all members */
    uint32_t session;          /* the index of the MPI session that it came from, if any */
    struct topology *topology; /* NULL, or held */
    struct attribute *attributes;
    struct info *hints;           /* NULL until one is set */
    char *name;                   /* NULL until it has one */
    struct extension send_buffer; /* MPI_Comm_attach_buffer() */
    struct extension partitioned; /* for partitioned communication */
    struct extension agreement;   /* for --check */
    struct list unopened;         /* links it to the others that wait for comm_open() */
    struct list in_deferred_frees;
    bool is_deferred;  /* it has been kept for its requests, after the last other use */
    size_t references; /* its owner's, and those of calls that are using it */
    bool freed;        /* by its owner */
};

extern struct table comm_table;

/* NULL if there is none. */
static inline struct comm *comm_at(uint32_t index)
{
    return table_get(&comm_table, index);
}

/* Also finds one that has been created but not yet opened. */
struct comm *comm_at_any_stage(uint32_t index);

/* Whether this process has as many as it may. */
bool comm_limit_is_reached(void);

/* Making one is local, and has two steps: the members agree on the ids in between.
 * `remote` is NULL, or the other group of an intercommunicator; the maps are held. The index is
 * INDEX_NULL for a private one, and otherwise from comm_reserve_index(). */
uint32_t comm_reserve_index(void);
struct comm *comm_create(uint32_t index, struct rank_map *local, int rank, struct rank_map *remote);
void comm_open(struct comm *comm, uint64_t first_id);

/* The name is copied, and hang reports show it. */
void comm_set_name(struct comm *comm, const char *name);

/* Keeps the hints that Weir knows. comm_hints() gives a new info with all of them. */
void comm_set_hints(struct comm *comm, const struct info *hints);
struct info *comm_hints(const struct comm *comm);

/* Runs `destroy`, once. */
void extension_destroy(struct extension *extension);

/* Waits until its sends, buffered and freed ones too, have left the program's memory. */
void comm_flush(struct comm *comm);

/* The same for the communicators of a session, or of none, that have been freed. */
void comms_flush_freed(uint32_t session);

/* Forgets all that are left, when their engine is about to stop. */
void comms_abandon(void);

/* Local. Pending operations carry on. Its attributes must be gone. It lasts, with its index, until
 * every hold has been released and its requests are gone. */
void comm_free(struct comm *comm);

/* Collective, once every member's sends are flushed. Frees it, and lets go of the members in other
 * jobs, unless it still has requests. */
void comm_disconnect(struct comm *comm);

struct comm *comm_hold(struct comm *comm);
void comm_release(struct comm *comm);

#endif
