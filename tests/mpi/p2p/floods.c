/* Floods, and programs that need more buffering than there is memory for, still get every message
 * in order.
 * ranks: 3
 * variant: WEIR_BUDGET=64k WEIR_CROSS_MEMORY=off */
#include "p2p.h"

enum { FLOOD = 30000, MARKER_TAG = FLOOD };

static void flood(int dest)
{
    for (int i = 0; i < FLOOD; i++)
        send_int(i, dest, 0);
}

static void drain(int source)
{
    for (int i = 0; i < FLOOD; i++)
        CHECK_EQUAL(receive_int(source, 0), i);
}

static void senders_are_served_one_after_another(void)
{
    if (test_rank > 0)
        flood(0);
    for (int source = test_size - 1; test_rank == 0 && source > 0; source--)
        drain(source);
}

static void the_last_message_can_be_received_first(void)
{
    if (test_rank > 0) {
        flood(0);
        send_int(-5, 0, MARKER_TAG);
        return;
    }
    for (int i = 1; i < test_size; i++)
        CHECK_EQUAL(receive_int(MPI_ANY_SOURCE, MARKER_TAG), -5);
    for (int source = 1; source < test_size; source++)
        drain(source);
}

static void a_backlog_can_be_received_in_reverse(void)
{
    static MPI_Request sends[FLOOD];
    int *numbers = spaced_numbers(FLOOD, 1);
    for (int i = 0; i < FLOOD; i++)
        MPI_Isend(&numbers[i], 1, MPI_INT, next_rank(), i, WORLD, &sends[i]);
    for (int i = FLOOD - 1; i >= 0; i--)
        CHECK_EQUAL(receive_int(i % 2 ? previous_rank() : MPI_ANY_SOURCE, i), i);
    MPI_Waitall(FLOOD, sends, MPI_STATUSES_IGNORE);
    free(numbers);
}

static void everyone_may_send_before_receiving(void)
{
    enum { BYTES = 3 << 20 };
    char *out = filled(BYTES, test_rank);
    flood(next_rank());
    MPI_Send(out, BYTES, MPI_BYTE, next_rank(), 1, WORLD);
    MPI_Send(out, BYTES, MPI_BYTE, test_rank, 2, WORLD);
    free(out);
    MPI_Barrier(WORLD);
    receive_filled(BYTES, test_rank, 2, test_rank);
    drain(previous_rank());
    receive_filled(BYTES, previous_rank(), 1, previous_rank());
}

static void a_receiver_may_wait_for_a_third_rank_that_waits_for_the_flooder(void)
{
    if (test_rank == 1) {
        flood(0);
        send_int(1, 2, MARKER_TAG);
    } else if (test_rank == 2) {
        send_int(receive_int(1, MARKER_TAG) + 1, 0, MARKER_TAG);
    } else if (test_rank == 0) {
        for (int found = 0; !found;)
            MPI_Iprobe(2, MARKER_TAG, WORLD, &found, MPI_STATUS_IGNORE);
        CHECK_EQUAL(receive_int(2, MARKER_TAG), 2);
        drain(1);
    }
}

static void freed_sends_keep_their_order(void)
{
    int *numbers = spaced_numbers(FLOOD, 1);
    for (int i = 0; i < FLOOD; i++) {
        MPI_Request request;
        MPI_Isend(&numbers[i], 1, MPI_INT, next_rank(), 0, WORLD, &request);
        MPI_Request_free(&request);
    }
    drain(previous_rank());
    MPI_Barrier(WORLD);
    free(numbers);
}

int main(int argc, char **argv)
{
    test_start(&argc, &argv);
    RUN(senders_are_served_one_after_another);
    RUN(the_last_message_can_be_received_first);
    RUN(a_backlog_can_be_received_in_reverse);
    RUN(everyone_may_send_before_receiving);
    RUN(a_receiver_may_wait_for_a_third_rank_that_waits_for_the_flooder);
    RUN(freed_sends_keep_their_order);
    return test_finish();
}
