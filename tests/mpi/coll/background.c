/* Nonblocking and persistent collectives overlap, outlive their arguments, and suit threads.
 * ranks: 1 2 5 */
#include "ways.h"

#include <pthread.h>

static int sum_of_ranks(void)
{
    return test_size * (test_size - 1) / 2;
}

/* More than there are tags for them. */
static void thousands_may_be_pending(void)
{
    enum { COUNT = 2500 };
    static MPI_Request requests[COUNT];
    static int values[COUNT];
    for (int i = 0; i < COUNT; i++) {
        values[i] = test_rank + i;
        MPI_Iallreduce(MPI_IN_PLACE, &values[i], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &requests[i]);
    }
    for (int i = COUNT - 1; i >= 0; i--) {
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        CHECK_EQUAL(values[i], sum_of_ranks() + i * test_size);
    }
}

static void persistent_ones_start_in_any_order(void)
{
    enum { COUNT = 4 };
    MPI_Request requests[COUNT];
    int inputs[COUNT], sums[COUNT];
    for (int i = 0; i < COUNT; i++)
        MPI_Allreduce_init(&inputs[i], &sums[i], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL,
                           &requests[i]);
    for (int round = 0; round < 10; round++) {
        for (int i = 0; i < COUNT; i++) {
            int next = (i + test_rank * round) % COUNT;
            inputs[next] = test_rank + next * round;
            MPI_Start(&requests[next]);
        }
        for (int i = 0; i < COUNT; i++) {
            MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
            CHECK_EQUAL(sums[i], sum_of_ranks() + i * round * test_size);
        }
    }
    for (int i = 0; i < COUNT; i++)
        MPI_Request_free(&requests[i]);
}

static void add_spaced(void *in, void *inout, int *count, MPI_Datatype *type) // NOLINT: MPI's
{
    (void)type;
    for (ptrdiff_t i = 0; i < *count; i++)
        ((int *)inout)[2 * i] += ((int *)in)[2 * i];
}

static void arguments_may_be_freed_meanwhile(void)
{
    MPI_Comm copy;
    MPI_Op add;
    MPI_Datatype type = spaced_int(2);
    MPI_Request request;
    int values[] = {test_rank, UNTOUCHED, 1};
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Op_create(add_spaced, true, &add);
    MPI_Iallreduce(MPI_IN_PLACE, values, 2, type, add, copy, &request);
    MPI_Comm_free(&copy);
    MPI_Op_free(&add);
    MPI_Type_free(&type);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(values[0] == sum_of_ranks() && values[1] == UNTOUCHED && values[2] == test_size);
}

/* Each rank is blocked in a receive while its part of the barrier is still to do. */
static void they_advance_inside_other_calls(void)
{
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    if (test_rank > 0)
        MPI_Recv(NULL, 0, MPI_INT, test_rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK_EQUAL(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_SUCCESS);
    if (test_rank + 1 < test_size)
        MPI_Send(NULL, 0, MPI_INT, test_rank + 1, 0, MPI_COMM_WORLD);
}

static void *reduce_repeatedly(void *own_comm)
{
    for (int round = 0; round < 100; round++) {
        MPI_Request request;
        int first = test_rank + round, second = test_rank;
        MPI_Iallreduce(MPI_IN_PLACE, &second, 1, MPI_INT, MPI_SUM, *(MPI_Comm *)own_comm, &request);
        MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MAX, *(MPI_Comm *)own_comm);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(first == test_size - 1 + round && second == sum_of_ranks());
    }
    return NULL;
}

static void threads_use_their_own_communicators(void)
{
    enum { THREADS = 3 };
    MPI_Comm comms[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
        CHECK_EQUAL(pthread_create(&threads[i], NULL, reduce_repeatedly, &comms[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        MPI_Comm_free(&comms[i]);
    }
}

int main(int argc, char **argv)
{
    test_start_threaded(&argc, &argv, MPI_THREAD_MULTIPLE);
    RUN(thousands_may_be_pending);
    RUN(persistent_ones_start_in_any_order);
    RUN(arguments_may_be_freed_meanwhile);
    RUN(they_advance_inside_other_calls);
    RUN(threads_use_their_own_communicators);
    return test_finish();
}
