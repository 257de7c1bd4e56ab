#include "coll/plan.h"

#include "coll/alltoall.h"
#include "coll/barrier.h"
#include "coll/bcast.h"
#include "coll/gather.h"
#include "coll/reduce.h"
#include "coll/reduce_scatter.h"
#include "coll/scan.h"
#include "coll/shm/setup.h"
#include "os/settings.h"

static plan_function *const plans[COLLECTIVE_KIND_COUNT] = {
    [COLLECTIVE_BARRIER] = plan_barrier,
    [COLLECTIVE_BCAST] = plan_bcast,
    [COLLECTIVE_GATHER] = plan_gather,
    [COLLECTIVE_GATHERV] = plan_gather,
    [COLLECTIVE_SCATTER] = plan_scatter,
    [COLLECTIVE_SCATTERV] = plan_scatter,
    [COLLECTIVE_ALLGATHER] = plan_allgather,
    [COLLECTIVE_ALLGATHERV] = plan_allgather,
    [COLLECTIVE_ALLTOALL] = plan_alltoall,
    [COLLECTIVE_ALLTOALLV] = plan_alltoall,
    [COLLECTIVE_ALLTOALLW] = plan_alltoall,
    [COLLECTIVE_REDUCE] = plan_reduce,
    [COLLECTIVE_ALLREDUCE] = plan_allreduce,
    [COLLECTIVE_REDUCE_SCATTER] = plan_reduce_scatter,
    [COLLECTIVE_REDUCE_SCATTER_BLOCK] = plan_reduce_scatter,
    [COLLECTIVE_SCAN] = plan_scan,
    [COLLECTIVE_EXSCAN] = plan_scan,
    [COLLECTIVE_NEIGHBOR_ALLGATHER] = plan_neighbours,
    [COLLECTIVE_NEIGHBOR_ALLGATHERV] = plan_neighbours,
    [COLLECTIVE_NEIGHBOR_ALLTOALL] = plan_neighbours,
    [COLLECTIVE_NEIGHBOR_ALLTOALLV] = plan_neighbours,
    [COLLECTIVE_NEIGHBOR_ALLTOALLW] = plan_neighbours,
};

/* Operations in the background overlap, so each needs a tag of its own, and the subject gets the
 * bits that are left. Persistent ones may be started in any order, long after they were made. */
static int tag_for(const struct collective_id *id, int root, enum schedule_form form,
                   uint64_t number)
{
    enum { NONBLOCKING_SUBJECTS = 1 << 19, PERSISTENT_SUBJECTS = 509 };
    enum { NONBLOCKING_BASE = 1 << BLOCKING_TAG_BITS, PERSISTENT_BASE = 3 << 29 };
    uint32_t subject = collective_id_subject(id, root, coll_comm_is_inter(id->comm));
    if (form == SCHEDULE_BLOCKING)
        return (int)collective_id_blocking_tag(id, subject);
    if (form == SCHEDULE_NONBLOCKING)
        return NONBLOCKING_BASE + (int)(number % NONBLOCKING_TAG_COUNT * NONBLOCKING_SUBJECTS +
                                        subject % NONBLOCKING_SUBJECTS);
    assert(number < PERSISTENT_TAG_COUNT);
    return PERSISTENT_BASE + (int)(number * PERSISTENT_SUBJECTS + subject % PERSISTENT_SUBJECTS);
}

/* Setting up a shared area makes the ranks of a host wait for each other. Doing so only where they
 * would anyway means that no program behaves differently at that one call. */
static bool shm_is_due(const struct schedule *schedule, const struct collective *collective)
{
    const struct coll_comm *comm = schedule->id.comm;
    if (schedule->is_recorded || coll_comm_is_inter(comm) || comm->shm_due == SHM_NEVER)
        return false;
    if (collective->kind == COLLECTIVE_BARRIER)
        return comm->sequence >= comm->shm_due;
    if (collective->kind != COLLECTIVE_ALLREDUCE)
        return false;
    size_t bytes = collective->reduction->count * collective->reduction->type->size;
    return bytes > 0 && comm->sequence >= comm->shm_due;
}

