/* Collectives on which the ranks disagree, and some on which they only seem to. */
#include "scenario.h"

static int ints[64], results[64];
static float floats[64];
static const int places[] = {0, 4, 8, 12}, ones[] = {1, 1, 1, 1};

SCENARIO(order, 3, "error collective-order")
{
    if (rank == 2)
        MPI_Barrier(WORLD); /* here */
    else
        MPI_Bcast(ints, 1, MPI_INT, 0, WORLD); /* here */
}

SCENARIO(blocking_against_nonblocking, 2, "error collective-order")
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0)
        MPI_Ibarrier(WORLD, &request); /* here */
    else
        MPI_Barrier(WORLD); /* here */
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

SCENARIO(left_out, 2, "error collective-order", "/MPI_Finalize/")
{
    if (rank == 1)
        MPI_Reduce(ints, results, 1, MPI_INT, MPI_SUM, 0, WORLD); /* here */
}

SCENARIO(constructors_out_of_order, 2, "error collective-order")
{
    MPI_Comm comm;
    if (rank == 0)
        MPI_Comm_dup(WORLD, &comm); /* here */
    else
        MPI_Comm_split(WORLD, 0, 0, &comm); /* here */
}

SCENARIO(root_deep_in_the_tree, 11, "error collective-root", "/rank 10, .* rank 10 for the root/")
{
    MPI_Bcast(ints, 1, MPI_INT, rank == 10 ? 10 : 0, WORLD); /* here */
}

SCENARIO(operation, 2, "error collective-op", "/MPI_MAX/", "/MPI_SUM/")
{
    MPI_Request request;
    MPI_Op op = rank == 0 ? MPI_SUM : MPI_MAX;
    MPI_Allreduce_init(ints, results, 1, MPI_INT, op, WORLD, MPI_INFO_NULL, &request); /* here */
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
}

SCENARIO(count, 2, "error collective-size", "/1 MPI_INT/", "/2 MPI_INT/", "status 1", "status 87")
{
    MPI_Reduce(ints, results, 1 + rank, MPI_INT, MPI_SUM, 0, WORLD); /* here */
}

SCENARIO(own_sides, 1, "error type-mismatch")
{
    MPI_Gather(ints, 1, MPI_INT, floats, 1, MPI_FLOAT, 0, WORLD); /* here */
}

SCENARIO(one_block, 4, "error type-mismatch", "/rank 3, /")
{
    MPI_Datatype type = rank == 3 ? MPI_FLOAT : MPI_INT;
    void *own = rank == 3 ? (void *)floats : ints;
    MPI_Gatherv(own, 1, type, results, ones, places, MPI_INT, 1, WORLD); /* here */
}

SCENARIO(partly_in_place, 2, "error collective-argument", "/MPI_IN_PLACE/")
{
    MPI_Allreduce(rank ? MPI_IN_PLACE : ints, results, 1, MPI_INT, MPI_SUM, WORLD); /* here */
}

SCENARIO(grid, 2, "error collective-argument", "/periods/")
{
    MPI_Comm comm;
    MPI_Cart_create(WORLD, 1, &size, &rank, 0, &comm); /* here */
    MPI_Comm_free(&comm);
}

SCENARIO(edge_with_one_end, 2, "error collective-argument", "/edges/")
{
    MPI_Comm comm;
    MPI_Dist_graph_create_adjacent(WORLD, 0, ones, ones, 1 - rank, ones, ones, MPI_INFO_NULL, 0,
                                   &comm);
    MPI_Comm_free(&comm);
}

SCENARIO(neighbours, 2, "error type-mismatch")
{
    MPI_Comm ring;
    MPI_Cart_create(WORLD, 1, &size, ones, 0, &ring);
    char sent[8] = "", got[8];
    MPI_Aint at[] = {0, 4};
    MPI_Datatype types[] = {MPI_INT, MPI_FLOAT}, crossed[] = {MPI_FLOAT, MPI_INT};
    MPI_Neighbor_alltoallw(sent, ones, at, types, got, ones, at, crossed, ring);
    MPI_Neighbor_alltoallw(sent, ones, at, types, got, ones, at, types, ring); /* here */
    MPI_Comm_free(&ring);
}

SCENARIO(between_groups, 3, "error type-mismatch")
{
    MPI_Comm half, both;
    MPI_Comm_split(WORLD, rank == 0, 0, &half);
    MPI_Intercomm_create(half, 0, WORLD, rank == 0, 0, &both);
    MPI_Bcast(ints, 1, MPI_INT, rank == 0 ? 1 : rank == 2 ? MPI_ROOT : MPI_PROC_NULL, both);
    MPI_Allgather(ints, 1 + (rank == 0), MPI_INT, results, 2 - (rank == 0), MPI_INT, both);
    MPI_Alltoall(ints, 1, MPI_INT, floats, 1, MPI_FLOAT, both); /* here */
    MPI_Comm_free(&half);
    MPI_Comm_free(&both);
}

SCENARIO(crossed_communicators, 2, "error hidden-deadlock")
{
    MPI_Comm copy;
    MPI_Comm_dup(WORLD, &copy);
    if (rank == 0) {
        MPI_Bcast(ints, 1, MPI_INT, 0, WORLD); /* here */
        MPI_Bcast(ints, 1, MPI_INT, 0, copy);
    } else {
        MPI_Bcast(ints, 1, MPI_INT, 0, copy); /* here */
        MPI_Bcast(ints, 1, MPI_INT, 0, WORLD);
    }
    MPI_Comm_free(&copy);
}

SCENARIO(send_across_a_barrier, 2, "error hidden-deadlock", "/MPI_Barrier/")
{
    if (rank == 0)
        MPI_Send(ints, 1, MPI_INT, 1, 0, WORLD); /* here */
    MPI_Barrier(WORLD);                          /* here */
    if (rank == 1)
        MPI_Recv(ints, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

SCENARIO(sum_of_characters, 2, "note unportable-op")
{
    char one = 1, sum;
    MPI_Allreduce(&one, &sum, 1, MPI_CHAR, MPI_SUM, WORLD); /* here */
}

SCENARIO(many_at_once, 11, "clean")
{
    for (int turn = 0; turn < 50; turn++) {
        MPI_Request requests[3];
        int value = rank == turn % size ? turn : -1, sum = rank;
        MPI_Ibcast(&value, 1, MPI_INT, turn % size, WORLD, &requests[0]);
        MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, WORLD, &requests[1]);
        MPI_Iallgather(&rank, 1, MPI_INT, results, 1, MPI_INT, WORLD, &requests[2]);
        for (int i = 2; i >= 0; i--)
            MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        EXPECT(value == turn && sum == 55 && results[10] == 10);
    }
}

static void create_with(int count, const int *members)
{
    MPI_Group all, group;
    MPI_Comm comm;
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, count, members, &group);
    MPI_Comm_create(WORLD, group, &comm);
    if (comm != MPI_COMM_NULL)
        MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Group_free(&all);
}

SCENARIO(groups_that_overlap, 3, "error collective-argument", "/members/")
{
    create_with(2, (int[]){2, 0});
    create_with(rank == 1 ? 1 : 2, rank == 1 ? ones : (int[]){2, 0});
    create_with(2, (int[]){rank, (rank + 1) % size}); /* here */
}
