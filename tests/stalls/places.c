/* Ranks that hang or fail at known lines. The first argument names the scenario. */
#define _GNU_SOURCE 1
#include <mpi.h>

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline)) static

static int rank, size;
static volatile int never, *volatile nowhere, steps;

static void announce(void)
{
    MPI_Allreduce(MPI_IN_PLACE, &(int){0}, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); /* at: last */
    if (rank == 0)
        fclose(fopen("begun", "w"));
}

APART int receive(int source)
{
    int value;
    MPI_Recv(&value, 1, MPI_INT, source, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* at: receive */
    return value;
}

static void wrapped(void)
{
    if (rank == 0)
        steps += receive(1); /* at: first_caller */
    else
        steps *= receive(0); /* at: other_caller */
}

static void polled(void)
{
    MPI_Request request;
    int value, done = 0;
    MPI_Irecv(&value, 1, MPI_INT, 1 - rank, 7, MPI_COMM_WORLD, &request);
    while (!done)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE); /* at: poll */
}

/* Failures. */

APART void store(volatile int *cell)
{
    *cell = 1; /* at: store */
}

static void crash(void)
{
    if (rank == 1)
        store(nowhere); /* at: crash */
    receive(1);
}

static void all_crash(void)
{
    store(nowhere);
}

APART int recurse(int depth)
{
    volatile char room[256] = {1};
    return never ? 0 : recurse(depth + 1) + room[depth % 256];
}

static void overflow(void)
{
    steps = recurse(0); /* at: overflow */
}

static void ruin_heap(void)
{
    char *volatile block = malloc(5000);
    ((volatile size_t *)block)[-1] = SIZE_MAX; /* its size, as malloc() keeps it */
    free(block);                               /* at: free */
    steps++;
}

static void give_up(void)
{
    MPI_Abort(MPI_COMM_WORLD, 7); /* at: abort */
    steps++;
}

static void wrong_rank(void)
{
    steps += receive(rank == 1 ? size : 1); /* at: wrong_rank */
}

static void exit_early(void)
{
    if (rank == 1)
        exit(3);
    receive(1);
}

static void child_crashes(void)
{
    int status;
    if (fork() == 0)
        store(nowhere);
    if (wait(&status) < 0 || WTERMSIG(status) != SIGSEGV)
        exit(1);
}

static void *crash_now(void *unused)
{
    store(nowhere);
    return unused;
}

/* The crash is being told once the rank has a child, which names the frames. */
static void thread_crashes_at_the_end(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, crash_now, NULL);
    while (waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) != 0)
        continue;
    exit(0);
}

/* The program's own handlers. */

static void leave(int signal)
{
    _exit(signal + 50);
}

static void abort_job(int signal)
{
    MPI_Abort(MPI_COMM_WORLD, signal); /* NOLINT(bugprone-signal-handler): as PETSc's does */
}

static void deadlock_with_handler(void)
{
    signal(SIGTERM, abort_job);
    wrapped();
}

/* Ranks outside MPI. */

APART void spin(void)
{
    while (!never) { /* at: spin */
    }
}

/* An array of variable length makes the function find its caller by the frame pointer. */
APART void block(void)
{
    int ends[2];
    char buffer[100 + never];
    if (pipe(ends) == 0)
        steps += (int)read(ends[0], buffer, sizeof buffer); /* at: block */
}

static void *work(void *unused)
{
    spin(); /* at: work */
    steps++;
    return unused;
}

static void scattered(void)
{
    pthread_t thread;
    if (rank == 3)
        pthread_create(&thread, NULL, work, NULL);
    announce();
    if (rank == 1)
        spin(); /* at: spinner */
    else if (rank == 2)
        block(); /* at: blocker */
    else
        steps += receive(1);
    steps++;
}

static void scattered_with_handler(void)
{
    signal(SIGTERM, abort_job);
    scattered();
}

/* None of these calls would be restarted after a handler. */
static void restless(void)
{
    int events = epoll_create1(0);
    announce();
    for (int turn = 0; access("go", F_OK) != 0; turn++) {
        for (int step = 0; step < 100000 * rank; step++)
            steps++;
        if (usleep(50 + 3000 * (rank == 0)) != 0 || poll(NULL, 0, turn % 64 == 0) != 0 ||
            epoll_wait(events, &(struct epoll_event){0}, 1, turn % 64 == 1) != 0) {
            perror("a system call failed");
            exit(1);
        }
    }
}

int main(int argc, char **argv)
{
#define SCENARIO(name)                                                                             \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*play)(void);
    } scenarios[] = {
        SCENARIO(wrapped),
        SCENARIO(polled),
        SCENARIO(crash),
        SCENARIO(all_crash),
        SCENARIO(overflow),
        SCENARIO(ruin_heap),
        SCENARIO(give_up),
        SCENARIO(wrong_rank),
        SCENARIO(exit_early),
        SCENARIO(child_crashes),
        SCENARIO(deadlock_with_handler),
        SCENARIO(scattered),
        SCENARIO(scattered_with_handler),
        SCENARIO(restless),
        SCENARIO(thread_crashes_at_the_end),
    };
    const char *option = argc > 2 ? argv[2] : "";
    if (strcmp(option, "own_handler") == 0)
        signal(SIGSEGV, leave);
    if (strcmp(option, "captured_early") == 0)
        dup2(fileno(tmpfile()), STDERR_FILENO);
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &(int){0});
    if (strcmp(option, "captured_late") == 0)
        dup2(fileno(tmpfile()), STDERR_FILENO);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (size_t at = 0; at < sizeof scenarios / sizeof *scenarios; at++)
        if (strcmp(argv[1], scenarios[at].name) == 0)
            scenarios[at].play(); /* at: main */
    return MPI_Finalize();
}
