/* Wrong calls and truncated messages: the class, the words, the handler, and that nothing is lost.
 * ranks: 1 2
 * variant: WEIR_CROSS_MEMORY=off */
#include "p2p.h"

static void bad_arguments_have_their_classes(void)
{
    int value = 0, flag;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status;
    CHECK_CLASS(MPI_Send(&value, -1, MPI_INT, 0, 0, WORLD), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Send(NULL, 1, MPI_INT, 0, 0, WORLD), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Ssend(&value, 1, MPI_DATATYPE_NULL, 0, 0, WORLD), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Send(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Send(&value, 1, MPI_INT, 0, MPI_ANY_TAG, WORLD), MPI_ERR_TAG);
    CHECK_CLASS(MPI_Bsend(&value, 1, MPI_INT, 0, 0, MPI_COMM_NULL), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Isend(&value, 1, MPI_INT, 0, 0, WORLD, NULL), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Recv(&value, 1, MPI_INT, test_size, 0, WORLD, &status), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Irecv(&value, 1, MPI_INT, 0, -77, WORLD, &request), MPI_ERR_TAG);
    CHECK_ERROR_SAYS(MPI_Probe(4321, 0, WORLD, &status), "4321");
    CHECK_CLASS(MPI_Iprobe(0, 0, WORLD, NULL, &status), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Mprobe(0, 0, WORLD, NULL, &status), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Mrecv(&value, 1, MPI_INT, &message, &status), MPI_ERR_REQUEST);
    CHECK_CLASS(MPI_Isendrecv_replace(&value, 1, MPI_INT, 0, 0, 0, 0, WORLD, NULL), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Waitall(-1, &request, &status), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Testany(1, NULL, &value, &flag, &status), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Wait(NULL, &status), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Request_free(&request), MPI_ERR_REQUEST);
    CHECK_CLASS(MPI_Cancel(&request), MPI_ERR_REQUEST);
    CHECK_CLASS(MPI_Test_cancelled(MPI_STATUS_IGNORE, &flag), MPI_ERR_ARG);

    MPI_Barrier(WORLD);
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &flag, &status);
    CHECK(!flag);
}

static void a_used_up_handle_is_refused(void)
{
    int index, flag;
    MPI_Request request;
    MPI_Irecv(NULL, 0, MPI_INT, test_rank, 1, WORLD, &request);
    MPI_Request stale = request;
    MPI_Send(NULL, 0, MPI_INT, test_rank, 1, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_CLASS(MPI_Wait(&stale, MPI_STATUS_IGNORE), MPI_ERR_REQUEST);
    CHECK_CLASS(MPI_Waitall(1, &stale, MPI_STATUSES_IGNORE), MPI_ERR_REQUEST);
    CHECK_CLASS(MPI_Waitany(1, &stale, &index, MPI_STATUS_IGNORE), MPI_ERR_REQUEST);
    CHECK_CLASS(MPI_Testsome(1, &stale, &flag, &index, MPI_STATUSES_IGNORE), MPI_ERR_REQUEST);
}

static void only_inactive_persistent_requests_start(void)
{
    MPI_Request requests[2];
    MPI_Recv_init(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[0]);
    MPI_Irecv(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[1]);
    CHECK_ERROR_SAYS(MPI_Startall(2, requests), "not persistent");
    CHECK_CLASS(MPI_Start(&requests[0]), MPI_SUCCESS);
    CHECK_ERROR_SAYS(MPI_Start(&requests[0]), "still active");
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[0]);
}

static void truncate_one(int sent_bytes, int room_bytes, bool is_posted)
{
    char *out = filled(sent_bytes, 2), *in = test_allocate(sent_bytes, 1), number[16];
    MPI_Request send, receive;
    MPI_Status status;
    if (is_posted)
        MPI_Irecv(in, room_bytes, MPI_BYTE, previous_rank(), 2, WORLD, &receive);
    MPI_Barrier(WORLD);
    MPI_Isend(out, sent_bytes, MPI_BYTE, next_rank(), 2, WORLD, &send);
    int code = is_posted ? MPI_Wait(&receive, &status)
                         : MPI_Recv(in, room_bytes, MPI_BYTE, previous_rank(), 2, WORLD, &status);
    CHECK_CLASS(code, MPI_ERR_TRUNCATE);
    (void)snprintf(number, sizeof number, "%d", sent_bytes);
    CHECK_ERROR_SAYS(code, number);
    (void)snprintf(number, sizeof number, "%d", room_bytes);
    CHECK_ERROR_SAYS(code, number);
    CHECK_STATUS(&status, previous_rank(), 2, room_bytes);
    CHECK_FILLED(in, room_bytes, 2);
    for (int i = room_bytes; i < sent_bytes; i++)
        CHECK_EQUAL(in[i], 0);
    CHECK_CLASS(MPI_Wait(&send, MPI_STATUS_IGNORE), MPI_SUCCESS);
    free(out);
    free(in);
}

