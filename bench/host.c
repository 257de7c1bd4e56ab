/* Speeds between two ranks on one host, for bench/compare.py. Senders write and receivers read
 * every byte, as programs do. With "sizes" it gives latency against size instead, and with "empty"
 * it only starts and stops. */
#include "timing.h"

#include <string.h>

static void used_round_trip(int bytes)
{
    for (int turn = 0; turn < 2; turn++) {
        if (turn == rank) {
            memset(outgoing, incoming[0] + 1, (size_t)bytes);
            send_bytes(bytes, 1 - rank);
        } else {
            receive_bytes(bytes, 1 - rank);
            if (memcmp(incoming, incoming + 1, (size_t)bytes - 1) != 0)
                MPI_Abort(MPI_COMM_WORLD, 1);
        }
    }
}

static void barrier(int bytes)
{
    (void)bytes;
    MPI_Barrier(MPI_COMM_WORLD);
}

static void allreduce(int bytes)
{
    memset(outgoing, 0, (size_t)bytes);
    MPI_Allreduce(outgoing, incoming, bytes / 8, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void latency_by_size(void)
{
    for (int power = 8; power <= LARGEST; power *= 2) {
        for (int bytes = power; bytes < 2 * power && bytes <= LARGEST; bytes += power / 2) {
            char name[16];
            snprintf(name, sizeof name, "%d", bytes);
            measure(name, used_round_trip, bytes, 2 + 2000000 / (bytes + 4000), 2);
        }
    }
}

int main(int argc, char **argv)
{
    start(&argc, &argv);
    if (argc == 1) {
        measure("latency_8B", used_round_trip, 8, 6000, 2);
        measure("latency_1KiB", used_round_trip, 1 << 10, 2500, 2);
        measure("latency_60KB", used_round_trip, 60000, 200, 2);
        measure("latency_4MiB", used_round_trip, LARGEST, 5, 2);
        measure("stream_8B", nonblocking_window, 8, 600, WINDOW);
        measure("barrier", barrier, 0, 6000, 1);
        measure("allreduce_8B", allreduce, 8, 6000, 1);
        measure("allreduce_1MiB", allreduce, 1 << 20, 12, 1);
        sweep(400000);
    } else if (strcmp(argv[1], "sizes") == 0) {
        latency_by_size();
    }
    return MPI_Finalize();
}
