/* Senders on one host take turns at a receiver, whether it waits or tests.
 * ranks: 3 */
#include "p2p.h"

#include <stdatomic.h>
#include <unistd.h>

/* Each sender's messages fit its ring, and its first credit at the default budget. */
enum { MESSAGES = 200, LONGEST_TURN = 64 };

static int receive_from_any(bool tests)
{
    MPI_Request request;
    MPI_Status status;
    MPI_Irecv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, 0, WORLD, &request);
    for (int is_done = 0; tests && !is_done;)
        MPI_Test(&request, &is_done, &status);
    if (!tests)
        MPI_Wait(&request, &status);
    return status.MPI_SOURCE;
}

/* Until each sender has a ring of its own. */
static void warm_up(void)
{
    for (int i = 0; i < 100; i++) {
        for (int sender = 1; sender < 3; sender++) {
            int peer = test_rank == 0 ? sender : test_rank == sender ? 0 : MPI_PROC_NULL;
            MPI_Sendrecv(NULL, 0, MPI_BYTE, peer, 1, NULL, 0, MPI_BYTE, peer, 1, WORLD,
                         MPI_STATUS_IGNORE);
        }
    }
}

static int longest_turn(atomic_int *stage, bool tests)
{
    /* No message may be taken in before all are there. */
    *stage = 1;
    while (*stage < 3)
        usleep(1000);
    *stage = 0;
    int longest = 0;
    for (int i = 0, turn = 0, last = 0; i < MESSAGES; i++) {
        int sender = receive_from_any(tests);
        turn = sender == last ? turn + 1 : 1;
        longest = turn > longest ? turn : longest;
        last = sender;
    }
    for (int i = 0; i < MESSAGES; i++)
        receive_from_any(false);
    return longest;
}

static void no_sender_is_starved(void)
{
    MPI_Comm host;
    MPI_Win window;
    MPI_Aint bytes;
    atomic_int *stage;
    int host_size, unit;
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &host_size);
    MPI_Win_allocate_shared(sizeof *stage, 1, MPI_INFO_NULL, host, &stage, &window);
    *stage = 0;
    MPI_Win_shared_query(window, 0, &bytes, &unit, &stage);
    for (int tests = 0; tests < 2 && host_size == 3 && !getenv("WEIR_BUDGET"); tests++) {
        warm_up();
        if (test_rank == 0) {
            int longest = longest_turn(stage, tests);
            if (longest > LONGEST_TURN)
                FAIL("one sender had a turn of %d messages", longest);
            continue;
        }
        while (*stage == 0)
            usleep(1000);
        for (int i = 0; i < MESSAGES; i++)
            MPI_Send(NULL, 0, MPI_BYTE, 0, 0, WORLD);
        ++*stage;
    }
    MPI_Win_free(&window);
    MPI_Comm_free(&host);
}

int main(int argc, char **argv)
{
    test_start(&argc, &argv);
    RUN(no_sender_is_starved);
    return test_finish();
}
