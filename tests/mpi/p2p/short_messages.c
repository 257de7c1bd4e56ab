/* A pair that has exchanged many short messages takes a shortcut, which must match, count and
 * refuse as the general path does.
 * ranks: 2
 * variant: WEIR_BUDGET=64K */
#include "p2p.h"

#include <unistd.h>

enum { ROUNDS = 200, ROOM_BYTES = 32 };

static void every_length_arrives_with_its_status(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        int bytes = round % (ROOM_BYTES + 1);
        char *out = filled(bytes, round), in[ROOM_BYTES + 1] = {0};
        MPI_Status status;
        if (test_rank == 0)
            MPI_Send(out, bytes, MPI_BYTE, 1, round, WORLD);
        MPI_Recv(in, ROOM_BYTES, MPI_BYTE, 1 - test_rank, round, WORLD, &status);
        if (test_rank == 1)
            MPI_Send(out, bytes, MPI_BYTE, 0, round, WORLD);
        CHECK_STATUS(&status, 1 - test_rank, round, bytes);
        CHECK_FILLED(in, bytes, round);
        CHECK_EQUAL(in[bytes], 0);
        free(out);
    }
}

static int receive_on(int tag, MPI_Comm comm)
{
    int value = -1;
    MPI_Recv(&value, 1, MPI_INT, 0, tag, comm, MPI_STATUS_IGNORE);
    return value;
}

static void nothing_is_overtaken(void)
{
    MPI_Comm other;
    MPI_Comm_dup(WORLD, &other);
    for (int round = 0; round < ROUNDS; round++) {
        static const int tags[] = {0, 0, 0, 1, 2, 1};
        for (int i = 0; test_rank == 0 && i < LENGTH(tags); i++)
            MPI_Send(&i, 1, MPI_INT, 1, tags[i], i == 2 ? other : WORLD);
        if (test_rank == 0)
            continue;
        int first = -1;
        MPI_Request request;
        MPI_Irecv(&first, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &request);
        CHECK_EQUAL(receive_on(0, WORLD), 1);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK_EQUAL(first, 0);
        CHECK_EQUAL(receive_on(2, WORLD), 4);
        CHECK_EQUAL(receive_on(1, WORLD), 3);
        CHECK_EQUAL(receive_on(1, WORLD), 5);
        CHECK_EQUAL(receive_on(0, other), 2);
    }
    MPI_Comm_free(&other);
}

static void mistakes_are_still_errors(void)
{
    test_return_errors();
    int values[2] = {1, 2}, peer = 1 - test_rank;
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Send(values, 2, MPI_INT, peer, 0, WORLD);
        CHECK_CLASS(MPI_Recv(values, 1, MPI_INT, peer, 0, WORLD, MPI_STATUS_IGNORE),
                    MPI_ERR_TRUNCATE);
    }
    CHECK_CLASS(MPI_Send(NULL, 1, MPI_INT, peer, 0, WORLD), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Send(values, -1, MPI_INT, peer, 0, WORLD), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Send(values, 1, MPI_DATATYPE_NULL, peer, 0, WORLD), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Send(values, 1, MPI_INT, 2, 0, WORLD), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Send(values, 1, MPI_INT, peer, -9, WORLD), MPI_ERR_TAG);
    CHECK_CLASS(MPI_Isend(values, 1, MPI_INT, peer, 0, WORLD, NULL), MPI_ERR_ARG);
}

/* A run of messages for posted receives is taken in one loop, which these kinds must break. */
enum oddity { WILDCARD, OTHER_ORDER, TOO_LONG, SYNCHRONOUS, IN_A_CELL, ODDITY_COUNT };
enum { RUN_LENGTH = 24, ODD_PLACE = 9, LONG_BYTES = 100 };

static int run_bytes(enum oddity oddity, int place)
{
    return place == ODD_PLACE && oddity == IN_A_CELL ? LONG_BYTES : place + 1;
}

static void run_send(enum oddity oddity)
{
    MPI_Request requests[RUN_LENGTH];
    char out[RUN_LENGTH][LONG_BYTES];
    MPI_Barrier(WORLD);
    for (int i = 0; i < RUN_LENGTH; i++) {
        int tag = oddity == OTHER_ORDER && i / 2 == ODD_PLACE / 2 ? i ^ 1 : i;
        test_fill(out[i], LONG_BYTES, (uint64_t)tag);
        (oddity == SYNCHRONOUS && i == ODD_PLACE ? MPI_Issend : MPI_Isend)(
            out[i], run_bytes(oddity, tag), MPI_BYTE, 1, tag, WORLD, &requests[i]);
    }
    MPI_Waitall(RUN_LENGTH, requests, MPI_STATUSES_IGNORE);
}

static void run_receive(enum oddity oddity)
{
    MPI_Request requests[RUN_LENGTH];
    char in[RUN_LENGTH][LONG_BYTES] = {{0}};
    for (int i = 0; i < RUN_LENGTH; i++)
        MPI_Irecv(in[i], oddity == TOO_LONG && i == ODD_PLACE ? 1 : LONG_BYTES, MPI_BYTE,
                  oddity == WILDCARD && i == ODD_PLACE ? MPI_ANY_SOURCE : 0, i, WORLD,
                  &requests[i]);
    MPI_Barrier(WORLD);
    usleep(200);
    for (int i = 0; i < RUN_LENGTH; i++) {
        MPI_Status status;
        int code = MPI_Wait(&requests[i], &status);
        if (oddity == TOO_LONG && i == ODD_PLACE) {
            CHECK_CLASS(code, MPI_ERR_TRUNCATE);
            CHECK_EQUAL(in[i][1], 0);
            continue;
        }
        CHECK_CLASS(code, MPI_SUCCESS);
        CHECK_STATUS(&status, 0, i, run_bytes(oddity, i));
        CHECK_FILLED(in[i], run_bytes(oddity, i), i);
    }
}

static void a_run_fills_the_receives_that_it_matches(void)
{
    test_return_errors();
    for (int round = 0; round < ROUNDS; round++)
        (test_rank == 0 ? run_send : run_receive)((enum oddity)(round % ODDITY_COUNT));
}

int main(int argc, char **argv)
{
    test_start(&argc, &argv);
    RUN(every_length_arrives_with_its_status);
    RUN(nothing_is_overtaken);
    RUN(a_run_fills_the_receives_that_it_matches);
    RUN(mistakes_are_still_errors);
    return test_finish();
}
