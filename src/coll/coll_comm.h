/* The collective side of a communicator, which is all that coll/ knows of one: its contexts, its
 * subgroups, how it lies on hosts, and the count of its collectives. */
#ifndef COLL_COLL_COMM_H
#define COLL_COLL_COMM_H

#include "coll/collective.h"
#include "msg/msg.h"

struct error_scope;
struct shm_area;

/* How many consecutive context ids it uses. */
enum { COLL_CONTEXT_IDS = 2 };

#define SHM_NEVER UINT64_MAX

/* For one collective, a subgroup's `rank` may be played by another `member` than usual. */
struct subgroup_substitute {
    bool is_set;
    int rank, member;
};

/* Some of a communicator's ranks, numbered from zero, among which an algorithm runs. */
struct subgroup {
    struct context *context;
    int size, rank;
    const int *members;    /* their ranks in the context; NULL if the numbers are the same */
    struct shm_area *area; /* their shared memory, once they have some */
    struct subgroup_substitute substitute;
};

/* How the local group lies on hosts. A rank's position is its place in `ranks`. */
struct host_layout {
    struct subgroup node_ranks; /* the ranks of this host */
    struct subgroup leaders;    /* the lowest rank of each host; `rank` is this host's number */
    int *ranks;                 /* host by host, each in rising order */
    int *positions;             /* of each rank */
    int *host_of;               /* of each rank */
    int *firsts;                /* the position where each host begins, and one past the last */
    int *leader_ranks;
    bool in_rank_order; /* every position is its rank */
};

static inline int host_size_of(const struct host_layout *hosts, int host)
{
    return hosts->firsts[host + 1] - hosts->firsts[host];
}

struct coll_comm {
    struct subgroup local;
    uint64_t sequence;      /* collectives called so far, in any form */
    struct subgroup remote; /* of size zero within one group; `rank` is the local one */
    struct rank_map *local_map, *remote_map; /* held; the second is NULL within one group */
    struct host_layout *hosts;
    bool hosts_are_known;
    uint64_t shm_due;                    /* the sequence from which to try for a shared area */
    const struct neighbours *neighbours; /* NULL, or set by comm/ and good until the close */

    /* See coll/nonblocking.c. */
    uint64_t nonblocking_count, persistent_count;
    struct list running, queued;
    struct coll_comm *successor; /* held; takes new persistent ones once this has no tags */

    struct coll_comm *owner;      /* itself, or the communicator whose local group it is */
    struct coll_comm *local_comm; /* see coll_comm_local() */
    size_t references;            /* counted in the owner */
};

/* Local. This process is `rank` of `local`. `remote` is NULL, or the other group of an
 * intercommunicator, which gives the same id. The maps are held. */
struct coll_comm *coll_comm_create(uint64_t first_context_id, struct rank_map *local, int rank,
                                   struct rank_map *remote);

/* Local. Pending operations and persistent requests hold it, and so keep it alive. */
void coll_comm_close(struct coll_comm *comm);
void coll_comm_hold(struct coll_comm *comm);
void coll_comm_release(struct coll_comm *comm);

/* Whether a request for one of its collectives still exists. */
bool coll_comm_has_requests(const struct coll_comm *comm);

/* As context_set_name() and context_set_scope(). */
void coll_comm_set_name(struct coll_comm *comm, const char *name);
void coll_comm_set_scope(struct coll_comm *comm, struct error_scope *scope);

/* An intercommunicator's local group, as an intracommunicator that lives as long as it does.
 * Any other communicator is its own local group. */
struct coll_comm *coll_comm_local(struct coll_comm *comm);

/* NULL if hosts make no difference: there is only one, or each has only one rank. */
struct host_layout *coll_comm_hosts(struct coll_comm *comm);

/* The members of the local group that could share memory with this rank, itself included;
 * NULL if there is no other. */
struct subgroup *coll_comm_node_ranks(struct coll_comm *comm);

/* For every blocking collective, since one in shared memory may never have to wait. */
static inline void coll_comm_progress_if_due(const struct coll_comm *comm)
{
    if (msg_progress_is_due(process_msg))
        msg_progress_in_collective(comm->local.context);
}

static inline bool coll_comm_is_inter(const struct coll_comm *comm)
{
    return comm->remote.size > 0;
}

/* Those whom the ranks in a call refer to. */
static inline const struct subgroup *coll_comm_peers(const struct coll_comm *comm)
{
    return coll_comm_is_inter(comm) ? &comm->remote : &comm->local;
}

/* The leaders, with `root` in place of its own host's. Gives which node rank is among them. */
static inline struct subgroup hosts_leaders_for(const struct host_layout *hosts, int root,
                                                int *node_root)
{
    int host = hosts->host_of[root];
    struct subgroup leaders = hosts->leaders;
    leaders.substitute = (struct subgroup_substitute){.is_set = true, .rank = host, .member = root};
    *node_root = host == leaders.rank ? hosts->positions[root] - hosts->firsts[host] : 0;
    return leaders;
}

static inline int subgroup_member(const struct subgroup *subgroup, int rank)
{
    if (!subgroup->members)
        return rank;
    bool is_substituted = subgroup->substitute.is_set && subgroup->substitute.rank == rank;
    return is_substituted ? subgroup->substitute.member : subgroup->members[rank];
}

/* `distance` places round a ring of `size`; it lies between -size and size. */
static inline int ring_step(int rank, int distance, int size)
{
    int64_t place = (int64_t)rank + distance;
    return (int)(place < 0 ? place + size : place >= size ? place - size : place);
}

#endif