void plan_collective(struct schedule *schedule, const struct collective *collective,
                     enum schedule_form form, uint64_t number)
{
    const struct collective_id *id = &schedule->id;
    if (UNLIKELY(settings.strict) && collective->kind != COLLECTIVE_BARRIER) {
        /* With only what the rest of the root's group knows between two groups. */
        struct collective_id bare = {id->comm, id->sequence, id->kind, UNDEFINED, 0, 0};
        schedule->tag = tag_for(&bare, UNDEFINED, form, number);
        plan_barrier(schedule, collective);
    }
    int root = collective->root == RANK_ROOT ? id->comm->local.rank : collective->root;
    schedule->tag = tag_for(id, root, form, number);
    if (UNLIKELY(shm_is_due(schedule, collective)))
        shm_set_up(schedule);
    if (collective->reduction) {
        schedule->op = collective->reduction->op;
        schedule->type = collective->reduction->type;
        schedule->is_relayed = true;
        if (collective->reduction->count == 0 || schedule->type->size == 0)
            return;
    }
    if (collective->root == RANK_NONE)
        return;
    if (collective->kind == COLLECTIVE_SCATTER)
        plan_scatter(schedule, collective);
    else if (collective->kind == COLLECTIVE_GATHER)
        plan_gather(schedule, collective);
    else
        plans[collective->kind](schedule, collective);
}

/* Where every block has one size, a rank can tell from its own that nobody has any data. */
static bool moves_nothing(const struct collective *collective)
{
    const struct blocks *side = collective->incoming ? collective->incoming : collective->outgoing;
    switch (collective->kind) {
    case COLLECTIVE_BCAST:
    case COLLECTIVE_GATHER:
    case COLLECTIVE_SCATTER:
    case COLLECTIVE_ALLGATHER:
    case COLLECTIVE_ALLTOALL:
        return side && side->first.bytes == 0 &&
               (!collective->outgoing || collective->outgoing->first.bytes == 0);
    default:
        return collective->reduction && collective->reduction->count == 0;
    }
}

static ALWAYS_INLINE enum error run(struct coll_comm *comm, const struct collective *collective)
{
    struct collective_id id =
        collective_id_take(comm, collective->kind, collective->root, collective->reduction);
    coll_comm_progress_if_due(comm);
    if (UNLIKELY(moves_nothing(collective)) && !settings.strict)
        return OK;
    struct schedule schedule;
    schedule_begin(&schedule, &id, false);
    plan_collective(&schedule, collective, SCHEDULE_BLOCKING, 0);
    schedule_end(&schedule);
    return schedule_result(&schedule);
}

/* A rank that only sends runs ahead of the others, at a pace that is set by its own instructions.
 * With the kind known, the compiler leaves out most of them. */
static HOT NOINLINE enum error run_gather(struct coll_comm *comm, const struct collective *given)
{
    return run(comm, &(const struct collective){COLLECTIVE_GATHER, given->root, given->outgoing,
                                                given->incoming, NULL});
}

static HOT NOINLINE enum error run_scatter(struct coll_comm *comm, const struct collective *given)
{
    return run(comm, &(const struct collective){COLLECTIVE_SCATTER, given->root, given->outgoing,
                                                given->incoming, NULL});
}

static NOINLINE enum error run_any(struct coll_comm *comm, const struct collective *collective)
{
    return run(comm, collective);
}

enum error collective_run(struct coll_comm *comm, const struct collective *collective)
{
    return (collective->kind == COLLECTIVE_SCATTER  ? run_scatter
            : collective->kind == COLLECTIVE_GATHER ? run_gather
                                                    : run_any)(comm, collective);
}
