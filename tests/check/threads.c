/* Threads that exceed their level, or race. A thread that blocks makes each race certain. */
#include "scenario.h"

#include <pthread.h>
#include <unistd.h>

static MPI_Request request;
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

static pthread_t start(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, body, argument) == 0);
    return thread;
}

static void run_twice(void *(*body)(void *), void *first, void *second)
{
    pthread_t threads[] = {start(body, first), start(body, second)};
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
}

static void *barrier_in_turn(void *unused)
{
    for (int i = 0; i < 20; i++) {
        pthread_mutex_lock(&turn);
        MPI_Barrier(WORLD);
        pthread_mutex_unlock(&turn);
    }
    return unused;
}

static void *barrier(void *comm)
{
    MPI_Barrier(comm ? *(MPI_Comm *)comm : WORLD);
    return NULL;
}

static void *receive(void *unused)
{
    MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    return unused;
}

static void *wait_for_request(void *unused)
{
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return unused;
}

static void *finalize(void *unused)
{
    MPI_Finalize();
    return unused;
}

static void *rest(void *unused)
{
    pause();
    return unused;
}

SCENARIO(call_from_worker, 2, "error thread-level", "/MPI_THREAD_SINGLE/", "/in MPI_Init/",
         "/in barrier/")
{
    pthread_join(start(barrier, NULL), NULL);
}

SCENARIO(thread_is_started, 1, "note thread-level")
{
    start(rest, NULL);
}

SCENARIO(funneled_call_from_worker, 2, "error thread-level", "/MPI_THREAD_FUNNELED/")
{
    pthread_join(start(barrier, NULL), NULL);
}

SCENARIO(funneled_worker_only_rests, 2, "clean")
{
    start(rest, NULL);
    MPI_Barrier(WORLD);
}

SCENARIO(serialized_calls_at_once, 1, "error thread-level", "/at once/",
         "/in receive[^$]*in receive/")
{
    run_twice(receive, NULL, NULL);
}

SCENARIO(serialized_calls_in_turn, 2, "clean")
{
    run_twice(barrier_in_turn, NULL, NULL);
}

SCENARIO(serialized_finalize_in_worker, 1, "error thread-finalize", "/in finalize/")
{
    pthread_join(start(finalize, NULL), NULL);
    exit(0);
}

SCENARIO(multiple_collectives_at_once, 2, "error thread-collective-race", "/one communicator/")
{
    if (rank == 0)
        run_twice(barrier, NULL, NULL);
    pause();
}

SCENARIO(multiple_collectives_in_turn, 2, "clean")
{
    run_twice(barrier_in_turn, NULL, NULL);
}

SCENARIO(multiple_collectives_apart, 2, "clean")
{
    MPI_Comm other;
    MPI_Comm_dup(WORLD, &other);
    run_twice(barrier, NULL, &other);
    MPI_Comm_free(&other);
}

SCENARIO(multiple_waits_for_one_request, 1, "error thread-request-race", "/in wait_for_request/")
{
    MPI_Irecv(NULL, 0, MPI_INT, 0, 0, WORLD, &request);
    start(wait_for_request, NULL);
    for (int done = 0; !done;)
        MPI_Testall(1, &request, &done, MPI_STATUSES_IGNORE); /* here */
}

SCENARIO(multiple_cancel_during_wait, 1, "clean")
{
    MPI_Irecv(NULL, 0, MPI_INT, 0, 0, WORLD, &request);
    MPI_Request copy = request;
    pthread_t waiter = start(wait_for_request, NULL);
    usleep(50000);
    int done;
    MPI_Request_get_status(copy, &done, MPI_STATUS_IGNORE);
    MPI_Cancel(&copy);
    pthread_join(waiter, NULL);
}

static void *send_and_stay(void *unused)
{
    MPI_Sendrecv(NULL, 0, MPI_INT, 0, 1, NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    return unused;
}

SCENARIO(multiple_finalize_during_call, 1, "error thread-finalize", "/in MPI_Sendrecv/")
{
    start(send_and_stay, NULL);
    MPI_Recv(NULL, 0, MPI_INT, 0, 1, WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize(); /* here */
}
