/* Short gathers, scatters and reductions, whose senders may be far ahead of their receivers. Some
 * ranks describe their data in a way that takes the general path, and must still meet the others.
 * ranks: 2 3 5
 * variant: PRETEND_SPACIOUS=1 */
#include "ways.h"

#include <unistd.h>

/* More rounds than a ring has packets. */
enum { ROUNDS = 1500, RANK_LIMIT = 5, WIDTH = 3 };

static int element_of(int round, int rank, int place)
{
    return (round * RANK_LIMIT + rank) * WIDTH + place;
}

static int root_of(int round)
{
    return round / (ROUNDS / 2) % test_size;
}

/* Lets the others run ahead until their links are full. */
static void lag_at_times(int round, bool only_receives)
{
    if (only_receives && round % (ROUNDS / 2) == 100)
        usleep(20000);
}

/* The same bytes as WIDTH ints, in a type that no shortcut takes. */
static MPI_Datatype row_type(void)
{
    MPI_Datatype row;
    MPI_Type_contiguous(WIDTH, MPI_INT, &row);
    MPI_Type_commit(&row);
    return row;
}

static void scatters_arrive_in_order(void)
{
    MPI_Datatype row = row_type();
    for (int round = 0; round < ROUNDS; round++) {
        int all[RANK_LIMIT][WIDTH], own[WIDTH + 1] = {0}, root = root_of(round);
        for (int i = 0; i < test_size * WIDTH; i++)
            all[i / WIDTH][i % WIDTH] = test_rank == root ? element_of(round, 0, i) : -1;
        bool is_typed = round % 7 == test_rank;
        lag_at_times(round, test_rank != root);
        MPI_Scatter(all, WIDTH, MPI_INT, own, is_typed ? 1 : WIDTH, is_typed ? row : MPI_INT, root,
                    MPI_COMM_WORLD);
        for (int place = 0; place < WIDTH; place++)
            CHECK_EQUAL(own[place], element_of(round, test_rank, place));
        CHECK_EQUAL(own[WIDTH], 0);
    }
    MPI_Type_free(&row);
}

static void gathers_arrive_in_order(void)
{
    MPI_Datatype row = row_type();
    for (int round = 0; round < ROUNDS; round++) {
        int all[RANK_LIMIT * WIDTH + 1] = {0}, own[WIDTH], root = root_of(round);
        for (int place = 0; place < WIDTH; place++)
            own[place] = element_of(round, test_rank, place);
        bool is_typed = round % 7 == test_rank;
        lag_at_times(round, test_rank == root);
        MPI_Gather(own, is_typed ? 1 : WIDTH, is_typed ? row : MPI_INT, all, WIDTH, MPI_INT, root,
                   MPI_COMM_WORLD);
        for (int i = 0; i < LENGTH(all); i++)
            CHECK_EQUAL(all[i],
                        test_rank == root && i < test_size * WIDTH ? element_of(round, 0, i) : 0);
    }
    MPI_Type_free(&row);
}

static void reductions_arrive_in_order(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        int root = root_of(round), own = element_of(round, test_rank, 0), sum = own, wanted = 0;
        lag_at_times(round, test_rank == root);
        MPI_Reduce(test_rank == root && round % 2 ? MPI_IN_PLACE : &own, &sum, 1, MPI_INT, MPI_SUM,
                   root, MPI_COMM_WORLD);
        for (int rank = 0; rank < test_size; rank++)
            wanted += element_of(round, rank, 0);
        CHECK_EQUAL(sum, test_rank == root ? wanted : own);
    }
}

static void mistakes_are_still_errors(void)
{
    test_return_errors();
    int all[RANK_LIMIT * WIDTH] = {0}, own[WIDTH] = {0}, count = test_rank == 0 ? 1 : 2;
    CHECK_CLASS(MPI_Gather(own, count, MPI_INT, all, 1, MPI_INT, 0, MPI_COMM_WORLD),
                test_rank == 0 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
    CHECK_CLASS(MPI_Scatter(all, 2, MPI_INT, own, 3 - count, MPI_INT, 0, MPI_COMM_WORLD),
                test_rank == 0 ? MPI_SUCCESS : MPI_ERR_TRUNCATE);
    CHECK_CLASS(MPI_Gather(own, 1, MPI_INT, all, 1, MPI_INT, test_size, MPI_COMM_WORLD),
                MPI_ERR_ROOT);
    CHECK_CLASS(MPI_Scatter(all, 1, MPI_INT, all, 1, MPI_INT, 0, MPI_COMM_SELF), MPI_ERR_BUFFER);
    int code = MPI_Reduce(own, all, count, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    if (test_rank == 0)
        CHECK_CLASS(code, MPI_ERR_TRUNCATE);
}

int main(int argc, char **argv)
{
    test_start(&argc, &argv);
    CHECK(test_size <= RANK_LIMIT);
    RUN(scatters_arrive_in_order);
    RUN(gathers_arrive_in_order);
    RUN(reductions_arrive_in_order);
    RUN(mistakes_are_still_errors);
    return test_finish();
}
