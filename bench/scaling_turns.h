/* Lets a host of any size run on few cores as if each rank had its own, and rank 0 run alone.
 *
 * Two functions of the C library are replaced. sched_getaffinity() claims every CPU, so no rank
 * takes the paths of an oversubscribed host. clock_gettime() ends the turn of a rank that keeps
 * reading it, as a rank does while it waits. It also stands still, so nobody sleeps, and no count
 * includes the housekeeping that is due by the clock. */
#ifndef BENCH_SCALING_TURNS_H
#define BENCH_SCALING_TURNS_H

#include <mpi.h>

#include <err.h>
#include <sched.h>
#include <semaphore.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { CLOCK_READS_PER_TURN = 4, CLOCK_READS_ALONE = 1000 };

struct turns {
    sem_t stopped;
    struct {
        sem_t may_run;
        bool has_finished; /* this step; its rank sets it, and rank 0 clears it */
    } ranks[];
};

static int rank, size;
static struct turns *turns;
static MPI_Win turns_window;
static _Thread_local bool takes_turns; /* the library's own threads do not */
static struct timespec stopped_clock;
static int clock_reads;
static bool is_alone;

static void semaphore_take(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0) {
    }
}

static void end_turn(void)
{
    sem_post(&turns->stopped);
    semaphore_take(&turns->ranks[rank].may_run);
}

/* For rank 0. Returns whether any other had yet to finish the step. */
static bool give_turn(void)
{
    int running = 0;
    for (int other = 1; other < size; other++) {
        if (!turns->ranks[other].has_finished) {
            sem_post(&turns->ranks[other].may_run);
            running++;
        }
    }
    for (int i = 0; i < running; i++)
        semaphore_take(&turns->stopped);
    return running > 0;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int sched_getaffinity(pid_t process, size_t bytes, cpu_set_t *cpus)
{
    (void)process;
    memset(cpus, 0xff, bytes);
    return 0;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int clock_gettime(clockid_t clock, struct timespec *now)
{
    if (!takes_turns || clock != CLOCK_MONOTONIC)
        return (int)syscall(SYS_clock_gettime, clock, now);
    if (++clock_reads == CLOCK_READS_ALONE && is_alone)
        errx(1, "rank 0 had to wait, so its counts would include spinning");
    if (clock_reads % CLOCK_READS_PER_TURN == 0 && !is_alone) {
        if (rank == 0)
            give_turn();
        else
            end_turn();
    }
    *now = stopped_clock;
    return 0;
}

static void turns_begin(void)
{
    MPI_Aint bytes = (MPI_Aint)(sizeof *turns + size * sizeof turns->ranks[0]);
    int unit;
    MPI_Win_allocate_shared(rank == 0 ? bytes : 0, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &turns,
                            &turns_window);
    MPI_Win_shared_query(turns_window, 0, &bytes, &unit, &turns);
    if (rank == 0) {
        memset(turns, 0, bytes);
        sem_init(&turns->stopped, true, 0);
        for (int other = 1; other < size; other++)
            sem_init(&turns->ranks[other].may_run, true, 0);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    clock_gettime(CLOCK_MONOTONIC, &stopped_clock);
    takes_turns = true;
    if (rank > 0)
        end_turn();
    for (int other = 1; rank == 0 && other < size; other++)
        semaphore_take(&turns->stopped);
}

/* Every rank calls `step`. With a head start, of that many turns for the others, rank 0 then makes
 * its whole call while they are stopped, and so cannot have waited if it returns. */
static void turns_step(void (*step)(void), int head_start)
{
    clock_reads = 0;
    if (rank > 0) {
        step();
        turns->ranks[rank].has_finished = true;
        end_turn();
        return;
    }
    for (int turn = 0; turn < head_start; turn++)
        give_turn();
    is_alone = head_start > 0;
    step();
    is_alone = false;
    while (give_turn()) {
    }
    for (int other = 1; other < size; other++)
        turns->ranks[other].has_finished = false;
}

static void turns_end(void)
{
    takes_turns = false;
    for (int other = 1; rank == 0 && other < size; other++)
        sem_post(&turns->ranks[other].may_run);
    MPI_Win_free(&turns_window);
}

#endif
