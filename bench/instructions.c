/* instructions MESSAGES QUEUED SOURCE: rank 0 exchanges small messages with rank 1, under
 * callgrind, which counts only the two counted_*() functions. Every other rank has spoken to rank 0
 * and is idle, and SOURCE has left QUEUED messages there. Rank 0 waits outside MPI, for a signal,
 * so no count includes spinning. */
#include "timing.h"

#include <signal.h>
#include <unistd.h>

enum { BATCH = 32, WARM_BATCHES = 100, TAG_QUEUED = 1, TAG_PID };

static void counted_send(int bytes, int to)
{
    send_bytes(bytes, to);
}

static void counted_receive(int bytes, int from)
{
    receive_bytes(bytes, from);
}

/* Called through these, they are never inlined. */
static void (*volatile const call_send)(int, int) = counted_send;
static void (*volatile const call_receive)(int, int) = counted_receive;

static void ask(long batches, const sigset_t *signals)
{
    for (long batch = -WARM_BATCHES; batch < batches; batch++) {
        int number;
        for (int i = 0; i < BATCH; i++)
            (batch < 0 ? send_bytes : call_send)(8, 1);
        sigwait(signals, &number);
        for (int i = 0; i < BATCH; i++)
            (batch < 0 ? receive_bytes : call_receive)(8, 1);
    }
}

static void answer(long batches, int first_pid)
{
    for (long batch = -WARM_BATCHES; batch < batches; batch++) {
        for (int i = 0; i < BATCH; i++)
            receive_bytes(8, 0);
        for (int i = 0; i < BATCH; i++)
            send_bytes(8, 0);
        kill(first_pid, SIGUSR1);
    }
}

int main(int argc, char **argv)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    start(&argc, &argv);
    long messages = strtol(argv[1], NULL, 10), queued = strtol(argv[2], NULL, 10);
    int source = (int)strtol(argv[3], NULL, 10), first_pid = getpid();

    for (long i = 0; rank == source && i < queued; i++)
        MPI_Send(NULL, 0, MPI_BYTE, 0, TAG_QUEUED, MPI_COMM_WORLD);
    for (int peer = 1; rank == 0 && peer < size; peer++) {
        receive_bytes(8, peer);
        MPI_Send(&first_pid, 1, MPI_INT, peer, TAG_PID, MPI_COMM_WORLD);
    }
    if (rank > 0) {
        send_bytes(8, 0);
        MPI_Recv(&first_pid, 1, MPI_INT, 0, TAG_PID, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    if (rank == 0)
        ask(messages / BATCH, &signals);
    if (rank == 1)
        answer(messages / BATCH, first_pid);

    for (long i = 0; rank == 0 && i < queued; i++)
        MPI_Recv(NULL, 0, MPI_BYTE, source, TAG_QUEUED, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int peer = 2; rank == 0 && peer < size; peer++)
        send_bytes(0, peer);
    if (rank >= 2)
        receive_bytes(0, 0);
    return MPI_Finalize();
}
