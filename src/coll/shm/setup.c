#include "coll/shm/setup.h"

#include "coll/bcast.h"
#include "coll/reduce.h"
#include "coll/shm/area.h"
#include "os/memcheck.h"
#include "os/shared.h"

/* A communicator that gets no area uses messages, and asks again after this many collectives. */
enum { RETRY_INTERVAL = 4096 };

/* The first rank makes the memory and tells the others its name. NULL if this rank has none. */
static void *mapping_obtain(struct schedule *schedule, const struct subgroup *node_ranks,
                            struct shared_name *name)
{
    void *mapping = NULL;
    bool has_room = shm_area_reserve();
    if (node_ranks->rank == 0 && has_room &&
        shared_create("weir-board", shm_area_mapping_bytes(node_ranks->size), name, &mapping) !=
            OK) {
        *name = (struct shared_name){0};
        mapping = NULL;
    }
    subgroup_bcast(schedule, node_ranks, buffer_of_bytes(name, sizeof *name), 0);
    if (node_ranks->rank != 0 && has_room && name->bytes > 0 && shared_attach(name, &mapping) != OK)
        mapping = NULL;
    if (mapping)
        memcheck_untrack(mapping, name->bytes);
    return mapping;
}

NOINLINE void shm_set_up(struct schedule *schedule)
{
    struct coll_comm *comm = schedule->id.comm;
    struct subgroup *node_ranks = coll_comm_node_ranks(comm);
    comm->shm_due = SHM_NEVER;
    if (!node_ranks || node_ranks->size > SHM_AREA_SIZE_LIMIT)
        return;
    struct shared_name name = {0};
    void *mapping = mapping_obtain(schedule, node_ranks, &name);

    enum { LACKS_MAPPING = 1, IS_OVERSUBSCRIBED = 2 };
    int64_t flags = (mapping ? 0 : LACKS_MAPPING) |
                    (msg_is_oversubscribed(process_msg) ? IS_OVERSUBSCRIBED : 0);
    schedule->type = &datatype_predefined[TYPE_INT64_T];
    schedule->op = &op_predefined[OP_BOR];
    struct reduction any = {(char *)&flags, (char *)&flags, 1, schedule->type, schedule->op};
    subgroup_reduce(schedule, node_ranks, &any, RANK_ANY);
    if (mapping && node_ranks->rank == 0)
        shared_withdraw(&name);

    if (mapping && !(flags & LACKS_MAPPING)) {
        int *processes = memory_zeroed((size_t)node_ranks->size, sizeof *processes);
        for (int rank = 0; rank < node_ranks->size; rank++)
            processes[rank] = rank_map_process(comm->local_map, subgroup_member(node_ranks, rank));
        node_ranks->area = shm_area_create(node_ranks->size, node_ranks->rank, processes, mapping,
                                           flags & IS_OVERSUBSCRIBED);
        return;
    }
    if (mapping)
        shared_detach(mapping, name.bytes);
    shm_area_unreserve();
    comm->shm_due = comm->sequence + RETRY_INTERVAL;
}
