/* A wrong call to a collective gives the standard error class, and the next call works.
 * ranks: 2 5
 * variant: PRETEND_SPACIOUS=1 */
#include "ways.h"

static int in[64], out[64];

static void bad_arguments(int count)
{
    int counts[8] = {0}, places[8] = {0};
    counts[size - 1] = -2;
    CHECK_CLASS(COLLECTIVE(Bcast, Ibcast, in, count, MPI_INT, size), MPI_ERR_ROOT);
    CHECK_CLASS(COLLECTIVE(Bcast, Ibcast, in, -1, MPI_INT, 0), MPI_ERR_COUNT);
    CHECK_CLASS(COLLECTIVE(Bcast, Ibcast, MPI_IN_PLACE, count, MPI_INT, 0), MPI_ERR_BUFFER);
    CHECK_CLASS(COLLECTIVE(Scan, Iscan, in, out, count, MPI_DATATYPE_NULL, MPI_SUM), MPI_ERR_TYPE);
    CHECK_CLASS(COLLECTIVE(Scan, Iscan, in, out, count, MPI_FLOAT, MPI_BAND), MPI_ERR_OP);
    CHECK_CLASS(COLLECTIVE(Allreduce, Iallreduce, in, NULL, count, MPI_INT, MPI_SUM),
                MPI_ERR_BUFFER);
    CHECK_ERROR_SAYS(COLLECTIVE(Allreduce, Iallreduce, in, in, count, MPI_INT, MPI_SUM),
                     "MPI_IN_PLACE");
    CHECK_CLASS(COLLECTIVE(Alltoall, Ialltoall, in, count, MPI_INT, in, count, MPI_INT),
                MPI_ERR_BUFFER);
    CHECK_ERROR_SAYS(
        COLLECTIVE(Allgatherv, Iallgatherv, in, 0, MPI_INT, out, counts, places, MPI_INT), "-2");
    CHECK_CLASS(COLLECTIVE(Allgatherv, Iallgatherv, in, 0, MPI_INT, out, NULL, places, MPI_INT),
                MPI_ERR_ARG);
    CHECK_CLASS(COLLECTIVE(Reduce_scatter, Ireduce_scatter, in, out, counts, MPI_INT, MPI_SUM),
                MPI_ERR_COUNT);
    CHECK_CLASS(
        COLLECTIVE(Neighbor_alltoall, Ineighbor_alltoall, in, count, MPI_INT, out, count, MPI_INT),
        MPI_ERR_TOPOLOGY);
    CHECK_CLASS(MPI_Ibarrier(comm, NULL), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Barrier(MPI_COMM_NULL), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Barrier(comm), MPI_SUCCESS);
}

static void bad_arguments_are_refused(void)
{
    in_every_way(bad_arguments, COUNTS(1));
}

static void unequal_sizes(int root_count)
{
    int count = rank == 0 ? root_count : 4;
    out[4] = UNTOUCHED;
    CHECK_CLASS(COLLECTIVE(Bcast, Ibcast, out, count, MPI_INT, 0),
                rank == 0 ? MPI_SUCCESS : MPI_ERR_TRUNCATE);
    CHECK_EQUAL(out[4], UNTOUCHED);
    CHECK_CLASS(COLLECTIVE(Reduce, Ireduce, in, out, count, MPI_INT, MPI_SUM, 0),
                rank == 0 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
    CHECK_CLASS(COLLECTIVE(Allreduce, Iallreduce, in, out, count, MPI_INT, MPI_SUM),
                MPI_ERR_TRUNCATE);
    CHECK_CLASS(COLLECTIVE(Gather, Igather, in, rank == 0 ? 1 : 4, MPI_INT, out, 1, MPI_INT, 0),
                rank == 0 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
    int one = 1;
    CHECK_CLASS(COLLECTIVE(Allreduce, Iallreduce, MPI_IN_PLACE, &one, 1, MPI_INT, MPI_SUM),
                MPI_SUCCESS);
    CHECK_EQUAL(one, size);
}

static void unequal_sizes_fail_where_data_is_wrong(void)
{
    in_every_way(unequal_sizes, COUNTS(2, 8));
}

/* A common slip, which other implementations accept. */
static void roomy_scatterv(int room)
{
    int counts[8] = {0, 1}, places[8] = {0};
    in[0] = 42;
    out[0] = UNTOUCHED;
    CHECK_CLASS(COLLECTIVE(Scatterv, Iscatterv, in, counts, places, MPI_INT, out, room, MPI_INT, 0),
                MPI_SUCCESS);
    CHECK_EQUAL(out[0], rank == 1 ? 42 : UNTOUCHED);
}

static void scatterv_may_leave_room(void)
{
    in_every_way(roomy_scatterv, COUNTS(10));
}

int main(int argc, char **argv)
{
    test_start(&argc, &argv);
    test_return_errors();
    RUN(bad_arguments_are_refused);
    RUN(unequal_sizes_fail_where_data_is_wrong);
    RUN(scatterv_may_leave_room);
    return test_finish();
}
