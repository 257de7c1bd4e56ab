/* Freed or cancelled sends take a bounded amount of memory, and all arrive in order. Under the
 * tiny budget they take a quarter of a million round trips, each of which may have to wait for a
 * processor on a busy machine.
 * ranks: 2
 * timeout: 180
 * env: WEIR_BUDGET=1m
 * variant: WEIR_SHM_EAGER_LIMIT=0 */
#include "away.h"

#include <malloc.h>

/* A request for each would take 10 MB. */
enum { COUNT = 60000, BATCH = 500, ALLOWED_BYTES = 4 << 20 };

static int *numbers;

static size_t heap_bytes(void)
{
    return mallinfo2().uordblks + mallinfo2().hblkhd;
}

static void check_all_arrive(void (*start_and_free)(int first), bool received_late)
{
    size_t before_bytes = heap_bytes();
    if (test_rank == 0) {
        for (int first = 0; first < COUNT; first += BATCH)
            start_and_free(first);
        send_int(0, 1, 1);
        CHECK(heap_bytes() < before_bytes + ALLOWED_BYTES);
    } else {
        if (received_late)
            receive_int(0, 1);
        for (int i = 0; i < COUNT; i++)
            CHECK_EQUAL(receive_int(0, 0), i);
        if (!received_late)
            receive_int(0, 1);
    }
    MPI_Barrier(WORLD);
}

static void free_each_at_once(int first)
{
    for (int i = first; i < first + BATCH; i++) {
        MPI_Request request;
        MPI_Issend(&numbers[i], 1, MPI_INT, 1, 0, WORLD, &request);
        MPI_Request_free(&request);
    }
}

static void free_after_a_test(int first)
{
    MPI_Request requests[BATCH];
    int done;
    for (int i = 0; i < BATCH; i++)
        (i % 2 ? MPI_Issend : MPI_Isend)(&numbers[first + i], 1, MPI_INT, 1, 0, WORLD,
                                         &requests[i]);
    MPI_Testall(BATCH, requests, &done, MPI_STATUSES_IGNORE);
    for (int i = 0; i < BATCH && !done; i++)
        MPI_Request_free(&requests[i]);
}

static void free_persistent_ones(int first)
{
    for (int i = first; i < first + BATCH; i++) {
        MPI_Request request;
        MPI_Ssend_init(&numbers[i], 1, MPI_INT, 1, 0, WORLD, &request);
        MPI_Start(&request);
        MPI_Request_free(&request);
    }
}

static void synchronous_sends_are_bounded(void)
{
    check_all_arrive(free_each_at_once, true);
    check_all_arrive(free_each_at_once, false);
}

static void sends_that_were_held_for_a_while_are_bounded(void)
{
    check_all_arrive(free_after_a_test, true);
}

static void persistent_sends_are_bounded(void)
{
    check_all_arrive(free_persistent_ones, true);
}

/* Rank 1 comes back only when rank 0 is seen to be waiting for it. */
static void copies_of_cancelled_sends_are_bounded(void)
{
    enum { SENDS = 40 };
    int neighbour = neighbour_pid();
    char *data = filled(LARGE_BYTES, 5);
    size_t before_bytes = heap_bytes();
    int sent_count = 0;
    for (int i = 0; neighbour && test_rank == 0 && i < SENDS; i++) {
        MPI_Request request;
        MPI_Status status;
        int done, cancelled;
        if (i == 0)
            stay_away();
        MPI_Isend(data, LARGE_BYTES, MPI_BYTE, 1, 0, WORLD, &request);
        MPI_Cancel(&request);
        MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
        CHECK(heap_bytes() < before_bytes + ALLOWED_BYTES);
        if (!done || i == SENDS - 1) {
            let_go(neighbour);
            neighbour = 0;
        }
        MPI_Wait(&request, &status);
        MPI_Test_cancelled(&status, &cancelled);
        sent_count += !cancelled;
    }
    if (neighbour && test_rank == 1) {
        let_go(neighbour);
        stay_away();
    }
    MPI_Bcast(&sent_count, 1, MPI_INT, 0, WORLD);
    for (int i = 0; test_rank == 1 && i < sent_count; i++)
        receive_filled(LARGE_BYTES, 0, 0, 5);
    free(data);
}

int main(int argc, char **argv)
{
    test_start(&argc, &argv);
    numbers = spaced_numbers(COUNT, 1);
    MPI_Barrier(WORLD); /* a provider may make its fixed pools at the first message */
    RUN(synchronous_sends_are_bounded);
    RUN(sends_that_were_held_for_a_while_are_bounded);
    RUN(persistent_sends_are_bounded);
    RUN(copies_of_cancelled_sends_are_bounded);
    free(numbers);
    return test_finish();
}
