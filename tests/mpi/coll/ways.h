/* Runs a test of a collective in each of the ways that Weir can carry it out. */
#ifndef TESTS_MPI_COLL_WAYS_H
#define TESTS_MPI_COLL_WAYS_H

#include "test.h"

#include <sched.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

enum way { BY_MESSAGES, BY_SHARED_MEMORY, NONBLOCKING, PERSISTENT, WAY_COUNT };

static enum way way;
static MPI_Comm comm;
static int rank, size; /* in `comm` */
static MPI_Request way_request;

/* Weir takes other paths when every rank has a processor. PRETEND_SPACIOUS lets a small machine
 * reach them, by answering the library's question in place of libc. */
__attribute__((visibility("default"))) int
sched_getaffinity(pid_t pid, size_t cpusetsize, cpu_set_t *cpuset) // NOLINT: glibc's own names
{
    bool pretends = getenv("PRETEND_SPACIOUS");
    memset(cpuset, pretends ? 0xff : 0, cpusetsize);
    return pretends || syscall(SYS_sched_getaffinity, pid, cpusetsize, cpuset) >= 0 ? 0 : -1;
}

static inline int way_wait(int code)
{
    return code ? code : MPI_Wait(&way_request, MPI_STATUS_IGNORE);
}

static inline int way_start_once(int code)
{
    if (code != MPI_SUCCESS)
        return code;
    code = way_wait(MPI_Start(&way_request));
    MPI_Request_free(&way_request);
    return code;
}

/* COLLECTIVE(Bcast, Ibcast, arguments but the communicator), in the current way. */
#define COLLECTIVE(name, nonblocking_name, ...) COLLECTIVE_AS(name, nonblocking_name, , __VA_ARGS__)
#define COLLECTIVE_C(name, nonblocking_name, ...)                                                  \
    COLLECTIVE_AS(name, nonblocking_name, _c, __VA_ARGS__)
#define COLLECTIVE_AS(name, nonblocking_name, suffix, ...)                                         \
    (way == NONBLOCKING                                                                            \
         ? way_wait(MPI_##nonblocking_name##suffix(__VA_ARGS__, comm, &way_request))               \
     : way == PERSISTENT ? way_start_once(MPI_##name##_init##suffix(__VA_ARGS__, comm,             \
                                                                    MPI_INFO_NULL, &way_request))  \
                         : MPI_##name##suffix(__VA_ARGS__, comm))

/* A communicator moves to shared memory once it has seen some use. */
static inline void warm_up(MPI_Comm used)
{
    for (int i = 0; i < 20; i++)
        MPI_Barrier(used);
}

static inline void use(MPI_Comm chosen)
{
    comm = chosen;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
}

/* Calls `check` for each count in each way, on duplicates of `parent`. */
static inline void in_every_way_on(MPI_Comm parent, void (*check)(int), const int *counts, int n)
{
    MPI_Comm warm, fresh;
    MPI_Comm_dup(parent, &warm);
    warm_up(warm);
    for (int i = 0; i < n; i++) {
        MPI_Comm_dup(parent, &fresh);
        for (way = 0; way < WAY_COUNT; way++) {
            use(way == BY_MESSAGES ? fresh : warm);
            check(counts[i]);
        }
        MPI_Comm_free(&fresh);
    }
    MPI_Comm_free(&warm);
}

/* With SHUFFLED, neighbouring ranks come from the two halves of the job, and so from two hosts. */
static inline void in_every_way(void (*check)(int), const int *counts, int n)
{
    MPI_Comm all;
    MPI_Comm_split(MPI_COMM_WORLD, 0, getenv("SHUFFLED") ? test_rank % ((test_size + 1) / 2) : 0,
                   &all);
    in_every_way_on(all, check, counts, n);
    MPI_Comm_free(&all);
}

#define COUNTS(...) (const int[]){__VA_ARGS__}, LENGTH(((const int[]){__VA_ARGS__}))

/* Large counts reach the same code with few ranks as with many, in far less time. */
static inline int if_few_ranks(int count)
{
    return test_size <= 7 ? count : 2;
}

/* Data: element `index` of what `from` has for `to`. */
static inline int value_of(int from, int to, int index)
{
    return from * 1000003 + to * 10007 + index;
}

enum { UNTOUCHED = -1 };

static inline int *ints_create(int count)
{
    int *ints = test_allocate((size_t)count, sizeof(int));
    memset(ints, 0xff, (size_t)count * sizeof(int));
    return ints;
}

/* Every `step`th int. */
static inline void ints_fill(int *ints, int step, int count, int from, int to)
{
    for (int i = 0; i < count; i++)
        ints[(ptrdiff_t)i * step] = value_of(from, to, i);
}

/* Also checks that the gaps are untouched. */
#define CHECK_INTS(...) ints_check(__FILE__, __LINE__, __VA_ARGS__)
static inline void ints_check(const char *file, int line, const int *ints, int step, int count,
                              int from, int to)
{
    for (int i = 0; i < count * step; i++) {
        int wanted = i % step ? UNTOUCHED : value_of(from, to, i / step);
        if (ints[i] != wanted)
            test_fail(file, line, "way %d: int %d of %d from rank %d is %d, not %d", way, i, count,
                      from, ints[i], wanted);
    }
}

static inline int *ints_at(int *ints, int block, int block_ints)
{
    return ints + (ptrdiff_t)block * block_ints;
}

/* An int, and then a gap of `step` - 1. The caller frees it. */
static inline MPI_Datatype spaced_int(int step)
{
    MPI_Datatype type;
    MPI_Type_create_resized(MPI_INT, 0, step * (MPI_Aint)sizeof(int), &type);
    MPI_Type_commit(&type);
    return type;
}

#endif
