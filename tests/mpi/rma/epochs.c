/* Locks exclude, epochs order, and ranks that spin still let the others through.
 * ranks: 2 4 */
#include "fixture.h"

#include <sched.h>

enum { ROUNDS = 25, LONG_COUNT = 100000 };

static void put_integer(const struct fixture *f, const int *value, int rank, int index)
{
    MPI_Put(value, 1, MPI_INT, rank, f->starts[rank] + 4L * index, 1, MPI_INT, f->win);
}

static int fetch_integer(const struct fixture *f, int rank, int index)
{
    int value = -1;
    MPI_Get(&value, 1, MPI_INT, rank, f->starts[rank] + 4L * index, 1, MPI_INT, f->win);
    MPI_Win_flush(rank, f->win);
    return value;
}

/* Writers keep two integers equal, but not in the middle of their epoch. */
ON_EVERY_WINDOW(an_exclusive_lock_excludes_all_others, 2 * sizeof(int))
{
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, f->win);
        int value = fetch_integer(f, 0, 0) + 1;
        put_integer(f, &value, 0, 0);
        MPI_Win_flush(0, f->win);
        put_integer(f, &value, 0, 1);
        MPI_Win_unlock(0, f->win);

        MPI_Win_lock_all(0, f->win);
        CHECK_EQUAL(fetch_integer(f, 0, 0), fetch_integer(f, 0, 1));
        MPI_Win_unlock_all(f->win);
    }
    fixture_settle(f);
    CHECK_EQUAL(*(int *)f->memory, test_rank == 0 ? ROUNDS * test_size : 0);
}

/* The sizes go as one piece and as bulk data, which is still moving when the unlock is called. */
ON_EVERY_WINDOW(an_unlock_covers_unflushed_operations, LONG_COUNT * sizeof(int))
{
    static int mine[LONG_COUNT], got[LONG_COUNT];
    for (int round = 0; round < 8; round++) {
        int count = round % 2 ? LONG_COUNT : 100;
        for (int i = 0; i < count; i++)
            mine[i] = 1 + round * test_size + test_rank;
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, f->win);
        MPI_Put(mine, count, MPI_INT, 0, f->starts[0], count, MPI_INT, f->win);
        MPI_Win_unlock(0, f->win);
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, f->win);
        MPI_Get(got, count, MPI_INT, 0, f->starts[0], count, MPI_INT, f->win);
        MPI_Win_unlock(0, f->win);
        CHECK(got[0] > round * test_size);
        for (int i = 0; i < count; i++)
            CHECK_EQUAL(got[i], got[0]);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

ON_EVERY_WINDOW(a_lock_waits_for_its_holder, sizeof(int))
{
    int value = 9;
    if (test_rank == 0)
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, f->win);
    MPI_Barrier(MPI_COMM_WORLD);
    if (test_rank == 0) {
        for (double end = MPI_Wtime() + 0.01; MPI_Wtime() < end;)
            MPI_Win_flush(0, f->win);
        put_integer(f, &value, 0, 0);
    } else {
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, f->win);
        CHECK_EQUAL(fetch_integer(f, 0, 0), value);
    }
    MPI_Win_unlock(0, f->win);

    /* Shared locks do not wait for each other. */
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, f->win);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_unlock(0, f->win);
}

ON_EVERY_WINDOW(a_rank_that_polls_under_its_lock_starves_nobody, 4 * sizeof(int))
{
    volatile int *mine = f->memory;
    int one = 1;
    for (int arrived = 0; test_rank == 0 && arrived < test_size - 1;) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, f->win);
        arrived = *mine;
        MPI_Win_unlock(0, f->win);
    }
    if (test_rank > 0) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, f->win);
        MPI_Accumulate(&one, 1, MPI_INT, 0, f->starts[0], 1, MPI_INT, MPI_SUM, f->win);
        MPI_Win_unlock(0, f->win);
    }
    fixture_settle(f);
    CHECK_EQUAL(*mine, test_rank == 0 ? test_size - 1 : 0);
}

ON_EVERY_WINDOW(a_token_passes_ranks_that_spin_on_sync, sizeof(int))
{
    volatile int *mine = f->memory;
    MPI_Win_lock_all(MPI_MODE_NOCHECK, f->win);
    for (int lap = 1; lap <= 3; lap++) {
        while (*mine < lap - (test_rank == 0))
            MPI_Win_sync(f->win);
        MPI_Accumulate(&lap, 1, MPI_INT, f->next, f->starts[f->next], 1, MPI_INT, MPI_REPLACE,
                       f->win);
        MPI_Win_flush(f->next, f->win);
    }
    MPI_Win_unlock_all(f->win);
    fixture_settle(f);
    CHECK_EQUAL(*mine, 3);
}

static MPI_Group group_of(int rank)
{
    MPI_Group world, one;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, &rank, &one);
    MPI_Group_free(&world);
    return one;
}

ON_EVERY_WINDOW(a_put_lands_between_post_and_wait, sizeof(int))
{
    MPI_Group origin = group_of(f->previous), target = group_of(f->next);
    int *mine = f->memory;
    for (int round = 1; round <= ROUNDS; round++) {
        int assertion = round % 5 ? 0 : MPI_MODE_NOCHECK;
        *mine = -1;
        MPI_Win_post(origin, assertion, f->win);
        if (assertion)
            MPI_Barrier(MPI_COMM_WORLD);
        MPI_Win_start(target, assertion, f->win);
        put_integer(f, &round, f->next, 0);
        MPI_Win_complete(f->win);
        for (int over = 0; round % 2 && !over;)
            MPI_Win_test(f->win, &over);
        if (round % 2 == 0)
            MPI_Win_wait(f->win);
        CHECK_EQUAL(*mine, round);
    }
    MPI_Group_free(&origin);
    MPI_Group_free(&target);
}

/* Rank 0 makes no MPI call until the others have all been and gone. */
static void mapped_memory_needs_no_help_from_its_owner(void)
{
    static const enum kind kinds[] = {ALLOCATED, SHARED, CREATED_ON_ALLOC_MEM};
    for (int i = 0; i < LENGTH(kinds) && fixture_is_on_one_host(); i++) {
        struct fixture f = fixture_open(kinds[i], NOBODY, sizeof(int));
        int one = 1, ticket = -1;
        while (test_rank == 0 && *(volatile int *)f.memory < test_size - 1)
            sched_yield();
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, f.win);
        MPI_Fetch_and_op(&one, &ticket, MPI_INT, 0, 0, MPI_SUM, f.win);
        MPI_Win_unlock(0, f.win);
        CHECK(test_rank == 0 ? ticket == test_size - 1 : ticket < test_size - 1);
        fixture_close(&f);
    }
}

int main(int argc, char **argv)
{
    test_start(&argc, &argv);
    RUN(an_exclusive_lock_excludes_all_others);
    RUN(an_unlock_covers_unflushed_operations);
    RUN(a_lock_waits_for_its_holder);
    RUN(a_rank_that_polls_under_its_lock_starves_nobody);
    RUN(a_token_passes_ranks_that_spin_on_sync);
    RUN(a_put_lands_between_post_and_wait);
    RUN(mapped_memory_needs_no_help_from_its_owner);
    return test_finish();
}
