/* For bench/network.py. With the argument "peers" and 4 or more ranks, it measures what first
 * contact with the ranks of the second half costs rank 0, and with "idle" only rank 0's memory. */
#include "timing.h"

#include <string.h>

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double resident_kib(void)
{
    char line[256];
    double kib = 0;
    FILE *rollup = fopen("/proc/self/smaps_rollup", "r");
    while (fgets(line, sizeof line, rollup) && sscanf(line, "Rss: %lf", &kib) != 1) {
    }
    fclose(rollup);
    return kib;
}

static void exchange_with(int peer, int bytes)
{
    if (rank == 0) {
        send_bytes(bytes, peer);
        receive_bytes(bytes, peer);
    } else if (rank == peer) {
        receive_bytes(bytes, 0);
        send_bytes(bytes, 0);
    }
}

/* The first peer brings in the buffers that all share. The rest are counted, each after a message
 * long enough to fill what the provider keeps for a connection. */
static void first_contacts(void)
{
    int first = size / 2, count = size - first - 1;
    double *times = calloc(count, sizeof *times);
    /* Buffers are used in turn, so a steady rhythm would leave every other one untouched. */
    for (int i = 0; i < 500; i++)
        exchange_with(first, i % 5 == 0 ? 8 : 60000);
    double kib = resident_kib();
    for (int i = 0; i < count; i++) {
        double began = MPI_Wtime();
        exchange_with(first + 1 + i, 8);
        times[i] = (MPI_Wtime() - began) * 1e6;
        exchange_with(first + 1 + i, 60000);
    }
    qsort(times, count, sizeof *times, ascending);
    report("first_contact_us", times[count / 2]);
    report("KiB_per_peer", (resident_kib() - kib) / count);
    free(times);
}

int main(int argc, char **argv)
{
    start(&argc, &argv);
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "peers") == 0) {
        first_contacts();
    } else {
        MPI_Barrier(MPI_COMM_WORLD);
        report("idle_MiB", resident_kib() / 1024);
    }
    MPI_Finalize();
    return 0;
}
