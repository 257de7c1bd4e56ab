/* Buffered sends and their buffers. A rank's large messages to itself stay in the buffer for as
 * long as it neither receives them nor idles, which makes the accounting visible. ranks: 1 2
 * variant: WEIR_STRICT=on */
#include "p2p.h"

enum { CHARGE = LARGE_BYTES + MPI_BSEND_OVERHEAD, GUARD = 0x5a };

static char *payload;

static int send_to_self(int bytes, int tag, MPI_Comm comm)
{
    int rank;
    MPI_Comm_rank(comm, &rank);
    return MPI_Bsend(payload, bytes, MPI_BYTE, rank, tag, comm);
}

/* At an odd address, between two bytes that must stay as they are. */
static char *attach(int bytes)
{
    char *memory = test_allocate(bytes + 2, 1);
    memory[0] = memory[bytes + 1] = GUARD;
    CHECK_CLASS(MPI_Buffer_attach(memory + 1, bytes), MPI_SUCCESS);
    return memory;
}

static void detach(char *memory, int bytes)
{
    void *address;
    int size;
    MPI_Buffer_detach(&address, &size);
    CHECK(address == memory + 1);
    CHECK_EQUAL(size, bytes);
    CHECK(memory[0] == GUARD && memory[bytes + 1] == GUARD);
    memset(memory, 0, bytes);
    free(memory);
}

static void a_message_needs_its_size_and_the_overhead(void)
{
    CHECK_CLASS(send_to_self(1, 0, WORLD), MPI_ERR_BUFFER);
    char *memory = attach(CHARGE - 1);
    int code = send_to_self(LARGE_BYTES, 0, WORLD);
    CHECK_CLASS(code, MPI_ERR_BUFFER);
    CHECK_ERROR_SAYS(code, "300000");
    CHECK_CLASS(send_to_self(LARGE_BYTES - 1, 0, WORLD), MPI_SUCCESS);
    CHECK_CLASS(send_to_self(0, 0, WORLD), MPI_ERR_BUFFER);
    receive_filled(LARGE_BYTES - 1, test_rank, 0, 1);
    detach(memory, CHARGE - 1);
}

/* Messages leave in a random order, which fragments the buffer. */
static void whatever_adds_up_fits(void)
{
    enum { ROOM = 4 * CHARGE, SLOTS = 8 };
    char *memory = attach(ROOM);
    int sizes[SLOTS] = {0}, charged = 0;
    uint64_t seed = 7;
    for (int step = 0; step < 150 + SLOTS; step++) {
        int slot = step < 150 ? (int)test_random(&seed, SLOTS) : step - 150;
        if (sizes[slot]) {
            receive_filled(sizes[slot], test_rank, slot, 1);
            charged -= sizes[slot] + MPI_BSEND_OVERHEAD;
        }
        int room = ROOM - charged - MPI_BSEND_OVERHEAD;
        int bytes = LARGE_BYTES - (int)test_random(&seed, LARGE_BYTES / 2);
        sizes[slot] = step >= 150 || room <= 0 ? 0 : bytes < room ? bytes : room;
        if (sizes[slot]) {
            CHECK_CLASS(send_to_self(sizes[slot], slot, WORLD), MPI_SUCCESS);
            charged += sizes[slot] + MPI_BSEND_OVERHEAD;
        }
    }
    detach(memory, ROOM);
}

static void both_sides_may_send_first_and_detach_last(void)
{
    enum { COUNT = 50000 };
    MPI_Datatype type = spaced_int(2);
    int packed_bytes, *out = spaced_numbers(COUNT, 2), *in = test_allocate(COUNT, sizeof(int));
    MPI_Pack_size(COUNT, type, WORLD, &packed_bytes);
    char *memory = attach(packed_bytes + MPI_BSEND_OVERHEAD);
    CHECK_CLASS(MPI_Bsend_c(out, COUNT, type, next_rank(), 1, WORLD), MPI_SUCCESS);
    memset(out, 0, 2 * COUNT * sizeof(int));
    MPI_Recv(in, COUNT, MPI_INT, previous_rank(), 1, WORLD, MPI_STATUS_IGNORE);
    detach(memory, packed_bytes + MPI_BSEND_OVERHEAD);
    check_spaced_numbers(in, COUNT, 1);
    MPI_Type_free(&type);
    free(out);
    free(in);
}

