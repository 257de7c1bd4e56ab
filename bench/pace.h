/* Timing short bursts on request, for bench/pacing.py. Each library's job stays up,
 * and they take turns within milliseconds, so that all meet the same noise.
 *
 *     PROGRAM FOLDER CPU0 CPU1 single|multiple
 *
 * Rank 0 writes lines to the pipe FOLDER/answers: first the names of the rows, and then, for each
 * name that comes down each rank's pipe FOLDER/RANK, the microseconds that it took. Two ranks take
 * a CPU each. */
#ifndef BENCH_PACE_H
#define BENCH_PACE_H

#include <mpi.h>

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

enum { KIB = 1 << 10, MIB = 1 << 20 };

static int rank, size;
static FILE *questions, *answers;

static inline void check(int holds, const char *condition, const char *file, int line)
{
    if (!holds) {
        fprintf(stderr, "%s:%d: rank %d: not true: %s\n", file, line, rank, condition);
        MPI_Abort(WORLD, 1);
        abort();
    }
}

/* Moves to the folder. */
static inline void pace_start(int argc, char **argv)
{
    int wanted =
        argc == 5 && strcmp(argv[4], "multiple") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    int provided;
    MPI_Init_thread(NULL, NULL, wanted, &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    CHECK(argc == 5 && provided >= wanted && chdir(argv[1]) == 0);

    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(strtol(argv[2 + rank % 2], NULL, 10), &cpus);
    CHECK(size > 2 || sched_setaffinity(0, sizeof cpus, &cpus) == 0);

    char name[16];
    (void)snprintf(name, sizeof name, "%d", rank);
    questions = fopen(name, "r");
    answers = fopen(rank == 0 ? "answers" : "/dev/null", "w");
    CHECK(questions && answers);
}

static inline void pace_offer(const char *row)
{
    fprintf(answers, "%s ", row);
}

/* After the offers. `burst` returns seconds. */
static inline void pace_serve(double (*burst)(const char *row))
{
    fputc('\n', answers);
    fflush(answers);
    for (char row[64]; fscanf(questions, "%63s", row) == 1 && strcmp(row, "end") != 0;) {
        fprintf(answers, "%g\n", burst(row) * 1e6);
        fflush(answers);
    }
}

#endif
