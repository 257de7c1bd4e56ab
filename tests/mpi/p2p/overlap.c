/* Long messages from a sender that leaves MPI between starting them and waiting for them.
 * ranks: 2
 * variant: WEIR_CROSS_MEMORY=off
 * variant: WEIR_SHM_EAGER_LIMIT=0 */
#include "p2p.h"

#include <signal.h>
#include <sys/uio.h>
#include <unistd.h>

enum { LONG_BYTES = 3 << 20, ROUNDS = 150, AT_ONCE = 2 };

static void compute(double seconds)
{
    for (double until = MPI_Wtime() + seconds; MPI_Wtime() < until;) {
    }
}

/* Rank 0 comes back at every stage of the copy. Each side spoils its buffer as soon as it may. */
static void the_sender_may_return_at_any_moment(void)
{
    char *model = filled(LONG_BYTES + ROUNDS, 1), *zeros = test_allocate(LONG_BYTES, 1);
    char *buffers[AT_ONCE] = {test_allocate(LONG_BYTES, 1), test_allocate(LONG_BYTES, 1)};
    uint64_t seed = 7;
    for (int round = 0; round < ROUNDS; round++) {
        int longest_bytes = round % 2 ? LONG_BYTES : LARGE_BYTES * 3 / 2;
        int bytes = LARGE_BYTES + (int)test_random(&seed, longest_bytes - LARGE_BYTES);
        double away_seconds = test_random(&seed, 400) * 1e-6;
        MPI_Request requests[AT_ONCE];
        for (int i = 0; i < AT_ONCE && test_rank == 0; i++)
            memcpy(buffers[i], model + round + i, bytes);
        MPI_Barrier(WORLD);
        for (int i = 0; i < AT_ONCE; i++) {
            if (test_rank == 0)
                MPI_Isend(buffers[i], bytes, MPI_BYTE, 1, i, WORLD, &requests[i]);
            else
                MPI_Irecv(buffers[i], bytes, MPI_BYTE, 0, i, WORLD, &requests[i]);
        }
        if (test_rank == 0)
            compute(away_seconds);
        for (int i = 0; i < AT_ONCE; i++) {
            MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
            CHECK(memcmp(buffers[i], model + round + i, bytes) == 0);
            memset(buffers[i], 0, bytes);
        }
        MPI_Barrier(WORLD);
        for (int i = 0; i < AT_ONCE; i++)
            CHECK(memcmp(buffers[i], zeros, bytes) == 0);
    }
    for (int i = 0; i < AT_ONCE; i++)
        free(buffers[i]);
    free(model);
    free(zeros);
}

/* Gives both ranks the process id of rank 0 if rank 1 may read its memory, and otherwise 0. */
static int readable_sender(void)
{
    MPI_Comm host;
    int host_size;
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &host_size);
    MPI_Comm_free(&host);

    int pid = getpid(), copy;
    struct iovec here = {&copy, sizeof copy}, there = {&test_rank, sizeof test_rank};
    MPI_Bcast(&pid, 1, MPI_INT, 0, WORLD);
    MPI_Bcast(&there, sizeof there, MPI_BYTE, 0, WORLD);
    if (host_size < test_size || getenv("WEIR_CROSS_MEMORY") ||
        process_vm_readv(pid, &here, 1, &there, 1, 0) < 0)
        pid = 0;
    MPI_Bcast(&pid, 1, MPI_INT, 1, WORLD);
    return pid;
}

/* Stays outside MPI until a signal says that the message has been received. */
static void send_and_stay_away(int bytes)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    char *out = filled(bytes, 2);
    MPI_Request request;
    MPI_Isend(out, bytes, MPI_BYTE, 1, 0, WORLD, &request);
    CHECK_EQUAL(sigtimedwait(&signals, NULL, &(struct timespec){.tv_sec = 20}), SIGUSR1);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    free(out);
}

static void a_receive_needs_nothing_more_from_the_sender(void)
{
    int sender = readable_sender();
    for (int bytes = LARGE_BYTES; sender && bytes <= LONG_BYTES; bytes *= 3) {
        if (test_rank == 0) {
            send_and_stay_away(bytes);
        } else if (test_rank == 1) {
            receive_filled(bytes, 0, 0, 2);
            kill(sender, SIGUSR1);
        }
    }
}

int main(int argc, char **argv)
{
    test_start(&argc, &argv);
    RUN(the_sender_may_return_at_any_moment);
    RUN(a_receive_needs_nothing_more_from_the_sender);
    return test_finish();
}
