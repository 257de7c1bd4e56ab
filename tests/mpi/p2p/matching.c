/* Which message a receive or a probe gets.
 * ranks: 1 3
 * variant: WEIR_SHM_EAGER_LIMIT=0 WEIR_SELF_EAGER_LIMIT=0 */
#include "p2p.h"

enum { MESSAGE_COUNT = 1500, TAG_COUNT = 7, LONGEST_INTS = 20000 };

/* The same on every rank, so that the receiver knows what was sent. */
static struct {
    int tag, ints;
    bool is_taken;
} script[MESSAGE_COUNT];

static void write_script(uint64_t seed)
{
    for (int i = 0; i < MESSAGE_COUNT; i++) {
        script[i].tag = (int)test_random(&seed, TAG_COUNT);
        script[i].ints = 1 + (int)test_random(&seed, test_random(&seed, 30) ? 40 : LONGEST_INTS);
        script[i].is_taken = false;
    }
}

/* Picks a source and tag that some message still matches, and says which MPI must choose. */
static int choose_receive(uint64_t *seed, int *source, int *tag)
{
    int some = (int)test_random(seed, MESSAGE_COUNT);
    while (script[some].is_taken)
        some = (some + 1) % MESSAGE_COUNT;
    *source = test_random(seed, 2) ? previous_rank() : MPI_ANY_SOURCE;
    *tag = test_random(seed, 4) ? script[some].tag : MPI_ANY_TAG;
    int first = 0;
    while (script[first].is_taken || (*tag != MPI_ANY_TAG && script[first].tag != *tag))
        first++;
    script[first].is_taken = true;
    return first;
}

/* Each message begins with its number. */
static int *start_script(MPI_Request *sends)
{
    int *numbers = spaced_numbers(MESSAGE_COUNT + LONGEST_INTS, 1);
    for (int i = 0; i < MESSAGE_COUNT; i++)
        MPI_Isend(&numbers[i], script[i].ints, MPI_INT, next_rank(), script[i].tag, WORLD,
                  &sends[i]);
    return numbers;
}

static void check_message(const int *in, const MPI_Status *status, int number)
{
    CHECK_EQUAL(in[0], number);
    CHECK_STATUS(status, previous_rank(), script[number].tag, script[number].ints * sizeof(int));
    CHECK_EQUAL(in[script[number].ints - 1], number + script[number].ints - 1);
}

static void receive_some_way(uint32_t way, int *in, int source, int tag, MPI_Status *status)
{
    MPI_Message message;
    int found = 0;
    if (way == 0) {
        MPI_Probe(source, tag, WORLD, status);
        source = status->MPI_SOURCE;
        tag = status->MPI_TAG;
    }
    while (way == 1 && !found)
        MPI_Iprobe(source, tag, WORLD, &found, status);
    while (way == 2 && !found)
        MPI_Improbe(source, tag, WORLD, &found, &message, status);
    if (way == 3)
        MPI_Mprobe(source, tag, WORLD, &message, status);
    if (way == 2 || way == 3)
        MPI_Mrecv(in, LONGEST_INTS, MPI_INT, &message, status);
    else
        MPI_Recv(in, LONGEST_INTS, MPI_INT, source, tag, WORLD, status);
}

static void a_receive_gets_the_oldest_message_that_matches(void)
{
    static MPI_Request sends[MESSAGE_COUNT];
    static int in[LONGEST_INTS];
    uint64_t seed = 1;
    write_script(seed);
    int *numbers = start_script(sends);
    for (int i = 0; i < MESSAGE_COUNT; i++) {
        int source, tag, number = choose_receive(&seed, &source, &tag);
        MPI_Status status;
        receive_some_way(test_random(&seed, 8), in, source, tag, &status);
        check_message(in, &status, number);
    }
    MPI_Waitall(MESSAGE_COUNT, sends, MPI_STATUSES_IGNORE);
    free(numbers);
}

static void a_message_gets_the_oldest_receive_that_matches(void)
{
    static MPI_Request sends[MESSAGE_COUNT], receives[MESSAGE_COUNT];
    static int *in[MESSAGE_COUNT], wanted[MESSAGE_COUNT];
    uint64_t seed = 2;
    write_script(seed);
    for (int i = 0; i < MESSAGE_COUNT; i++) {
        int source, tag;
        wanted[i] = choose_receive(&seed, &source, &tag);
        in[i] = test_allocate(script[wanted[i]].ints, sizeof(int));
        MPI_Irecv(in[i], script[wanted[i]].ints, MPI_INT, source, tag, WORLD, &receives[i]);
    }
    MPI_Barrier(WORLD);
    int *numbers = start_script(sends);
    for (int i = 0; i < MESSAGE_COUNT; i++) {
        MPI_Status status;
        MPI_Wait(&receives[i], &status);
        check_message(in[i], &status, wanted[i]);
        free(in[i]);
    }
    MPI_Waitall(MESSAGE_COUNT, sends, MPI_STATUSES_IGNORE);
    free(numbers);
}

static void communicators_do_not_mix(void)
{
    MPI_Comm other;
    MPI_Comm_dup(WORLD, &other);
    int one = 1, got = 0, found;
    MPI_Request send;
    MPI_Isend(&one, 1, MPI_INT, next_rank(), 0, other, &send);
    MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, other, MPI_STATUS_IGNORE);
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &found, MPI_STATUS_IGNORE);
    CHECK(!found);
    MPI_Recv(&got, 1, MPI_INT, previous_rank(), 0, other, MPI_STATUS_IGNORE);
    CHECK_EQUAL(got, 1);
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    MPI_Comm_free(&other);
}

static void a_taken_message_is_hidden_and_outlives_its_communicator(void)
{
    MPI_Comm other;
    MPI_Comm_dup(WORLD, &other);
    char *out = filled(LARGE_BYTES, 3), *in = test_allocate(LARGE_BYTES, 1);
    MPI_Request requests[2];
    MPI_Message message;
    MPI_Status statuses[2];
    int found;
    MPI_Isend(out, LARGE_BYTES, MPI_BYTE, next_rank(), 6, other, &requests[0]);
    MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, other, &message, MPI_STATUS_IGNORE);
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, other, &found, MPI_STATUS_IGNORE);
    CHECK(!found);
    MPI_Comm_free(&other);
    MPI_Imrecv_c(in, LARGE_BYTES, MPI_BYTE, &message, &requests[1]);
    MPI_Waitall(2, requests, statuses);
    CHECK_STATUS(&statuses[1], previous_rank(), 6, LARGE_BYTES);
    CHECK_FILLED(in, LARGE_BYTES, 3);
    free(out);
    free(in);
}

static void the_largest_tag_works(void)
{
    int *limit, found, got;
    MPI_Comm_get_attr(WORLD, MPI_TAG_UB, &limit, &found);
    CHECK(found && *limit >= 1 << 30);
    MPI_Status status;
    MPI_Sendrecv(limit, 1, MPI_INT, next_rank(), *limit, &got, 1, MPI_INT, previous_rank(), *limit,
                 WORLD, &status);
    CHECK_STATUS(&status, previous_rank(), *limit, sizeof got);
}

int main(int argc, char **argv)
{
    test_start(&argc, &argv);
    RUN(a_receive_gets_the_oldest_message_that_matches);
    RUN(a_message_gets_the_oldest_receive_that_matches);
    RUN(communicators_do_not_mix);
    RUN(a_taken_message_is_hidden_and_outlives_its_communicator);
    RUN(the_largest_tag_works);
    return test_finish();
}
