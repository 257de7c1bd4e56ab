/* Every worker sends rank 0 millions of messages, and rank 0 reads one worker at a time, so all
 * that the others send is unexpected. An MPI that buffers without limit holds it all in memory.
 *
 *     mpiexec -n 3 flood [MESSAGES] */
#include <mpi.h>

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

static void send_all(long messages)
{
    for (long value = 0; value < messages; value++)
        MPI_Send(&value, 1, MPI_LONG, 0, 0, MPI_COMM_WORLD);
}

static void receive_all(int worker, long messages)
{
    for (long expected = 0; expected < messages; expected++) {
        long value;
        MPI_Recv(&value, 1, MPI_LONG, worker, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (value != expected) {
            fprintf(stderr, "rank %d's message %ld came as %ld\n", worker, expected, value);
            MPI_Abort(MPI_COMM_WORLD, 1);
        }
    }
}

static double peak_memory_mib(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (double)usage.ru_maxrss / 1024;
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    long messages = argc > 1 ? strtol(argv[1], NULL, 10) : 5000000;

    double start = MPI_Wtime();
    if (rank == 0)
        for (int worker = 1; worker < size; worker++)
            receive_all(worker, messages);
    else
        send_all(messages);
    double seconds = MPI_Wtime() - start;

    double own_mib = peak_memory_mib(), most_mib;
    MPI_Reduce(&own_mib, &most_mib, 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    if (rank == 0) {
        printf("%d workers sent %ld messages each; all arrived in order in %.1f s\n", size - 1,
               messages, seconds);
        printf("peak memory of the largest rank: %.1f MiB\n", most_mib);
    }
    MPI_Finalize();
    return 0;
}
