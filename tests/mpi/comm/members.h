/* Checks of who is in a communicator, made by really communicating on it. */
#ifndef TESTS_MPI_COMM_MEMBERS_H
#define TESTS_MPI_COMM_MEMBERS_H

#include "test.h"

/* That the peers of `comm` are `count` world ranks from `first` on, `stride` apart. */
static inline void check_peers(MPI_Comm comm, int count, int first, int stride)
{
    int is_inter, size;
    MPI_Comm_test_inter(comm, &is_inter);
    (is_inter ? MPI_Comm_remote_size : MPI_Comm_size)(comm, &size);
    CHECK_EQUAL(size, count);

    int *gathered = test_allocate((size_t)count, sizeof *gathered);
    MPI_Request *sends = test_allocate((size_t)count, sizeof *sends);
    MPI_Allgather(&test_rank, 1, MPI_INT, gathered, 1, MPI_INT, comm);
    for (int peer = 0; peer < count; peer++)
        MPI_Isend(&test_rank, 1, MPI_INT, peer, 0, comm, &sends[peer]);
    for (int peer = 0; peer < count; peer++) {
        int received;
        MPI_Recv(&received, 1, MPI_INT, peer, 0, comm, MPI_STATUS_IGNORE);
        CHECK_EQUAL(received, first + peer * stride);
        CHECK_EQUAL(gathered[peer], received);
    }
    for (int peer = 0; peer < count; peer++)
        MPI_Wait(&sends[peer], MPI_STATUS_IGNORE);
    free(sends);
    free(gathered);
}

static inline void check_peers_and_free(MPI_Comm comm, int count, int first, int stride)
{
    check_peers(comm, count, first, stride);
    MPI_Comm_free(&comm);
    CHECK(comm == MPI_COMM_NULL);
}

/* How many world ranks are even, for 0, or odd, for 1. */
static inline int count_with_parity(int parity)
{
    return (test_size + 1 - parity) / 2;
}

static inline MPI_Group group_with_parity(MPI_Group all, int parity)
{
    MPI_Group group;
    MPI_Group_range_incl(all, 1, (int[][3]){{parity, test_size - 1, 2}}, &group);
    return group;
}

#endif
