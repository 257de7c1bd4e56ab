/* Threads share a window's epochs.
 * ranks: 2 */
#include "fixture.h"

#include <pthread.h>

enum { THREADS = 3, ROUNDS = 40 };

static void *count_up(void *fixture)
{
    const struct fixture *f = fixture;
    for (int i = 0, one = 1, last = -1; i < ROUNDS; i++) {
        int found = -1;
        MPI_Accumulate(&one, 1, MPI_INT, f->next, f->starts[f->next], 1, MPI_INT, MPI_SUM, f->win);
        MPI_Fetch_and_op(&one, &found, MPI_INT, f->next, f->starts[f->next], MPI_SUM, f->win);
        if (i % 2)
            MPI_Win_flush(f->next, f->win);
        else
            MPI_Win_flush_all(f->win);
        CHECK(found > last + 1);
        last = found;
    }
    return NULL;
}

ON_EVERY_WINDOW(a_flush_completes_its_own_threads_operations, sizeof(int))
{
    pthread_t threads[THREADS];
    MPI_Win_lock_all(0, f->win);
    for (int i = 0; i < THREADS; i++)
        CHECK_EQUAL(pthread_create(&threads[i], NULL, count_up, (void *)f), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    MPI_Win_unlock_all(f->win);
    fixture_settle(f);
    CHECK_EQUAL(*(int *)f->memory, 2 * THREADS * ROUNDS);
}

int main(int argc, char **argv)
{
    test_start_threaded(&argc, &argv, MPI_THREAD_MULTIPLE);
    RUN(a_flush_completes_its_own_threads_operations);
    return test_finish();
}
