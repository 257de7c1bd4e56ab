#include "coll/id.h"

static const char *const kind_names[COLLECTIVE_KIND_COUNT] = {
    [COLLECTIVE_BARRIER] = "MPI_Barrier",
    [COLLECTIVE_BCAST] = "MPI_Bcast",
    [COLLECTIVE_GATHER] = "MPI_Gather",
    [COLLECTIVE_GATHERV] = "MPI_Gatherv",
    [COLLECTIVE_SCATTER] = "MPI_Scatter",
    [COLLECTIVE_SCATTERV] = "MPI_Scatterv",
    [COLLECTIVE_ALLGATHER] = "MPI_Allgather",
    [COLLECTIVE_ALLGATHERV] = "MPI_Allgatherv",
    [COLLECTIVE_ALLTOALL] = "MPI_Alltoall",
    [COLLECTIVE_ALLTOALLV] = "MPI_Alltoallv",
    [COLLECTIVE_ALLTOALLW] = "MPI_Alltoallw",
    [COLLECTIVE_REDUCE] = "MPI_Reduce",
    [COLLECTIVE_ALLREDUCE] = "MPI_Allreduce",
    [COLLECTIVE_REDUCE_SCATTER] = "MPI_Reduce_scatter",
    [COLLECTIVE_REDUCE_SCATTER_BLOCK] = "MPI_Reduce_scatter_block",
    [COLLECTIVE_SCAN] = "MPI_Scan",
    [COLLECTIVE_EXSCAN] = "MPI_Exscan",
    [COLLECTIVE_NEIGHBOR_ALLGATHER] = "MPI_Neighbor_allgather",
    [COLLECTIVE_NEIGHBOR_ALLGATHERV] = "MPI_Neighbor_allgatherv",
    [COLLECTIVE_NEIGHBOR_ALLTOALL] = "MPI_Neighbor_alltoall",
    [COLLECTIVE_NEIGHBOR_ALLTOALLV] = "MPI_Neighbor_alltoallv",
    [COLLECTIVE_NEIGHBOR_ALLTOALLW] = "MPI_Neighbor_alltoallw",
};

void collective_id_describe(const struct collective_id *id, struct wait_for *wait_for)
{
    const struct coll_comm *comm = id->comm;

    /* Between two groups, ranks that agree still give different values for the root. */
    int root = coll_comm_is_inter(comm) ? UNDEFINED : id->root;
    wait_for_set_collective(wait_for, context_id(coll_comm_peers(comm)->context), id->sequence,
                            kind_names[id->kind], root, collective_id_arithmetic(id));
    const char *op = op_predefined[id->op].name, *element = basics[id->element].name;
    if (id->op && id->root >= 0)
        wait_for_set_arguments(wait_for, "%s, %s, root %d", element, op, id->root);
    else if (id->op)
        wait_for_set_arguments(wait_for, "%s, %s", element, op);
    else if (id->root >= 0)
        wait_for_set_arguments(wait_for, "root %d", id->root);
}
