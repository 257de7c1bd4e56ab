/* Collectives that move data put every block in its place, whichever algorithm carries it.
 * Every third rank has gaps in its buffers, since ranks need only agree on the type signature.
 * ranks: 1 2 3 18 6
 * variant: PRETEND_SPACIOUS=1
 * variant: WEIR_STRICT=1 */
#include "ways.h"

static MPI_Datatype type;
static int step;

static void bcast_of(int count)
{
    for (int root = size - 1; root >= 0; root -= size / 2 + 1) {
        int *data = ints_create(count * step);
        if (rank == root)
            ints_fill(data, step, count, root, 0);
        COLLECTIVE(Bcast, Ibcast, data, count, type, root);
        CHECK_INTS(data, step, count, root, 0);
        free(data);
    }
}

static void bcast_reaches_everyone(void)
{
    in_every_way(bcast_of, COUNTS(0, 1, 28, 29, 3000, if_few_ranks(300001)));
}

static void gather_and_scatter_of(int count)
{
    for (int root = 0; root < size; root += size / 2 + 1) {
        int *own = ints_create(count), *all = ints_create(count * step * size);
        bool in_place = rank == root && count % 2 == 0;
        if (in_place)
            ints_fill(ints_at(all, rank, count * step), step, count, rank, root);
        ints_fill(own, 1, count, rank, root);
        COLLECTIVE(Gather, Igather, in_place ? MPI_IN_PLACE : own, count, MPI_INT, all, count, type,
                   root);
        for (int from = 0; rank == root && from < size; from++)
            CHECK_INTS(ints_at(all, from, count * step), step, count, from, root);

        int *back = ints_create(count);
        COLLECTIVE_C(Scatter, Iscatter, all, count, type, in_place ? MPI_IN_PLACE : back, count,
                     MPI_INT, root);
        CHECK_INTS(back, 1, in_place ? 0 : count, rank, root);
        free(own);
        free(all);
        free(back);
    }
}

static void scatter_undoes_gather(void)
{
    in_every_way(gather_and_scatter_of, COUNTS(0, 1, 512, 513, if_few_ranks(30000)));
}

/* Blocks of varying sizes, some empty, that lie in falling order of rank. */
struct layout {
    int counts[32], places[32], total;
    MPI_Count large_counts[32];
    MPI_Aint large_places[32];
};

static struct layout layout_of(int count, int shift)
{
    struct layout layout = {0};
    for (int peer = size - 1; peer >= 0; peer--) {
        layout.large_counts[peer] = layout.counts[peer] = (peer + shift) % 3 * count;
        layout.large_places[peer] = layout.places[peer] = layout.total;
        layout.total += layout.counts[peer] + 1;
    }
    return layout;
}

static void varying_blocks_of(int count)
{
    struct layout at = layout_of(count, 1);
    int root = size / 2, own_count = at.counts[rank];
    int *own = ints_create(own_count), *back = ints_create(own_count);
    int *gathered = ints_create(at.total * step), *all = ints_create(at.total * step);
    ints_fill(own, 1, own_count, rank, 0);
    COLLECTIVE(Gatherv, Igatherv, own, own_count, MPI_INT, gathered, at.counts, at.places, type,
               root);
    COLLECTIVE_C(Scatterv, Iscatterv, gathered, at.large_counts, at.large_places, type, back,
                 own_count, MPI_INT, root);
    CHECK_INTS(back, 1, own_count, rank, 0);

    if (count % 2 == 0)
        ints_fill(ints_at(all, at.places[rank], step), step, own_count, rank, 0);
    COLLECTIVE(Allgatherv, Iallgatherv, count % 2 ? own : MPI_IN_PLACE, own_count, MPI_INT, all,
               at.counts, at.places, type);
    for (int from = 0; from < size; from++)
        CHECK_INTS(ints_at(all, at.places[from], step), step, at.counts[from], from, 0);
    CHECK(rank != root || memcmp(all, gathered, sizeof(int) * at.total * step) == 0);
    free(own);
    free(back);
    free(gathered);
    free(all);
}

static void blocks_may_vary(void)
{
    in_every_way(varying_blocks_of, COUNTS(1, 2, 1001, 1002));
}

static void allgather_of(int count)
{
    int *own = ints_create(count), *all = ints_create(count * step * size);
    ints_fill(own, 1, count, rank, 0);
    if (count % 2 == 0)
        ints_fill(ints_at(all, rank, count * step), step, count, rank, 0);
    COLLECTIVE(Allgather, Iallgather, count % 2 ? own : MPI_IN_PLACE, count, MPI_INT, all, count,
               type);
    for (int from = 0; from < size; from++)
        CHECK_INTS(ints_at(all, from, count * step), step, count, from, 0);
    free(own);
    free(all);
}

static void allgather_gives_everyone_everything(void)
{
    in_every_way(allgather_of, COUNTS(0, 1, 2, 101, 2049, if_few_ranks(20000)));
}

static void alltoall_of(int count)
{
    int *sent = ints_create(count * size), *received = ints_create(count * step * size);
    for (int to = 0; to < size; to++) {
        ints_fill(ints_at(sent, to, count), 1, count, rank, to);
        if (count % 2 == 0)
            ints_fill(ints_at(received, to, count * step), step, count, rank, to);
    }
    COLLECTIVE(Alltoall, Ialltoall, count % 2 ? sent : MPI_IN_PLACE, count, MPI_INT, received,
               count, type);
    for (int from = 0; from < size; from++)
        CHECK_INTS(ints_at(received, from, count * step), step, count, from, rank);
    free(sent);
    free(received);
}

static void alltoall_transposes(void)
{
    in_every_way(alltoall_of, COUNTS(0, 1, 64, 65, 2050, test_size <= 3 ? 270000 : 3));
}

static void varying_alltoall_of(int count)
{
    struct layout at = layout_of(count, rank);
    int *sent = ints_create(at.total), *received = ints_create(at.total * step);
    int byte_places[32];
    MPI_Datatype types[32];
    for (int peer = 0; peer < size; peer++) {
        ints_fill(sent + at.places[peer], 1, at.counts[peer], rank, peer);
        byte_places[peer] = at.places[peer] * step * (int)sizeof(int);
        types[peer] = type;
    }
    COLLECTIVE_C(Alltoallv, Ialltoallv, sent, at.large_counts, at.large_places, MPI_INT, received,
                 at.large_counts, at.large_places, type);
    for (int peer = 0; peer < size; peer++)
        CHECK_INTS(ints_at(received, at.places[peer], step), step, at.counts[peer], peer, rank);
    COLLECTIVE(Alltoallw, Ialltoallw, MPI_IN_PLACE, NULL, NULL, NULL, received, at.counts,
               byte_places, types);
    for (int peer = 0; peer < size; peer++)
        CHECK_INTS(ints_at(received, at.places[peer], step), step, at.counts[peer], rank, peer);
    free(sent);
    free(received);
}

static void varying_alltoall_twice_restores(void)
{
    in_every_way(varying_alltoall_of, COUNTS(1, 700));
}

int main(int argc, char **argv)
{
    test_start(&argc, &argv);
    CHECK(test_size <= 32);
    step = test_rank % 3 == 1 ? 2 : 1;
    type = spaced_int(step);
    RUN(bcast_reaches_everyone);
    RUN(scatter_undoes_gather);
    RUN(blocks_may_vary);
    RUN(allgather_gives_everyone_everything);
    RUN(alltoall_transposes);
    RUN(varying_alltoall_twice_restores);
    MPI_Type_free(&type);
    return test_finish();
}
