/* Speeds between two ranks, for bench/network.py: a name and a figure on each line. Every time is
 * the median of several passes, which the argument "brief" cuts to one step each. With the argument
 * "peers" and any number of ranks, it measures instead what first contact with the ranks of the
 * second half costs rank 0, and with "idle" only rank 0's memory. */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST = 4 << 20, WINDOW = 64, PASSES = 15, SWEEP_SIZES = 112 };

static int rank, size;
static bool is_brief;
static char outgoing[LARGEST], incoming[LARGEST];

static void send_bytes(int bytes, int to)
{
    MPI_Send(outgoing, bytes, MPI_BYTE, to, 0, MPI_COMM_WORLD);
}

static void receive_bytes(int bytes, int from)
{
    MPI_Recv(incoming, bytes, MPI_BYTE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void round_trip(int bytes)
{
    if (rank == 0)
        send_bytes(bytes, 1);
    receive_bytes(bytes, 1 - rank);
    if (rank == 1)
        send_bytes(bytes, 0);
}

static void nonblocking_window(int bytes)
{
    MPI_Request requests[WINDOW];
    MPI_Status statuses[WINDOW];
    for (int i = 0; i < WINDOW; i++) {
        if (rank == 0)
            MPI_Isend(&outgoing[i * bytes], bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &requests[i]);
        else
            MPI_Irecv(&incoming[i * bytes], bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &requests[i]);
    }
    MPI_Waitall(WINDOW, requests, statuses);
    (rank == 0 ? receive_bytes : send_bytes)(0, 1 - rank);
}

static void blocking_message(int bytes)
{
    (rank == 0 ? send_bytes : receive_bytes)(bytes, 1 - rank);
}

/* Microseconds a step, until both ranks are done. */
static double pass_time(void (*step)(int), int bytes, int steps)
{
    steps = is_brief ? 1 : steps;
    round_trip(0);
    double start = MPI_Wtime();
    for (int i = 0; i < steps; i++)
        step(bytes);
    if (step == blocking_message)
        round_trip(0);
    return (MPI_Wtime() - start) * 1e6 / steps;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *times, int count)
{
    qsort(times, count, sizeof *times, ascending);
    return times[count / 2];
}

static void report(const char *name, double figure)
{
    if (rank == 0)
        printf("%s %.4g\n", name, figure);
}

static void measure(const char *name, void (*step)(int), int bytes, int steps, int messages)
{
    double times[PASSES];
    for (int pass = 0; pass < PASSES; pass++)
        times[pass] = pass_time(step, bytes, steps) / messages;
    report(name, median(times, PASSES));
}

/* From 64 bytes to 1 MiB in steps of 9%: the most that time grows faster than size. */
static void sweep(void)
{
    static double times[SWEEP_SIZES][PASSES];
    int bytes[SWEEP_SIZES] = {64};
    for (int i = 1; i < SWEEP_SIZES; i++)
        bytes[i] = bytes[i - 1] + bytes[i - 1] / 11;
    for (int pass = 0; pass < PASSES; pass++)
        for (int i = 0; i < SWEEP_SIZES; i++)
            times[i][pass] = pass_time(round_trip, bytes[i], 8 + 100000 / (bytes[i] + 2000));

    double worst = 0;
    int worst_bytes = 0;
    for (int i = 1; i < SWEEP_SIZES; i++) {
        double step =
            median(times[i], PASSES) / median(times[i - 1], PASSES) * bytes[i - 1] / bytes[i];
        if (step > worst) {
            worst = step;
            worst_bytes = bytes[i];
        }
    }
    report("worst_step", worst);
    report("worst_step_at_KB", worst_bytes / 1000.0);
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
    for (int i = 0; i < 100; i++)
        exchange_with(first, 60000);
    double kib = resident_kib();
    for (int i = 0; i < count; i++) {
        double start = MPI_Wtime();
        exchange_with(first + 1 + i, 8);
        times[i] = (MPI_Wtime() - start) * 1e6;
        exchange_with(first + 1 + i, 60000);
    }
    report("first_contact_us", median(times, count));
    report("KiB_per_peer", (resident_kib() - kib) / count);
    free(times);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const char *mode = argc > 1 ? argv[1] : "";
    is_brief = strcmp(mode, "brief") == 0;
    if (strcmp(mode, "peers") == 0) {
        first_contacts();
    } else if (strcmp(mode, "idle") == 0) {
        MPI_Barrier(MPI_COMM_WORLD);
        report("idle_MiB", resident_kib() / 1024);
    } else {
        memset(outgoing, 1, sizeof outgoing);
        measure("latency_8B", round_trip, 8, 1000, 2);
        measure("latency_60KB", round_trip, 60000, 100, 2);
        measure("latency_4MiB", round_trip, LARGEST, 6, 2);
        measure("stream_8B", nonblocking_window, 8, 50, WINDOW);
        measure("blocking_stream_8B", blocking_message, 8, 4000, 1);
        sweep();
    }
    MPI_Finalize();
    return 0;
}
