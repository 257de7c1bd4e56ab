/* Several threads of each rank send, receive and wait at once.
 * ranks: 1 2 */
#include "p2p.h"

#include <pthread.h>
#include <stdatomic.h>

enum { THREAD_COUNT = 4, ROUNDS = 200 };

struct worker {
    pthread_t thread;
    void (*work)(int thread);
    int number;
};

static void *worker_main(void *state)
{
    struct worker *worker = state;
    worker->work(worker->number);
    return NULL;
}

static void run_threads(void (*work)(int thread))
{
    struct worker workers[THREAD_COUNT];
    for (int i = 0; i < THREAD_COUNT; i++) {
        workers[i] = (struct worker){.work = work, .number = i};
        CHECK_EQUAL(pthread_create(&workers[i].thread, NULL, worker_main, &workers[i]), 0);
    }
    for (int i = 0; i < THREAD_COUNT; i++)
        pthread_join(workers[i].thread, NULL);
}

/* Even threads send to the odd ones of the next rank. */
static void stream(int thread)
{
    char *out = filled(LARGE_BYTES, thread / 2);
    for (int round = 0; round < ROUNDS; round++) {
        int bytes = round % 40 ? round : LARGE_BYTES;
        if (thread % 2)
            receive_filled(bytes, previous_rank(), thread / 2, thread / 2);
        else
            (round % 3 ? MPI_Send : MPI_Ssend)(out, bytes, MPI_BYTE, next_rank(), thread / 2,
                                               WORLD);
    }
    free(out);
}

static void blocking_calls_let_other_threads_in(void)
{
    run_threads(stream);
}

static atomic_int probed_sum;

static void probe_and_receive(int thread)
{
    for (int round = 0; round < ROUNDS; round++) {
        int out = thread * ROUNDS + round, in;
        MPI_Request send;
        MPI_Message message;
        MPI_Status status;
        MPI_Isend(&out, 1, MPI_INT, next_rank(), out, WORLD, &send);
        MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, &status);
        MPI_Mrecv(&in, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
        CHECK_EQUAL(in, status.MPI_TAG);
        probed_sum += in;
        MPI_Wait(&send, MPI_STATUS_IGNORE);
    }
}

static void each_probed_message_goes_to_one_thread(void)
{
    run_threads(probe_and_receive);
    int total = THREAD_COUNT * ROUNDS;
    CHECK_EQUAL(probed_sum, total * (total - 1) / 2);
}

/* Each thread has a long array, which the thread before it completes from the far end. */
static void wait_for_any(int thread)
{
    MPI_Request requests[ROUNDS];
    int values[ROUNDS], next = (thread + 1) % THREAD_COUNT;
    for (int i = 0; i < ROUNDS; i++)
        MPI_Irecv(&values[i], 1, MPI_INT, previous_rank(), thread * ROUNDS + i, WORLD,
                  &requests[i]);
    for (int i = ROUNDS - 1, index; i >= 0; i--) {
        send_int(i, next_rank(), next * ROUNDS + i);
        MPI_Waitany(ROUNDS, requests, &index, MPI_STATUS_IGNORE);
        CHECK(index != MPI_UNDEFINED);
        CHECK_EQUAL(values[index], index);
    }
}

static void threads_search_their_own_arrays(void)
{
    run_threads(wait_for_any);
}

static MPI_Request shared[2];

static void finish_or_wait(int thread)
{
    MPI_Status status;
    int cancelled;
    if (thread == 0) {
        MPI_Request copy = shared[0];
        MPI_Wait(&copy, MPI_STATUS_IGNORE);
        MPI_Cancel(&shared[1]);
    } else if (thread == 1) {
        MPI_Request copy = shared[1];
        MPI_Wait(&copy, &status);
        MPI_Test_cancelled(&status, &cancelled);
        CHECK(cancelled);
    } else if (thread == THREAD_COUNT - 1) {
        nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
        MPI_Grequest_complete(shared[0]);
    }
}

static int query(void *state, MPI_Status *status)
{
    (void)state;
    return MPI_Status_set_cancelled(status, 0);
}

static int release(void *state)
{
    ++*(int *)state;
    return MPI_SUCCESS;
}

static int cancel(void *state, int is_complete)
{
    FAIL("cancel_fn ran, with %p and %d", state, is_complete);
}

static void one_thread_ends_the_wait_of_another(void)
{
    int release_count = 0;
    MPI_Grequest_start(query, release, cancel, &release_count, &shared[0]);
    MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_SELF, &shared[1]);
    run_threads(finish_or_wait);
    CHECK_EQUAL(release_count, 1);
}

int main(int argc, char **argv)
{
    test_start_threaded(&argc, &argv, MPI_THREAD_MULTIPLE);
    RUN(blocking_calls_let_other_threads_in);
    RUN(each_probed_message_goes_to_one_thread);
    RUN(threads_search_their_own_arrays);
    RUN(one_thread_ends_the_wait_of_another);
    return test_finish();
}
