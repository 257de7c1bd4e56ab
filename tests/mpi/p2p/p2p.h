/* What the point-to-point tests share. */
#ifndef TESTS_MPI_P2P_H
#define TESTS_MPI_P2P_H

#include "test.h"

#define WORLD MPI_COMM_WORLD

/* Above every eager limit. */
enum { LARGE_BYTES = 300000 };

/* Neighbours in a ring of all the ranks; with one rank, that rank. */
static inline int next_rank(void)
{
    return (test_rank + 1) % test_size;
}

static inline int previous_rank(void)
{
    return (test_rank + test_size - 1) % test_size;
}

#define CHECK_STATUS(status, source, tag, bytes)                                                   \
    check_status(__FILE__, __LINE__, (status), (source), (tag), (bytes))

#define CHECK_EMPTY_STATUS(status) CHECK_STATUS(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0)

static inline void check_status(const char *file, int line, const MPI_Status *status, int source,
                                int tag, MPI_Count bytes)
{
    MPI_Count count;
    MPI_Get_count_c(status, MPI_BYTE, &count);
    test_check_equal(file, line, "the source", status->MPI_SOURCE, source);
    test_check_equal(file, line, "the tag", status->MPI_TAG, tag);
    test_check_equal(file, line, "the count of bytes", count, bytes);
}

static inline void *filled(size_t bytes, uint64_t seed)
{
    void *data = test_allocate(bytes, 1);
    test_fill(data, bytes, seed);
    return data;
}

static inline void send_int(int value, int dest, int tag)
{
    MPI_Send(&value, 1, MPI_INT, dest, tag, WORLD);
}

static inline int receive_int(int source, int tag)
{
    int value = -1;
    MPI_Recv(&value, 1, MPI_INT, source, tag, WORLD, MPI_STATUS_IGNORE);
    return value;
}

static inline void receive_filled(int bytes, int source, int tag, uint64_t seed)
{
    char *data = test_allocate(bytes, 1);
    MPI_Status status;
    MPI_Recv(data, bytes, MPI_BYTE, source, tag, WORLD, &status);
    CHECK_STATUS(&status, source, tag, bytes);
    CHECK_FILLED(data, bytes, seed);
    free(data);
}

/* One int, followed by a gap of `stride` - 1 more. */
static inline MPI_Datatype spaced_int(int stride)
{
    MPI_Datatype type;
    MPI_Type_create_resized(MPI_INT, 0, stride * (MPI_Aint)sizeof(int), &type);
    MPI_Type_commit(&type);
    return type;
}

/* 0, 1, 2... at every `stride`th place, and -1 in the gaps. */
static inline int *spaced_numbers(int count, int stride)
{
    int *numbers = test_allocate((size_t)count * stride, sizeof(int));
    for (int i = 0; i < count * stride; i++)
        numbers[i] = i % stride ? -1 : i / stride;
    return numbers;
}

/* For zeroed memory that has received spaced_numbers(). */
static inline void check_spaced_numbers(const int *numbers, int count, int stride)
{
    for (int i = 0; i < count * stride; i++)
        CHECK_EQUAL(numbers[i], i % stride ? 0 : i / stride);
}

#endif
