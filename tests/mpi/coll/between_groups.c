/* Collectives on an intercommunicator take their data from the other group.
 * ranks: 2 3 8
 * variant: WEIR_STRICT=1 */
#include "ways.h"

static MPI_Comm inter;
static int side, remote_size;

/* The root is the last rank of `root_side`. */
static int root_on(int root_side)
{
    if (side != root_side)
        return remote_size - 1;
    return rank == size - 1 ? MPI_ROOT : MPI_PROC_NULL;
}

static void check_remote_sums(const int *sums, int first, int count)
{
    for (int i = 0; i < count; i++) {
        int wanted = 0;
        for (int from = 0; from < remote_size; from++)
            wanted += value_of(from, !side, first + i);
        CHECK_EQUAL(sums[i], wanted);
    }
}

static void rooted_of(int count)
{
    for (int root_side = 0; root_side < 2; root_side++) {
        int root = root_on(root_side);
        int *own = ints_create(count), *all = ints_create(count * remote_size);
        int *back = ints_create(count);
        ints_fill(own, 1, count, rank, side);
        COLLECTIVE(Gather, Igather, own, count, MPI_INT, all, count, MPI_INT, root);
        for (int from = 0; root == MPI_ROOT && from < remote_size; from++)
            CHECK_INTS(ints_at(all, from, count), 1, count, from, !side);
        COLLECTIVE(Scatter, Iscatter, all, count, MPI_INT, back, count, MPI_INT, root);
        CHECK_INTS(back, 1, side == root_side ? 0 : count, rank, side);
        COLLECTIVE(Reduce, Ireduce, own, back, count, MPI_INT, MPI_SUM, root);
        check_remote_sums(back, 0, root == MPI_ROOT ? count : 0);
        COLLECTIVE(Bcast, Ibcast, own, count, MPI_INT, root);
        CHECK_INTS(own, 1, count, side == root_side ? rank : root, root_side);
        free(own);
        free(all);
        free(back);
    }
}

static void root_serves_the_other_group(void)
{
    in_every_way_on(inter, rooted_of, COUNTS(0, 3, 40000));
}

static void exchanges_of(int count)
{
    int *own = ints_create(count * remote_size), *all = ints_create(count * remote_size);
    for (int to = 0; to < remote_size; to++)
        ints_fill(ints_at(own, to, count), 1, count, rank + 100 * side, to);
    COLLECTIVE(Alltoall, Ialltoall, own, count, MPI_INT, all, count, MPI_INT);
    for (int from = 0; from < remote_size; from++)
        CHECK_INTS(ints_at(all, from, count), 1, count, from + 100 * !side, rank);
    COLLECTIVE(Allgather, Iallgather, own, count, MPI_INT, all, count, MPI_INT);
    for (int from = 0; from < remote_size; from++)
        CHECK_INTS(ints_at(all, from, count), 1, count, from + 100 * !side, 0);
    free(own);
    free(all);
}

static void everyone_hears_from_the_other_group(void)
{
    in_every_way_on(inter, exchanges_of, COUNTS(1, 5000));
}

static void reductions_of(int count)
{
    int share = count * remote_size, total = share * size;
    int *own = ints_create(total), *sums = ints_create(total);
    ints_fill(own, 1, total, rank, side);
    COLLECTIVE(Allreduce, Iallreduce, own, sums, total, MPI_INT, MPI_SUM);
    check_remote_sums(sums, 0, total);
    COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, own, sums, share, MPI_INT, MPI_SUM);
    check_remote_sums(sums, rank * share, share);
    free(own);
    free(sums);
}

static void each_group_gets_the_others_sum(void)
{
    in_every_way_on(inter, reductions_of, COUNTS(1, 18000));
}

int main(int argc, char **argv)
{
    test_start(&argc, &argv);
    MPI_Comm group;
    side = test_rank % 3 == 1;
    MPI_Comm_split(MPI_COMM_WORLD, side, 0, &group);
    MPI_Intercomm_create(group, 0, MPI_COMM_WORLD, !side, 0, &inter);
    MPI_Comm_remote_size(inter, &remote_size);
    RUN(root_serves_the_other_group);
    RUN(everyone_hears_from_the_other_group);
    RUN(each_group_gets_the_others_sum);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&group);
    return test_finish();
}