static void truncation_gives_both_sizes_and_stays_in_the_buffer(void)
{
    for (int is_posted = 0; is_posted < 2; is_posted++) {
        truncate_one(37, 19, is_posted);
        truncate_one(20000, 9001, is_posted);
        truncate_one(LARGE_BYTES, 0, is_posted);
        truncate_one(LARGE_BYTES, LARGE_BYTES - 1, is_posted);
    }
}

/* Into every second int. */
static int receive_spread(int sent_bytes, bool is_posted)
{
    char *out = filled(sent_bytes, 3);
    int count = sent_bytes / (int)sizeof(int) + 2, *in = test_allocate(count, 2 * sizeof *in);
    MPI_Datatype spread;
    MPI_Type_vector(count, 1, 2, MPI_INT, &spread);
    MPI_Type_commit(&spread);
    MPI_Request send, receive;
    if (is_posted)
        MPI_Irecv(in, 1, spread, previous_rank(), 3, WORLD, &receive);
    MPI_Barrier(WORLD);
    MPI_Isend(out, sent_bytes, MPI_PACKED, next_rank(), 3, WORLD, &send);
    int code = is_posted ? MPI_Wait(&receive, MPI_STATUS_IGNORE)
                         : MPI_Recv(in, 1, spread, previous_rank(), 3, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    MPI_Type_free(&spread);
    free(out);
    free(in);
    return code;
}

static void a_short_message_must_end_between_elements(void)
{
    for (int is_posted = 0; is_posted < 2; is_posted++) {
        CHECK_CLASS(receive_spread(8, is_posted), MPI_SUCCESS);
        CHECK_CLASS(receive_spread(7, is_posted), MPI_ERR_TYPE);
        CHECK_ERROR_SAYS(receive_spread(1000001, is_posted), "1000001 bytes");
    }
}

static int handled_count;
static MPI_Comm handled_comm;

static void count_error(MPI_Comm *comm, int *code, ...)
{
    (void)code;
    handled_comm = *comm;
    handled_count++;
}

/* Three receives, of which the second is persistent, on `comm`, and too short. */
static void start_one_bad_of_three(MPI_Comm comm, MPI_Request requests[3])
{
    static int in[3];
    MPI_Irecv(&in[0], 1, MPI_INT, test_rank, 0, WORLD, &requests[0]);
    MPI_Recv_init(&in[1], 1, MPI_INT, test_rank, 1, comm, &requests[1]);
    MPI_Start(&requests[1]);
    MPI_Irecv(&in[2], 1, MPI_INT, test_rank, 2, WORLD, &requests[2]);
    MPI_Ssend((int[]){1, 2}, 2, MPI_INT, test_rank, 1, comm);
    MPI_Ssend(&test_rank, 1, MPI_INT, test_rank, 0, WORLD);
    MPI_Ssend(&test_rank, 1, MPI_INT, test_rank, 2, WORLD);
}

static int complete_in_form(int form, MPI_Request requests[3], MPI_Status statuses[3])
{
    int count, indices[3];
    switch (form) {
    case 0:
        return MPI_Waitall(3, requests, statuses);
    case 1:
        return MPI_Testall(3, requests, &count, statuses);
    case 2:
        return MPI_Waitsome(3, requests, &count, indices, statuses);
    default:
        return MPI_Testsome(3, requests, &count, indices, statuses);
    }
}

static void a_failure_among_several_goes_to_its_status_and_its_handler(void)
{
    MPI_Comm comm;
    MPI_Errhandler handler;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_create_errhandler(count_error, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Errhandler_free(&handler);
    for (int form = 0; form < 4; form++) {
        MPI_Request requests[3];
        MPI_Status statuses[3];
        memset(statuses, 1, sizeof statuses);
        start_one_bad_of_three(comm, requests);
        CHECK_EQUAL(complete_in_form(form, requests, statuses), MPI_ERR_IN_STATUS);
        CHECK(handled_count == form + 1 && handled_comm == comm);
        for (int i = 0; i < 3; i++)
            CHECK_CLASS(statuses[i].MPI_ERROR, i == 1 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
        CHECK(requests[0] == MPI_REQUEST_NULL && requests[2] == MPI_REQUEST_NULL);
        MPI_Request_free(&requests[1]);
    }
    MPI_Comm_free(&comm);
}

int main(int argc, char **argv)
{
    test_start(&argc, &argv);
    test_return_errors();
    RUN(bad_arguments_have_their_classes);
    RUN(a_used_up_handle_is_refused);
    RUN(only_inactive_persistent_requests_start);
    RUN(truncation_gives_both_sizes_and_stays_in_the_buffer);
    RUN(a_short_message_must_end_between_elements);
    RUN(a_failure_among_several_goes_to_its_status_and_its_handler);
    return test_finish();
}
