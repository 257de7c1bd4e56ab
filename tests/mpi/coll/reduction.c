/* Reductions combine every rank once, in rank order, and give the same bits by every algorithm.
 * ranks: 1 2 3 4 19 7
 * variant: PRETEND_SPACIOUS=1
 * variant: WEIR_STRICT=1 */
#include "ways.h"

/* The function x -> scale * x + shift. Composing them is associative but does not commute. */
struct map {
    unsigned scale, unused, shift;
};

static MPI_Datatype map_type;
static MPI_Op compose;

static struct map map_of(int owner, int index)
{
    return (struct map){2U * (unsigned)(owner + index) + 3, 77,
                        (unsigned)value_of(owner, 0, index)};
}

static void maps_compose(void *in, void *inout, int *count, MPI_Datatype *type) // NOLINT: MPI's
{
    CHECK(*type == map_type);
    const struct map *first = in;
    struct map *second = inout;
    for (int i = 0; i < *count; i++) {
        second[i].shift += second[i].scale * first[i].shift;
        second[i].scale *= first[i].scale;
    }
}

static struct map *maps_create(int count, int owner)
{
    struct map *maps = test_allocate((size_t)count, sizeof *maps);
    for (int i = 0; i < count; i++)
        maps[i] = map_of(owner, i);
    return maps;
}

/* That they are elements `first` on, over the ranks below `rank_end`. Frees them. */
static void maps_check(struct map *maps, int first, int count, int rank_end)
{
    for (int i = 0; i < count; i++) {
        unsigned scale = 1, shift = 0;
        for (int owner = 0; owner < rank_end; owner++) {
            struct map map = map_of(owner, first + i);
            shift = map.scale * shift + map.shift;
            scale *= map.scale;
        }
        if (maps[i].scale != scale || maps[i].shift != shift || maps[i].unused != 77)
            FAIL("way %d: element %d of %d is wrong", way, i, count);
    }
    free(maps);
}

/* An output buffer that, for even counts, holds the input. */
static struct map *output_for(int count, const void **input, const struct map *own)
{
    *input = count % 2 ? own : MPI_IN_PLACE;
    return maps_create(count, count % 2 ? -5 : rank);
}

static void reductions_of(int count)
{
    struct map *own = maps_create(count, rank);
    const void *input;
    struct map *out = output_for(count, &input, own);
    COLLECTIVE(Allreduce, Iallreduce, input, out, count, map_type, compose);
    maps_check(out, 0, count, size);

    for (int root = size > 1; root<size; root += size> 2 ? size - 2 : 1) {
        out = output_for(count, &input, own);
        COLLECTIVE_C(Reduce, Ireduce, rank == root ? input : own, rank == root ? out : NULL, count,
                     map_type, compose, root);
        maps_check(out, 0, rank == root ? count : 0, size);
    }
    out = output_for(count, &input, own);
    COLLECTIVE(Scan, Iscan, input, out, count, map_type, compose);
    maps_check(out, 0, count, rank + 1);
    out = output_for(count, &input, own);
    COLLECTIVE(Exscan, Iexscan, input, out, count, map_type, compose);
    maps_check(out, 0, rank > 0 ? count : 0, rank);
    free(own);
}

static void operands_keep_rank_order(void)
{
    in_every_way(reductions_of, COUNTS(0, 1, 10, 101, 2500, 3001, if_few_ranks(140001)));
}

static void reduce_scatter_of(int count)
{
    int counts[32], total = 0, first = 0;
    for (int peer = 0; peer < size; peer++) {
        counts[peer] = (peer + 1) % 3 * count;
        first = peer == rank ? total : first;
        total += counts[peer];
    }
    struct map *own = maps_create(2 * count * size, rank);
    const void *input = count % 2 ? own : MPI_IN_PLACE;
    struct map *out = maps_create(total, count % 2 ? -5 : rank);
    COLLECTIVE(Reduce_scatter, Ireduce_scatter, input, out, counts, map_type, compose);
    maps_check(out, first, counts[rank], size);
    out = maps_create(count * size, count % 2 ? -5 : rank);
    COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, input, out, count, map_type, compose);
    maps_check(out, rank * count, count, size);
    free(own);
}

static void reduce_scatter_gives_each_its_share(void)
{
    in_every_way(reduce_scatter_of, COUNTS(0, 1, 2, 301, 302, test_size <= 4 ? 33000 : 3));
}

/* Their sum depends on the order of adding. */
static double awkward_value(int owner)
{
    return (owner % 2 ? -1e15 : 1e15) / ((owner >> 1) + 3) + 1.0 / (owner + 7);
}

