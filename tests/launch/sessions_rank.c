/* A rank for test_sessions.py. usage: sessions_rank STEP...
 * A step is WHAT or WHAT:RANKS, where RANKS are digits. Only those ranks take the step, and where
 * it makes a communicator, they are its members. Ranks signal each other by files. */
#include <glob.h>
#include <malloc.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : ((void)fprintf(stderr, "failed: %s\n", #condition), exit(3)))

static int rank;
static const char *members; /* NULL for all */
static MPI_Session session = MPI_SESSION_NULL;

static MPI_Group group_of_members(void)
{
    MPI_Group all, some;
    MPI_Group_from_session_pset(session, "mpi://WORLD", &all);
    if (!members)
        return all;
    int ranks[10], count = 0;
    for (; members[count]; count++)
        ranks[count] = members[count] - '0';
    MPI_Group_incl(all, count, ranks, &some);
    MPI_Group_free(&all);
    return some;
}

static MPI_Comm comm_of_members(void)
{
    MPI_Group group = group_of_members();
    MPI_Comm comm;
    MPI_Comm_create_from_group(group, "members", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    return comm;
}

static void step_open(void)
{
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
}

static void step_close(void)
{
    MPI_Session_finalize(&session);
}

static void step_init(void)
{
    MPI_Init(NULL, NULL);
}

static void step_finalize(void)
{
    MPI_Finalize();
}

static void step_local(void)
{
    MPI_Group all;
    MPI_Datatype pair;
    int own;
    MPI_Group_from_session_pset(session, "mpi://WORLD", &all);
    MPI_Group_rank(all, &own);
    MPI_Group_free(&all);
    REQUIRE(own == rank);
    MPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Type_commit(&pair);
    MPI_Type_free(&pair);
}

/* It needs the engine, though it names no communicator. */
static void step_wait(void)
{
    MPI_Request request;
    MPI_Session_iflush_buffer(session, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void step_talk(void)
{
    static int values[100000];
    MPI_Comm comm = comm_of_members();
    int own, size, sum = 1, count = sizeof values / sizeof *values;
    MPI_Comm_rank(comm, &own);
    MPI_Comm_size(comm, &size);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
    REQUIRE(sum == size);
    values[count - 1] = own;
    MPI_Sendrecv_replace(values, count, MPI_INT, (own + 1) % size, 0, MPI_ANY_SOURCE, 0, comm,
                         MPI_STATUS_IGNORE);
    REQUIRE(values[count - 1] == (own + size - 1) % size);
    MPI_Comm_free(&comm);
}

static void step_stray(void)
{
    MPI_Comm comm = comm_of_members();
    if (rank == members[0] - '0')
        MPI_Send(&rank, 1, MPI_INT, 1, 7, comm);
}

static void step_deadlock(void)
{
    MPI_Recv(&rank, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm_of_members(), MPI_STATUS_IGNORE);
}

static size_t descriptor_count(void)
{
    glob_t descriptors;
    REQUIRE(glob("/proc/self/fd/*", 0, NULL, &descriptors) == 0);
    size_t count = descriptors.gl_pathc;
    globfree(&descriptors);
    return count;
}

static void cycle(int count)
{
    for (int i = 0; i < count; i++) {
        step_open();
        step_local();
        MPI_Comm comm = comm_of_members();
        MPI_Comm_free(&comm);
        step_close();
    }
}

static size_t heap_bytes(void)
{
#if __GLIBC_PREREQ(2, 33)
    return mallinfo2().uordblks;
#else
    return (size_t)mallinfo().uordblks;
#endif
}

/* The least that a cycle could lose is one block of 32 bytes. */
static void step_repeat(void)
{
    enum { CYCLES = 1000 };
    cycle(50);
    size_t descriptors = descriptor_count(), bytes = heap_bytes();
    cycle(CYCLES);
    REQUIRE(descriptor_count() == descriptors && heap_bytes() < bytes + (size_t)CYCLES * 16);
}

static void step_signal(void)
{
    REQUIRE(mkdir("signal", 0700) == 0);
}

static void step_await(void)
{
    while (access("signal", F_OK) != 0)
        usleep(10000);
}

static void step_pause(void)
{
    usleep(500000);
}

static void step_abort(void)
{
    MPI_Abort(MPI_COMM_NULL, 42);
}

static void step_quit(void)
{
    _exit(0);
}

static int open_pipe[2];

static void step_pipe(void)
{
    REQUIRE(pipe(open_pipe) == 0);
}

/* Nothing that MPI has started is a child, or holds the program's descriptors. */
static void step_alone(void)
{
    char byte;
    close(open_pipe[1]);
    REQUIRE(read(open_pipe[0], &byte, 1) == 0 && wait(NULL) < 0);
}

static void step_say(void)
{
    printf("rank %d\n", rank);
}

#define STEP(name)                                                                                 \
    {                                                                                              \
#name, step_##name                                                                         \
    }
static const struct {
    const char *name;
    void (*take)(void);
} steps[] = {STEP(open),  STEP(close), STEP(init),  STEP(finalize), STEP(local),  STEP(wait),
             STEP(talk),  STEP(stray), STEP(say),   STEP(deadlock), STEP(repeat), STEP(signal),
             STEP(await), STEP(pause), STEP(abort), STEP(quit),     STEP(pipe),   STEP(alone)};

int main(int argc, char **argv)
{
    const char *number = getenv("PMI_RANK") ? getenv("PMI_RANK") : getenv("PMIX_RANK");
    rank = number ? *number - '0' : 0;
    for (int at = 1; at < argc; at++) {
        char *rest = argv[at];
        const char *name = strsep(&rest, ":");
        members = rest;
        size_t step = 0;
        while (strcmp(steps[step].name, name) != 0)
            REQUIRE(++step < sizeof steps / sizeof *steps);
        if (!members || strchr(members, '0' + rank))
            steps[step].take();
    }
    return 0;
}
