/* What the benchmark programs share. Each prints lines of a name and a figure, from rank 0. */
#ifndef BENCH_TIMING_H
#define BENCH_TIMING_H

#include <mpi.h>

#include <stdio.h>
#include <stdlib.h>

enum { LARGEST = 4 << 20 };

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

static inline void send_bytes(int bytes, int to)
{
    MPI_Send(outgoing, bytes, MPI_BYTE, to, 0, MPI_COMM_WORLD);
}

static inline void receive_bytes(int bytes, int from)
{
    MPI_Recv(incoming, bytes, MPI_BYTE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

#endif
