/* Uses each kind of memory that the ranks of a host share, and checks what arrives. Every rank's
 * buffers have the same address where addresses are not random, so a copy from the wrong process
 * succeeds, and shows here. Rank 0 prints how many ranks share its host. */
#include <mpi.h>

#include <assert.h>
#include <stdio.h>

enum { COUNT = 1 << 19 };

static int sent[COUNT], received[COUNT];

static void window_check(MPI_Win window, int other)
{
    received[COUNT - 1] = -1;
    MPI_Win_fence(0, window);
    MPI_Get(received, COUNT, MPI_INT, other, 0, COUNT, MPI_INT, window);
    MPI_Win_fence(0, window);
    assert(received[COUNT - 1] == other);
    MPI_Win_free(&window);
}

int main(void)
{
    int rank, size, *memory;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    sent[COUNT - 1] = rank;
    MPI_Sendrecv(sent, COUNT, MPI_INT, next, 0, received, COUNT, MPI_INT, previous, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    assert(received[COUNT - 1] == previous);

    MPI_Win window;
    MPI_Win_create(sent, sizeof sent, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    window_check(window, next);
    MPI_Win_allocate(sizeof sent, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
    memory[COUNT - 1] = rank;
    window_check(window, next);

    MPI_Comm host;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &size);
    MPI_Comm_free(&host);
    if (rank == 0)
        printf("%d share memory\n", size);
    return MPI_Finalize();
}
