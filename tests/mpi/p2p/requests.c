/* The lives of requests: persistent, cancelled, freed early, and generalized.
 * ranks: 1 2 */
#include "p2p.h"

static bool wait_says_cancelled(MPI_Request *request)
{
    MPI_Status status;
    int cancelled;
    MPI_Wait(request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    return cancelled;
}

static void persistent_requests_outlive_their_type_and_communicator(void)
{
    enum { COUNT = 40000 };
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Datatype type = spaced_int(2);
    int *out = spaced_numbers(COUNT, 2), *in = test_allocate(2 * COUNT, sizeof(int));
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Send_init_c(out, COUNT, type, next_rank(), 1, comm, &requests[0]);
    MPI_Recv_init_c(in, COUNT, type, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &requests[1]);
    MPI_Type_free(&type);
    MPI_Comm_free(&comm);
    for (int round = 0; round < 5; round++) {
        memset(in, 0, 2 * COUNT * sizeof(int));
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, statuses);
        CHECK_STATUS(&statuses[1], previous_rank(), 1, COUNT * sizeof(int));
        check_spaced_numbers(in, COUNT, 2);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    free(out);
    free(in);
}

static void a_cancelled_receive_leaves_the_message_to_the_next(void)
{
    int value = -1;
    MPI_Request request;
    MPI_Recv_init(&value, 1, MPI_INT, MPI_ANY_SOURCE, 2, WORLD, &request);
    MPI_Start(&request);
    MPI_Cancel(&request);
    CHECK(wait_says_cancelled(&request));
    MPI_Barrier(WORLD);
    send_int(5, next_rank(), 2);
    MPI_Probe(previous_rank(), 2, WORLD, MPI_STATUS_IGNORE);
    CHECK_EQUAL(value, -1);

    MPI_Start(&request);
    MPI_Cancel(&request);
    if (wait_says_cancelled(&request))
        value = receive_int(previous_rank(), 2);
    CHECK_EQUAL(value, 5);
    MPI_Request_free(&request);
}

static void cancel_one_send(int bytes, bool is_synchronous, bool has_arrived)
{
    char *out = filled(bytes, 4);
    MPI_Request request;
    (is_synchronous ? MPI_Issend : MPI_Isend)(out, bytes, MPI_BYTE, next_rank(), 3, WORLD,
                                              &request);
    if (has_arrived) {
        MPI_Probe(previous_rank(), 3, WORLD, MPI_STATUS_IGNORE);
        MPI_Barrier(WORLD);
    }
    MPI_Cancel(&request);
    int cancelled = wait_says_cancelled(&request), found;
    CHECK(cancelled || !is_synchronous);
    free(out);

    MPI_Sendrecv_replace(&cancelled, 1, MPI_INT, next_rank(), 4, previous_rank(), 4, WORLD,
                         MPI_STATUS_IGNORE);
    if (!cancelled)
        receive_filled(bytes, previous_rank(), 3, 4);
    MPI_Iprobe(previous_rank(), 3, WORLD, &found, MPI_STATUS_IGNORE);
    CHECK(!found);
    MPI_Barrier(WORLD);
}

static void a_send_is_either_cancelled_or_delivered(void)
{
    for (int choice = 0; choice < 8; choice++)
        cancel_one_send(choice & 1 ? LARGE_BYTES : 8, choice & 2, choice & 4);
}

static void freed_requests_carry_on(void)
{
    char *out = filled(LARGE_BYTES, 5), *in = test_allocate(LARGE_BYTES, 1);
    MPI_Request request;
    MPI_Irecv(in, LARGE_BYTES, MPI_BYTE, previous_rank(), 5, WORLD, &request);
    MPI_Request_free(&request);
    MPI_Isend(out, LARGE_BYTES, MPI_BYTE, next_rank(), 6, WORLD, &request);
    MPI_Request_free(&request);
    MPI_Send_init(out, LARGE_BYTES, MPI_BYTE, next_rank(), 6, WORLD, &request);
    MPI_Start(&request);
    MPI_Request_free(&request);
    CHECK(request == MPI_REQUEST_NULL);

    MPI_Ssend(out, LARGE_BYTES, MPI_BYTE, next_rank(), 5, WORLD);
    receive_filled(LARGE_BYTES, previous_rank(), 6, 5);
    receive_filled(LARGE_BYTES, previous_rank(), 6, 5);
    /* Only word from both neighbours can tell that the freed requests are over. */
    MPI_Barrier(WORLD);
    CHECK_FILLED(in, LARGE_BYTES, 5);
    free(out);
    free(in);
}

/* Generalized requests. Each callback adds a letter to the log. */

struct log {
    char letters[8];
    int free_result;
};

static void log_add(struct log *log, char letter)
{
    log->letters[strlen(log->letters)] = letter;
}

static int query(void *log, MPI_Status *status)
{
    log_add(log, 'q');
    status->MPI_SOURCE = 11;
    status->MPI_TAG = 12;
    MPI_Status_set_cancelled(status, 0);
    return MPI_Status_set_elements(status, MPI_BYTE, 13);
}

static int release(void *log)
{
    log_add(log, 'f');
    return ((struct log *)log)->free_result;
}

static int cancel(void *log, int is_complete)
{
    log_add(log, is_complete ? 'C' : 'c');
    return MPI_SUCCESS;
}

static void a_generalized_request_runs_its_callbacks_in_order(void)
{
    struct log log = {0};
    MPI_Request request;
    MPI_Status status;
    int flag;
    MPI_Grequest_start(query, release, cancel, &log, &request);
    MPI_Test(&request, &flag, &status);
    CHECK(!flag);
    MPI_Cancel(&request);
    MPI_Grequest_complete(request);
    MPI_Cancel(&request);
    MPI_Request_get_status(request, &flag, MPI_STATUS_IGNORE);
    MPI_Wait(&request, &status);
    CHECK_STRING(log.letters, "cCqqf");
    CHECK_STATUS(&status, 11, 12, 13);
}

static void a_freed_generalized_request_goes_when_it_is_complete(void)
{
    struct log log = {.free_result = MPI_ERR_IO};
    MPI_Request request;
    MPI_Grequest_start(query, release, cancel, &log, &request);
    MPI_Request copy = request;
    MPI_Request_free(&request);
    CHECK_STRING(log.letters, "");
    test_return_errors();
    CHECK_CLASS(MPI_Grequest_complete(copy), MPI_ERR_IO);
    CHECK_STRING(log.letters, "f");
    CHECK_CLASS(MPI_Grequest_complete(copy), MPI_ERR_REQUEST);
}

static void a_generalized_request_in_a_long_array_is_freed_by_its_wait(void)
{
    static MPI_Request requests[200];
    struct log log = {0};
    int index, flag;
    for (int i = 0; i < LENGTH(requests); i++)
        requests[i] = MPI_REQUEST_NULL;
    MPI_Grequest_start(query, release, cancel, &log, &requests[150]);
    MPI_Testany(LENGTH(requests), requests, &index, &flag, MPI_STATUS_IGNORE);
    CHECK(!flag);
    MPI_Grequest_complete(requests[150]);
    MPI_Waitany(LENGTH(requests), requests, &index, MPI_STATUS_IGNORE);
    CHECK_EQUAL(index, 150);
    CHECK_STRING(log.letters, "qf");
}

int main(int argc, char **argv)
{
    test_start(&argc, &argv);
    RUN(persistent_requests_outlive_their_type_and_communicator);
    RUN(a_cancelled_receive_leaves_the_message_to_the_next);
    RUN(a_send_is_either_cancelled_or_delivered);
    RUN(freed_requests_carry_on);
    RUN(a_generalized_request_runs_its_callbacks_in_order);
    RUN(a_generalized_request_in_a_long_array_is_freed_by_its_wait);
    RUN(a_freed_generalized_request_goes_when_it_is_complete);
    return test_finish();
}
