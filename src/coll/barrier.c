#include "coll/barrier.h"

#include "coll/bcast.h"
#include "coll/shm/collectives.h"

/* By dissemination: after the round at `distance`, a rank has heard of twice as many before it. */
static void subgroup_barrier(struct schedule *schedule, const struct subgroup *subgroup)
{
    struct shm_area *area = schedule_shm_area(schedule, subgroup);
    if (area) {
        shm_barrier(area, &schedule->id);
        return;
    }
    struct buffer nothing = buffer_of_bytes(NULL, 0);
    for (int distance = 1; distance < subgroup->size; distance *= 2) {
        schedule_send(schedule, subgroup, ring_step(subgroup->rank, distance, subgroup->size),
                      nothing);
        schedule_receive_now(schedule, subgroup,
                             ring_step(subgroup->rank, -distance, subgroup->size), nothing);
    }
}

NOINLINE void plan_barrier(struct schedule *schedule, const struct collective *collective)
{
    (void)collective;
    struct coll_comm *comm = schedule->id.comm;
    const struct host_layout *hosts = coll_comm_hosts(comm);
    struct buffer nothing = buffer_of_bytes(NULL, 0);
    if (hosts) {
        subgroup_barrier(schedule, &hosts->node_ranks);
        if (hosts->node_ranks.rank == 0)
            subgroup_barrier(schedule, &hosts->leaders);
        subgroup_bcast(schedule, &hosts->node_ranks, nothing, 0);
    } else {
        subgroup_barrier(schedule, &comm->local);
    }
    if (coll_comm_is_inter(comm)) {
        if (comm->local.rank == 0)
            schedule_exchange(schedule, &comm->remote, 0, nothing, nothing);
        group_bcast(schedule, nothing, 0);
    }
}