static void a_flush_covers_only_earlier_messages(void)
{
    char *memory = attach(2 * CHARGE);
    MPI_Request flush;
    send_to_self(LARGE_BYTES, 1, WORLD);
    MPI_Buffer_iflush(&flush);
    send_to_self(LARGE_BYTES, 2, WORLD);
    receive_filled(LARGE_BYTES, test_rank, 1, 1);
    MPI_Wait(&flush, MPI_STATUS_IGNORE);
    CHECK_CLASS(send_to_self(LARGE_BYTES, 3, WORLD), MPI_SUCCESS);
    receive_filled(LARGE_BYTES, test_rank, 3, 1);
    receive_filled(LARGE_BYTES, test_rank, 2, 1);
    CHECK_CLASS(MPI_Buffer_flush(), MPI_SUCCESS);
    detach(memory, 2 * CHARGE);
}

static void a_failed_start_leaves_the_request_inactive(void)
{
    MPI_Request request;
    MPI_Bsend_init(payload, 10, MPI_BYTE, test_rank, 4, WORLD, &request);
    CHECK_CLASS(MPI_Start(&request), MPI_ERR_BUFFER);
    char *memory = attach(CHARGE);
    CHECK_CLASS(MPI_Start(&request), MPI_SUCCESS);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    receive_filled(10, test_rank, 4, 1);
    detach(memory, CHARGE);
}

static void there_is_one_buffer_at_a_time(void)
{
    void *address = payload;
    MPI_Count size = 1;
    CHECK_CLASS(MPI_Buffer_detach_c(&address, &size), MPI_SUCCESS);
    CHECK(address == NULL && size == 0);
    CHECK_CLASS(MPI_Buffer_attach(payload, -1), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Buffer_attach(NULL, 100), MPI_ERR_BUFFER);
    char *memory = attach(100);
    CHECK_CLASS(MPI_Buffer_attach_c(payload, 100), MPI_ERR_BUFFER);
    detach(memory, 100);
}

static void an_automatic_buffer_takes_everything(void)
{
    enum { COUNT = 3000 };
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    for (int i = 0; i < COUNT; i++)
        CHECK_CLASS(MPI_Bsend(payload, i % 100 ? i : LARGE_BYTES, MPI_BYTE, next_rank(), i, WORLD),
                    MPI_SUCCESS);
    for (int i = 0; i < COUNT; i++)
        receive_filled(i % 100 ? i : LARGE_BYTES, previous_rank(), i, 1);
    void *address;
    int size;
    MPI_Buffer_detach(&address, &size);
    CHECK(address == MPI_BUFFER_AUTOMATIC);
}

static void check_buffer_has_room(MPI_Comm comm, bool has_room)
{
    CHECK_CLASS(send_to_self(100, 5, comm), has_room ? MPI_SUCCESS : MPI_ERR_BUFFER);
    char in[100];
    if (has_room)
        MPI_Recv(in, sizeof in, MPI_BYTE, 0, 5, comm, MPI_STATUS_IGNORE);
}

static void the_nearest_buffer_serves(void)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
    MPI_Group_from_session_pset(session, "mpi://SELF", &group);
    MPI_Comm_create_from_group(group, "buffered", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm);
    MPI_Group_free(&group);

    char *memory = attach(CHARGE), tiny[8];
    check_buffer_has_room(comm, true);
    MPI_Session_attach_buffer(session, tiny, sizeof tiny);
    check_buffer_has_room(comm, false);
    check_buffer_has_room(MPI_COMM_SELF, true);
    MPI_Comm_attach_buffer(comm, MPI_BUFFER_AUTOMATIC, 0);
    check_buffer_has_room(comm, true);

    MPI_Request flushes[2];
    MPI_Comm_iflush_buffer(comm, &flushes[0]);
    MPI_Session_iflush_buffer(session, &flushes[1]);
    CHECK_CLASS(MPI_Waitall(2, flushes, MPI_STATUSES_IGNORE), MPI_SUCCESS);
    void *address;
    int size;
    MPI_Session_detach_buffer(session, &address, &size);
    CHECK(address == tiny && size == sizeof tiny);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
    detach(memory, CHARGE);
}

int main(int argc, char **argv)
{
    test_start(&argc, &argv);
    test_return_errors();
    payload = filled(LARGE_BYTES, 1);
    RUN(a_message_needs_its_size_and_the_overhead);
    RUN(whatever_adds_up_fits);
    RUN(both_sides_may_send_first_and_detach_last);
    RUN(a_flush_covers_only_earlier_messages);
    RUN(a_failed_start_leaves_the_request_inactive);
    RUN(there_is_one_buffer_at_a_time);
    RUN(an_automatic_buffer_takes_everything);
    RUN(the_nearest_buffer_serves);
    free(payload);
    return test_finish();
}
