/* Spawns 2 ranks, hears from both and disconnects, so many times in a row. It prints the median
 * time of MPI_Comm_spawn, and what the parent has gained since the tenth round. Any MPI can build
 * it.
 *
 * usage: mpiexec -n 1 spawn ROUNDS */
#include <mpi.h>

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { CHILDREN = 2, WARM_ROUNDS = 10 };

struct holdings {
    long descriptors, peak_kib;
};

static struct holdings holdings_read(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    struct holdings now = {.peak_kib = usage.ru_maxrss};
    DIR *folder = opendir("/proc/self/fd");
    while (readdir(folder))
        now.descriptors++;
    closedir(folder);
    return now;
}

static int compare_times(const void *one, const void *other)
{
    return (*(const double *)one > *(const double *)other) -
           (*(const double *)one < *(const double *)other);
}

static double spawn_once(char *program)
{
    MPI_Comm children;
    double start = MPI_Wtime();
    MPI_Comm_spawn(program, MPI_ARGV_NULL, CHILDREN, MPI_INFO_NULL, 0, MPI_COMM_SELF, &children,
                   MPI_ERRCODES_IGNORE);
    double seconds = MPI_Wtime() - start;
    for (int child = 0; child < CHILDREN; child++)
        MPI_Recv(NULL, 0, MPI_BYTE, child, 0, children, MPI_STATUS_IGNORE);
    MPI_Comm_disconnect(&children);
    return seconds;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm parent;
    MPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL) {
        MPI_Send(NULL, 0, MPI_BYTE, 0, 0, parent);
        MPI_Comm_disconnect(&parent);
        return MPI_Finalize();
    }

    long rounds = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    double *seconds = rounds >= WARM_ROUNDS ? calloc((size_t)rounds, sizeof *seconds) : NULL;
    if (!seconds) {
        fprintf(stderr, "usage: mpiexec -n 1 %s ROUNDS, at least %d\n", argv[0], WARM_ROUNDS);
        return MPI_Abort(MPI_COMM_WORLD, 2);
    }
    struct holdings warm = {0};
    for (long round = 0; round < rounds; round++) {
        seconds[round] = spawn_once(argv[0]);
        if (round + 1 == WARM_ROUNDS)
            warm = holdings_read();
    }
    struct holdings last = holdings_read();
    qsort(seconds, (size_t)rounds, sizeof *seconds, compare_times);
    printf("%.2f ms; gained %ld descriptors and %ld KiB\n", 1e3 * seconds[rounds / 2],
           last.descriptors - warm.descriptors, last.peak_kib - warm.peak_kib);
    free(seconds);
    return MPI_Finalize();
}
