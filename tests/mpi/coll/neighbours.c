/* Neighbourhood collectives match blocks to edges, even where neighbours repeat or are missing.
 * ranks: 1 2 5
 * variant: WEIR_STRICT=1 */
#include "ways.h"

enum { DIRECTIONS = 6, EDGES = 40 };

static void grid_exchange_of(int count)
{
    int *sent = ints_create(DIRECTIONS * count), *received = ints_create(DIRECTIONS * count);
    int *gathered = ints_create(DIRECTIONS * count);
    for (int direction = 0; direction < DIRECTIONS; direction++)
        ints_fill(ints_at(sent, direction, count), 1, count, rank, direction);
    COLLECTIVE(Neighbor_alltoall, Ineighbor_alltoall, sent, count, MPI_INT, received, count,
               MPI_INT);
    COLLECTIVE_C(Neighbor_allgather, Ineighbor_allgather, sent, count, MPI_INT, gathered, count,
                 MPI_INT);
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        int ends[2];
        MPI_Cart_shift(comm, direction / 2, 1, &ends[0], &ends[1]);
        int from = ends[direction % 2];
        if (from == MPI_PROC_NULL) {
            CHECK_EQUAL(*ints_at(received, direction, count), UNTOUCHED);
            continue;
        }
        CHECK_INTS(ints_at(received, direction, count), 1, count, from, direction ^ 1);
        CHECK_INTS(ints_at(gathered, direction, count), 1, count, from, 0);
    }
    free(sent);
    free(received);
    free(gathered);
}

static void what_goes_up_arrives_from_below(void)
{
    MPI_Comm grid;
    MPI_Cart_create(MPI_COMM_WORLD, 3, (int[]){test_size, 1, 1}, (int[]){1, 1, 0}, 0, &grid);
    in_every_way_on(grid, grid_exchange_of, COUNTS(1, 20000));
    MPI_Comm_free(&grid);
}

static int sources[EDGES], destinations[EDGES];

static void graph_exchange_of(int count)
{
    int *sent = ints_create(EDGES * count), *received = ints_create(EDGES * count);
    int counts[EDGES], places[EDGES];
    MPI_Aint addresses[EDGES], byte_places[EDGES];
    MPI_Datatype types[EDGES];
    for (int edge = 0; edge < EDGES; edge++) {
        counts[edge] = edge % 4 ? count : 0;
        places[edge] = edge * count;
        byte_places[edge] = places[edge] * (MPI_Aint)sizeof(int);
        types[edge] = MPI_INT;
        MPI_Get_address(sent + places[edge], &addresses[edge]);
        ints_fill(sent + places[edge], 1, count, rank, edge);
    }
    COLLECTIVE(Neighbor_alltoallw, Ineighbor_alltoallw, MPI_BOTTOM, counts, addresses, types,
               received, counts, byte_places, types);
    for (int edge = 0; edge < EDGES; edge++)
        CHECK_INTS(received + places[edge], 1, counts[edge], sources[edge], edge);
    COLLECTIVE(Neighbor_alltoallv, Ineighbor_alltoallv, received, counts, places, MPI_INT, sent,
               counts, places, MPI_INT);
    for (int edge = 0; edge < EDGES; edge++)
        CHECK_INTS(sent + places[edge], 1, counts[edge], (rank + 2 * edge * (size - 1)) % size,
                   edge);
    free(sent);
    free(received);
}

static void repeated_edges_keep_their_order(void)
{
    for (int edge = 0; edge < EDGES; edge++) {
        destinations[edge] = (test_rank + edge) % test_size;
        sources[edge] = (test_rank + edge * (test_size - 1)) % test_size;
    }
    MPI_Comm graph;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, EDGES, sources, MPI_UNWEIGHTED, EDGES,
                                   destinations, MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &graph);
    in_every_way_on(graph, graph_exchange_of, COUNTS(1, 3000));
    MPI_Comm_free(&graph);
}

static void a_graph_may_have_the_null_process_at_its_ends(void)
{
    int ends[] = {test_rank > 0 ? test_rank - 1 : MPI_PROC_NULL,
                  test_rank + 1 < test_size ? test_rank + 1 : MPI_PROC_NULL};
    MPI_Comm line;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 2, ends, MPI_UNWEIGHTED, 2, ends, MPI_UNWEIGHTED,
                                   MPI_INFO_NULL, 0, &line);
    int from[2], to[2], heard[] = {UNTOUCHED, UNTOUCHED};
    MPI_Dist_graph_neighbors(line, 2, from, MPI_UNWEIGHTED, 2, to, MPI_UNWEIGHTED);
    MPI_Neighbor_allgather(&test_rank, 1, MPI_INT, heard, 1, MPI_INT, line);
    for (int i = 0; i < 2; i++) {
        CHECK(from[i] == ends[i] && to[i] == ends[i]);
        CHECK_EQUAL(heard[i], ends[i] == MPI_PROC_NULL ? UNTOUCHED : ends[i]);
    }
    MPI_Comm_free(&line);
}

int main(int argc, char **argv)
{
    test_start(&argc, &argv);
    RUN(what_goes_up_arrives_from_below);
    RUN(repeated_edges_keep_their_order);
    RUN(a_graph_may_have_the_null_process_at_its_ends);
    return test_finish();
}
