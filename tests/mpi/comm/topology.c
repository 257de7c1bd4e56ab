/* Cartesian, graph and distributed graph topologies. ranks: 7 */
#include "members.h"

#define CHECK_INTS(got, ...)                                                                       \
    CHECK(memcmp(got, (int[]){__VA_ARGS__}, sizeof(int[]){__VA_ARGS__}) == 0)

static int least_spread_of_three(int product)
{
    int least = product;
    for (int low = 1; low * low * low <= product; low++)
        for (int middle = low; low * middle * middle <= product; middle++)
            if (product % (low * middle) == 0 && product / (low * middle) - low < least)
                least = product / (low * middle) - low;
    return least;
}

static void dimensions_are_as_even_as_can_be(void)
{
    for (int count = 1 + test_rank; count < 3000; count += test_size) {
        int dims[3] = {0};
        MPI_Dims_create(count, 3, dims);
        CHECK_EQUAL(dims[0] * dims[1] * dims[2], count);
        CHECK(dims[0] >= dims[1] && dims[1] >= dims[2]);
        CHECK_EQUAL(dims[0] - dims[2], least_spread_of_three(count));
    }
    int partly_set[] = {0, 5, 0}, prime[2] = {0}, most_divisors[8] = {0};
    MPI_Dims_create(360, 3, partly_set);
    CHECK_INTS(partly_set, 9, 5, 8);
    int tied[3] = {0};
    MPI_Dims_create(10800, 3, tied); /* 25, 24, 18 has the same spread */
    CHECK_INTS(tied, 27, 20, 20);
    MPI_Dims_create(INT32_MAX, 2, prime);
    CHECK_INTS(prime, INT32_MAX, 1);
    MPI_Dims_create(2095133040, 8, most_divisors);
    CHECK_INTS(most_divisors, 19, 18, 17, 15, 14, 13, 12, 11);
}

static void check_grid(MPI_Comm grid)
{
    int row = test_rank / 3, column = test_rank % 3, dims[2], periods[2], coords[2];
    MPI_Cart_get(grid, 2, dims, periods, coords);
    CHECK_INTS(dims, 2, 3);
    CHECK_INTS(periods, 0, 1);
    CHECK_INTS(coords, row, column);

    int rank, source, dest;
    MPI_Cart_rank(grid, (int[]){1, -7}, &rank);
    CHECK_EQUAL(rank, 5);
    MPI_Cart_shift(grid, 0, 1, &source, &dest);
    CHECK_EQUAL(source, row == 0 ? MPI_PROC_NULL : column);
    CHECK_EQUAL(dest, row == 0 ? 3 + column : MPI_PROC_NULL);
    MPI_Cart_shift(grid, 1, INT32_MIN, &source, &dest); /* 2^31 leaves 2 over 3 */
    CHECK_EQUAL(source, 3 * row + (column + 2) % 3);
    CHECK_EQUAL(dest, 3 * row + (column + 1) % 3);

    MPI_Comm line;
    int beside[2];
    MPI_Cart_sub(grid, (int[]){0, 1}, &line);
    MPI_Neighbor_allgather(&column, 1, MPI_INT, beside, 1, MPI_INT, line);
    CHECK_INTS(beside, (column + 2) % 3, (column + 1) % 3);
    check_peers_and_free(line, 3, 3 * row, 1);
    MPI_Cart_sub(grid, (int[]){1, 0}, &line);
    check_peers_and_free(line, 2, column, 3);
    MPI_Cart_sub(grid, (int[]){0, 0}, &line);
    check_peers_and_free(line, 1, test_rank, 1);

    MPI_Comm_set_errhandler(grid, MPI_ERRORS_RETURN);
    CHECK_ERROR_SAYS(MPI_Cart_rank(grid, (int[]){2, 0}, &rank), "coords[0] is 2");
    CHECK_CLASS(MPI_Graph_neighbors_count(grid, 0, &rank), MPI_ERR_TOPOLOGY);
}

