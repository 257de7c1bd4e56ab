/* A million live requests, and a message whose size does not fit an int.
 * ranks: 2 */
#include "p2p.h"

/* A search that began afresh for each completion would outlast the time limit. */
static void a_million_requests_complete_in_a_scattered_order(void)
{
    enum { COUNT = 1 << 20, STEP = 1000003 };
    if (test_rank > 0)
        return;
    MPI_Request *requests = test_allocate(COUNT, sizeof(MPI_Request));
    int *values = test_allocate(COUNT, sizeof(int)), index;
    for (int i = 0; i < COUNT; i++)
        MPI_Irecv(&values[i], 1, MPI_INT, 0, i, WORLD, &requests[i]);
    for (int64_t i = 0; i < COUNT; i++) {
        int place = (int)(i * STEP % COUNT);
        send_int(place, 0, place);
        MPI_Waitany(COUNT, requests, &index, MPI_STATUS_IGNORE);
        CHECK_EQUAL(index, place);
        CHECK_EQUAL(values[place], place);
    }
    MPI_Waitany(COUNT, requests, &index, MPI_STATUS_IGNORE);
    CHECK_EQUAL(index, MPI_UNDEFINED);
    free(requests);
    free(values);
}

/* The sender's memory is untouched but for a mark here and there, so only the receiver needs it. */
static void a_message_may_exceed_two_gibibytes(void)
{
    const MPI_Count bytes = ((MPI_Count)1 << 31) + 4099, spacing = (bytes - 1) / 6;
    char *data = test_allocate((size_t)bytes, 1);
    MPI_Request request;
    MPI_Status status;
    if (test_rank == 0)
        MPI_Irecv_c(data, bytes, MPI_BYTE, 1, 0, WORLD, &request);
    MPI_Barrier(WORLD);
    if (test_rank == 1) {
        for (int mark = 0; mark <= 6; mark++)
            data[mark * spacing] = (char)(mark + 1);
        MPI_Send_c(data, bytes, MPI_BYTE, 0, 0, WORLD);
    } else {
        MPI_Wait(&request, &status);
        CHECK_STATUS(&status, 1, 0, bytes);
        for (int mark = 0; mark <= 6; mark++)
            CHECK_EQUAL(data[mark * spacing], mark + 1);
    }
    free(data);
}

int main(int argc, char **argv)
{
    test_start(&argc, &argv);
    RUN(a_million_requests_complete_in_a_scattered_order);
    /* It takes seconds, and a posted receive uses none of the budget. */
    if (!getenv("WEIR_BUDGET"))
        RUN(a_message_may_exceed_two_gibibytes);
    return test_finish();
}
