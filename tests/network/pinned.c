/* Rank 0 contacts every other rank in turn, and must pin little more memory for that. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { KIB_FOR_A_PEER = 128 };

static long pinned_kib(void)
{
    char line[256];
    long kib = 0;
    FILE *status = fopen("/proc/self/status", "re");
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, "VmPin:", 6) == 0)
            kib = strtol(line + 6, NULL, 10);
    if (status)
        (void)fclose(status);
    return kib;
}

int main(int argc, char **argv)
{
    setenv("WEIR_ON_DEADLOCK", "ignore", 1); /* or waiting ranks would connect before their turn */
    MPI_Init(&argc, &argv);
    int rank, size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (rank > 0) {
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        return MPI_Finalize();
    }
    MPI_Ssend(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
    long first_kib = pinned_kib();
    for (int peer = 2; peer < size; peer++)
        MPI_Ssend(NULL, 0, MPI_INT, peer, 0, MPI_COMM_WORLD);
    long last_kib = pinned_kib();
    printf("pinned: %ld KiB with one peer, %ld KiB with %d\n", first_kib, last_kib, size - 1);
    MPI_Finalize();
    return first_kib == 0 || last_kib - first_kib > (long)KIB_FOR_A_PEER * size;
}