static void a_grid_takes_the_first_ranks_and_survives_duplication(void)
{
    MPI_Comm grid, twin;
    MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){2, 3}, (int[]){0, 1}, 1, &grid);
    CHECK_EQUAL(grid == MPI_COMM_NULL, test_rank == 6);
    if (grid == MPI_COMM_NULL)
        return;
    MPI_Comm_dup(grid, &twin);
    MPI_Comm_free(&grid);
    check_grid(twin);
    MPI_Comm_free(&twin);
}

static void every_member_knows_a_whole_graph(void)
{
    MPI_Comm star;
    MPI_Graph_create(MPI_COMM_WORLD, 3, (int[]){2, 3, 4}, (int[]){2, 1, 0, 0}, 0, &star);
    CHECK_EQUAL(star == MPI_COMM_NULL, test_rank >= 3);
    if (star == MPI_COMM_NULL)
        return;
    int kind, index[3], edges[4], heard[2] = {-1, -1};
    MPI_Topo_test(star, &kind);
    CHECK_EQUAL(kind, MPI_GRAPH);
    MPI_Graph_get(star, 3, 4, index, edges);
    CHECK_INTS(index, 2, 3, 4);
    CHECK_INTS(edges, 2, 1, 0, 0);
    MPI_Neighbor_allgather(&test_rank, 1, MPI_INT, heard, 1, MPI_INT, star);
    CHECK_INTS(heard, test_rank == 0 ? 2 : 0, test_rank == 0 ? 1 : -1);
    MPI_Comm_free(&star);
}

static void edges_reach_both_their_ends(void)
{
    /* Each rank gives two parallel edges of a ring that it is no end of. */
    int source = (test_rank + 3) % test_size, target = (source + 1) % test_size;
    MPI_Comm ring;
    MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &source, &(int){2}, (int[]){target, target},
                          (int[]){source, 100 + source}, MPI_INFO_NULL, 0, &ring);
    int in, out, weighted, sources[2], in_weights[2], targets[2], out_weights[2], heard[2];
    MPI_Dist_graph_neighbors_count(ring, &in, &out, &weighted);
    CHECK(in == 2 && out == 2 && weighted);
    MPI_Dist_graph_neighbors(ring, 2, sources, in_weights, 2, targets, out_weights);
    int before = (test_rank + test_size - 1) % test_size, after = (test_rank + 1) % test_size;
    CHECK_INTS(sources, before, before);
    CHECK_INTS(in_weights, before, 100 + before);
    CHECK_INTS(targets, after, after);
    MPI_Neighbor_alltoall(out_weights, 1, MPI_INT, heard, 1, MPI_INT, ring);
    CHECK_INTS(heard, before, 100 + before);
    MPI_Comm_free(&ring);
}

static void wrong_calls_are_refused(void)
{
    test_return_errors();
    MPI_Comm comm;
    int huge[] = {1 << 16, 1 << 16, 1 << 16, 1 << 16};
    CHECK_CLASS(MPI_Dims_create(7, 2, (int[]){2, 0}), MPI_ERR_DIMS);
    CHECK_CLASS(MPI_Cart_create(MPI_COMM_WORLD, 4, huge, huge, 0, &comm), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Cartdim_get(MPI_COMM_WORLD, huge), MPI_ERR_TOPOLOGY);
    CHECK_ERROR_SAYS(MPI_Graph_create(MPI_COMM_WORLD, 2, (int[]){1, 2}, (int[]){1, 2}, 0, &comm),
                     "edges[1] is 2");
}

int main(int argc, char **argv)
{
    test_start(&argc, &argv);
    RUN(dimensions_are_as_even_as_can_be);
    RUN(a_grid_takes_the_first_ranks_and_survives_duplication);
    RUN(every_member_knows_a_whole_graph);
    RUN(edges_reach_both_their_ends);
    RUN(wrong_calls_are_refused);
    return test_finish();
}
