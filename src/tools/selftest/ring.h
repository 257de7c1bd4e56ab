/* A communicator seen as a ring, which keeps each rank's work the same in a job of any size. */
#ifndef TOOLS_SELFTEST_RING_H
#define TOOLS_SELFTEST_RING_H

#include <mpi.h>

struct rank_ring {
    MPI_Comm comm;
    int rank, size, next, previous;
};

static inline struct rank_ring ring_of(MPI_Comm comm)
{
    struct rank_ring ring = {.comm = comm};
    MPI_Comm_rank(comm, &ring.rank);
    MPI_Comm_size(comm, &ring.size);
    ring.next = (ring.rank + 1) % ring.size;
    ring.previous = (ring.rank + ring.size - 1) % ring.size;
    return ring;
}

#endif