static void sum_of(int count)
{
    static double first_sum;
    static bool has_first;
    double *own = test_allocate((size_t)count, sizeof *own);
    double *sum = test_allocate((size_t)count, sizeof *sum);
    for (int i = 0; i < count; i++)
        own[i] = awkward_value(rank);
    COLLECTIVE(Allreduce, Iallreduce, own, sum, count, MPI_DOUBLE, MPI_SUM);
    if (!has_first) {
        first_sum = sum[0];
        MPI_Bcast(&first_sum, 1, MPI_DOUBLE, 0, comm);
        has_first = true;
    }
    for (int i = 0; i < count; i++)
        CHECK(sum[i] == first_sum);
    COLLECTIVE(Reduce, Ireduce, own, sum, count, MPI_DOUBLE, MPI_SUM, count % size);
    COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, own, sum, count / size, MPI_DOUBLE,
               MPI_SUM);
    for (int i = 0; i < count; i++)
        CHECK(sum[i] == first_sum);
    free(own);
    free(sum);
}

static void sums_have_the_same_bits_by_every_route(void)
{
    in_every_way(sum_of, COUNTS(1, 40, 1000, 5003, if_few_ranks(150001)));
}

static void maxloc_of(int count)
{
    struct {
        double value;
        int owner;
    } pairs[700];
    for (int i = 0; i < count; i++) {
        pairs[i].value = rank >= i % size;
        pairs[i].owner = rank;
    }
    COLLECTIVE(Allreduce, Iallreduce, MPI_IN_PLACE, pairs, count, MPI_DOUBLE_INT, MPI_MAXLOC);
    for (int i = 0; i < count; i++)
        CHECK(pairs[i].value == 1 && pairs[i].owner == i % size);
}

static void maxloc_picks_the_lowest_rank(void)
{
    in_every_way(maxloc_of, COUNTS(1, 700));
}

/* A matrix's columns interleave, so no array can have more of them than the matrix has. */
static void column_sums_of(int columns)
{
    enum { ROWS = 5 };
    MPI_Datatype spread, column;
    MPI_Type_vector(ROWS, 1, columns, MPI_INT, &spread);
    MPI_Type_create_resized(spread, 0, sizeof(int), &column);
    MPI_Type_commit(&column);
    int counts[32] = {columns}, *matrix = ints_create(ROWS * columns);
    ints_fill(matrix, 1, ROWS * columns, rank, 0);
    COLLECTIVE(Reduce_scatter, Ireduce_scatter, MPI_IN_PLACE, matrix, counts, column, MPI_SUM);
    for (int i = 0; rank == 0 && i < ROWS * columns; i++)
        CHECK_EQUAL(matrix[i], value_of(size * (size - 1) / 2, 0, size * i));
    free(matrix);
    MPI_Type_free(&column);
    MPI_Type_free(&spread);
}

static void elements_may_interleave(void)
{
    in_every_way(column_sums_of, COUNTS(3, 1000));
}

/* The datatype has only the score. */
struct entry {
    char before[1500];
    int score;
    char after[1500];
};

static void entries_keep_best(void *in, void *inout, int *count,
                              MPI_Datatype *type) // NOLINT: MPI's
{
    (void)type;
    const struct entry *first = in;
    struct entry *second = inout;
    for (int i = 0; i < *count; i++)
        if (first[i].score > second[i].score)
            second[i] = first[i];
}

static void best_entries_of(int count)
{
    MPI_Datatype score, entry;
    MPI_Type_create_hindexed_block(1, 1, &(MPI_Aint){offsetof(struct entry, score)}, MPI_INT,
                                   &score);
    MPI_Type_create_resized(score, 0, sizeof(struct entry), &entry);
    MPI_Type_commit(&entry);
    MPI_Op best;
    MPI_Op_create(entries_keep_best, true, &best);
    struct entry *entries = test_allocate((size_t)count, sizeof *entries);
    for (int i = 0; i < count; i++)
        entries[i].score = i - rank;
    COLLECTIVE(Scan, Iscan, MPI_IN_PLACE, entries, count, entry, best);
    for (int i = 0; i < count; i++)
        CHECK_EQUAL(entries[i].score, i);
    free(entries);
    MPI_Op_free(&best);
    MPI_Type_free(&entry);
    MPI_Type_free(&score);
}

static void an_operation_may_assign_whole_structures(void)
{
    in_every_way(best_entries_of, COUNTS(1, 7));
}

int main(int argc, char **argv)
{
    test_start(&argc, &argv);
    CHECK(test_size <= 32);
    MPI_Type_vector(2, 1, 2, MPI_UNSIGNED, &map_type);
    MPI_Type_commit(&map_type);
    MPI_Op_create(maps_compose, false, &compose);
    RUN(operands_keep_rank_order);
    RUN(reduce_scatter_gives_each_its_share);
    RUN(sums_have_the_same_bits_by_every_route);
    RUN(maxloc_picks_the_lowest_rank);
    RUN(elements_may_interleave);
    RUN(an_operation_may_assign_whole_structures);
    MPI_Op_free(&compose);
    MPI_Type_free(&map_type);
    return test_finish();
}
