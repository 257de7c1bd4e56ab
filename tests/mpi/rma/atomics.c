/* Atomic operations lose no update, also when some ranks use loads and stores and others send.
 * ranks: 1 4 */
#include "fixture.h"

enum { ROUNDS = 200, VALUES = 6000 };

ON_EVERY_WINDOW(every_ticket_is_given_once, sizeof(long))
{
    int *counts = test_allocate((size_t)ROUNDS * test_size, sizeof *counts);
    long one = 1, tickets[ROUNDS];
    MPI_Win_lock_all(0, f->win);
    for (int i = 0; i < ROUNDS; i++)
        MPI_Fetch_and_op(&one, &tickets[i], MPI_LONG, 0, f->starts[0], MPI_SUM, f->win);
    MPI_Win_unlock_all(f->win);
    for (int i = 0; i < ROUNDS; i++) {
        CHECK(tickets[i] > (i ? tickets[i - 1] : -1) && tickets[i] < (long)ROUNDS * test_size);
        counts[tickets[i]]++;
    }
    MPI_Allreduce(MPI_IN_PLACE, counts, ROUNDS * test_size, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    for (int i = 0; i < ROUNDS * test_size; i++)
        CHECK_EQUAL(counts[i], 1);
    free(counts);
}

ON_EVERY_WINDOW(swaps_and_sums_exclude_each_other, sizeof(short))
{
    short one = 1, seen = 0;
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, f->win);
    for (int added = 0; added < 30;) {
        short expected = seen, wanted = (short)(seen + 1);
        MPI_Compare_and_swap(&wanted, &expected, &seen, MPI_SHORT, 0, f->starts[0], f->win);
        MPI_Win_flush_local(0, f->win);
        if (seen == expected) {
            MPI_Accumulate(&one, 1, MPI_SHORT, 0, f->starts[0], 1, MPI_SHORT, MPI_SUM, f->win);
            added++;
        }
    }
    MPI_Win_unlock(0, f->win);
    fixture_settle(f);
    CHECK_EQUAL(*(short *)f->memory, test_rank == 0 ? 60 * test_size : 0);
}

ON_EVERY_WINDOW(large_and_strided_sums_add_up, 2 * VALUES * sizeof(double))
{
    static double ones[2 * VALUES], old[2 * VALUES];
    const double *mine = f->memory;
    MPI_Datatype evens;
    MPI_Type_vector(VALUES, 1, 2, MPI_DOUBLE, &evens);
    MPI_Type_commit(&evens);
    for (int i = 0; i < 2 * VALUES; i++) {
        ones[i] = 1;
        old[i] = -1;
    }
    MPI_Win_fence(0, f->win);
    for (int rank = 0; rank < test_size; rank++) {
        MPI_Aint at = f->starts[rank];
        MPI_Accumulate(ones, 2 * VALUES, MPI_DOUBLE, rank, at, 2 * VALUES, MPI_DOUBLE, MPI_SUM,
                       f->win);
        MPI_Accumulate_c(ones, 1, evens, rank, at, 1, evens, MPI_SUM, f->win);
    }
    MPI_Win_fence(0, f->win);
    MPI_Get_accumulate(ones, VALUES, MPI_DOUBLE, old + 1, 1, evens, f->next, f->starts[f->next], 1,
                       evens, MPI_SUM, f->win);
    MPI_Win_fence(0, f->win);
    for (int i = 0; i < 2 * VALUES; i++) {
        CHECK_EQUAL(mine[i], i % 2 ? test_size : 2 * test_size + 1);
        CHECK_EQUAL(old[i], i % 2 ? 2 * test_size : -1);
    }
    MPI_Type_free(&evens);
}

struct short_int {
    short value;
    int index;
};

/* Such pairs have a gap inside, and irregular places make the list of strides run out. */
ON_EVERY_WINDOW(pairs_stay_whole, 2 * VALUES * sizeof(struct short_int))
{
    static struct short_int offered[VALUES];
    static int places[VALUES];
    const struct short_int *mine = f->memory;
    uint64_t seed = 3;
    for (int i = 0; i < VALUES; i++) {
        offered[i] =
            (struct short_int){(short)(1 + (i + test_rank) % test_size), 70000 + test_rank};
        places[i] = 2 * i + (int)test_random(&seed, 2);
    }
    MPI_Datatype scattered;
    MPI_Type_create_indexed_block(VALUES, 1, places, MPI_SHORT_INT, &scattered);
    MPI_Type_commit(&scattered);
    MPI_Win_fence(0, f->win);
    MPI_Accumulate(offered, VALUES, MPI_SHORT_INT, 0, f->starts[0], 1, scattered, MPI_MAXLOC,
                   f->win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, f->win);
    for (int i = 0; i < VALUES && test_rank == 0; i++) {
        CHECK_EQUAL(mine[places[i]].value, test_size);
        CHECK_EQUAL(mine[places[i]].index, 70000 + test_size - 1 - i % test_size);
        CHECK_EQUAL(mine[places[i] ^ 1].index, 0);
    }
    MPI_Type_free(&scattered);
}

ON_EVERY_WINDOW(accumulates_keep_their_order, VALUES * sizeof(int))
{
    static int sevens[VALUES];
    int value = 3, found = 0;
    MPI_Aint start = f->starts[f->next], last = start + (VALUES - 1) * 4L;
    for (int i = 0; i < VALUES; i++)
        sevens[i] = 7;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, f->next, 0, f->win);
    MPI_Accumulate(sevens, VALUES, MPI_INT, f->next, start, VALUES, MPI_INT, MPI_REPLACE, f->win);
    MPI_Fetch_and_op(&value, &value, MPI_INT, f->next, last, MPI_PROD, f->win);
    MPI_Fetch_and_op(NULL, &found, MPI_INT, f->next, last, MPI_NO_OP, f->win);
    MPI_Win_unlock(f->next, f->win);
    CHECK_EQUAL(value, 7);
    CHECK_EQUAL(found, 21);
}

/* Runs of every length and place overlap, round the end of a page too. */
ON_EVERY_WINDOW(overlapping_sums_exclude_each_other, 2048 * sizeof(int))
{
    enum { COUNT = 2048 };
    static int ones[COUNT];
    int wanted[COUNT] = {0};
    for (int i = 0; i < COUNT; i++)
        ones[i] = 1;
    MPI_Win_fence(0, f->win);
    for (int round = 0; round < 300 * test_size; round++) {
        int first = round * 37 % (COUNT / 2), count = 1 << round % 11;
        for (int i = first; i < first + count; i++)
            wanted[i]++;
        if (round % test_size == test_rank)
            MPI_Accumulate(ones, count, MPI_INT, 0, f->starts[0] + first * (MPI_Aint)sizeof(int),
                           count, MPI_INT, MPI_SUM, f->win);
    }
    MPI_Win_fence(MPI_MODE_NOSUCCEED, f->win);
    CHECK(test_rank != 0 || memcmp(f->memory, wanted, sizeof wanted) == 0);
}

int main(int argc, char **argv)
{
    test_start(&argc, &argv);
    RUN(every_ticket_is_given_once);
    RUN(swaps_and_sums_exclude_each_other);
    RUN(large_and_strided_sums_add_up);
    RUN(pairs_stay_whole);
    RUN(accumulates_keep_their_order);
    RUN(overlapping_sums_exclude_each_other);
    return test_finish();
}
