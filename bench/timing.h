/* What the benchmark programs share. Each prints lines of a name and a figure, from rank 0. */
#ifndef BENCH_TIMING_H
#define BENCH_TIMING_H

#include <mpi.h>

#include <stdio.h>
#include <stdlib.h>

enum { LARGEST = 4 << 20, WINDOW = 64, PASSES = 15, SWEEP_SIZES = 112 };

static int rank, size;
static char *outgoing, *incoming;

static inline void start(int *argc, char ***argv)
{
    MPI_Init(argc, argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    outgoing = calloc(LARGEST, 1);
    incoming = calloc(LARGEST, 1);
}

static inline void report(const char *name, double figure)
{
    if (rank == 0)
        printf("%s %.4g\n", name, figure);
}

/* Steps. */

static inline void send_bytes(int bytes, int to)
{
    MPI_Send(outgoing, bytes, MPI_BYTE, to, 0, MPI_COMM_WORLD);
}

static inline void receive_bytes(int bytes, int from)
{
    MPI_Recv(incoming, bytes, MPI_BYTE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static inline void round_trip(int bytes)
{
    if (rank == 0)
        send_bytes(bytes, 1);
    receive_bytes(bytes, 1 - rank);
    if (rank == 1)
        send_bytes(bytes, 0);
}

static inline void nonblocking_window(int bytes)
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

static inline void blocking_message(int bytes)
{
    (rank == 0 ? send_bytes : receive_bytes)(bytes, 1 - rank);
}

/* Timing. */

/* Microseconds a step, until both ranks are done. */
static inline double pass_time(void (*step)(int), int bytes, int steps)
{
    round_trip(0);
    double began = MPI_Wtime();
    for (int i = 0; i < steps; i++)
        step(bytes);
    if (step == blocking_message)
        round_trip(0);
    return (MPI_Wtime() - began) * 1e6 / steps;
}

static inline int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static inline double median(double *times)
{
    qsort(times, PASSES, sizeof *times, ascending);
    return times[PASSES / 2];
}

static inline void measure(const char *name, void (*step)(int), int bytes, int steps, int messages)
{
    double times[PASSES];
    for (int pass = 0; pass < PASSES; pass++)
        times[pass] = pass_time(step, bytes, steps) / messages;
    report(name, median(times));
}

/* From 64 bytes to 1 MiB in steps of 9%: the most that time grows faster than size. A pass at one
 * size moves about `pass_bytes` each way. */
static inline void sweep(int pass_bytes)
{
    static double times[SWEEP_SIZES][PASSES];
    int bytes[SWEEP_SIZES] = {64};
    for (int i = 1; i < SWEEP_SIZES; i++)
        bytes[i] = bytes[i - 1] + bytes[i - 1] / 11;
    for (int pass = 0; pass < PASSES; pass++)
        for (int i = 0; i < SWEEP_SIZES; i++)
            times[i][pass] = pass_time(round_trip, bytes[i], 8 + pass_bytes / (bytes[i] + 2000));

    double worst = 0;
    for (int i = 1; i < SWEEP_SIZES; i++) {
        double step = median(times[i]) / median(times[i - 1]) * bytes[i - 1] / bytes[i];
        worst = step > worst ? step : worst;
    }
    report("worst_step", worst);
}

#endif
