/* A correct program that a memory checker could take for a faulty one: other processes fill its
 * buffers, and it sends bytes that it has never written. With FAULTY set, it has one real fault. */
#include "mpi/test.h"

#include <sys/wait.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

static const int sizes[] = {8, 100, 3000, 20000, 200000, 1500000};

static char *blank(int bytes)
{
    char *data = malloc((size_t)bytes);
    CHECK(data);
    return data;
}

static char *filled(int bytes)
{
    return memset(blank(bytes), 7, (size_t)bytes);
}

static void check_and_free(char *data, int bytes)
{
    for (int i = 0; i < bytes; i += 61)
        CHECK_EQUAL(data[i], 7);
    free(data);
}

/* A reply may travel in the shared memory that the unwritten bytes came in. */
static void replies_to_unwritten_bytes(void)
{
    for (int round = 0; round < 8 * LENGTH(sizes); round++) {
        int bytes = sizes[round / 8];
        char *in = blank(bytes), *out = test_rank == 0 ? blank(bytes) : filled(bytes);
        if (test_rank == 0)
            MPI_Send(out, bytes, MPI_BYTE, 1, 0, WORLD);
        MPI_Recv(in, bytes, MPI_BYTE, 1 - test_rank, 0, WORLD, MPI_STATUS_IGNORE);
        if (test_rank == 1)
            MPI_Send(out, bytes, MPI_BYTE, 0, 0, WORLD);
        free(out);
        if (test_rank == 0)
            check_and_free(in, bytes);
        else
            free(in);
    }
}

static void collectives_after_unwritten_bytes(void)
{
    for (int round = 0; round < 8 * LENGTH(sizes); round++) {
        int bytes = sizes[round / 8], root = round % 2;
        char *unwritten = blank(bytes), *sevens = filled(bytes), *result = blank(bytes);
        char *data = test_rank == root ? blank(bytes) : filled(bytes);
        MPI_Bcast(unwritten, bytes, MPI_BYTE, root, WORLD);
        MPI_Bcast(data, bytes, MPI_BYTE, 1 - root, WORLD);
        MPI_Allreduce(sevens, result, bytes, MPI_BYTE, MPI_BOR, WORLD);
        check_and_free(data, bytes);
        check_and_free(result, bytes);
        free(unwritten);
        free(sevens);
    }
}

static void unwritten_bytes_spill(void)
{
    enum { COUNT = 600, BYTES = 4000 };
    char *data = blank(BYTES);
    for (int i = 0; i < COUNT && test_rank == 0; i++)
        MPI_Send(data, BYTES, MPI_BYTE, 1, 0, WORLD);
    MPI_Barrier(WORLD);
    for (int i = 0; i < COUNT && test_rank == 1; i++)
        MPI_Recv(data, BYTES, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    free(data);
}

static void puts_fill_windows(void)
{
    enum { BYTES = 20000 };
    char *created = blank(BYTES), *attached = blank(BYTES), *out = filled(BYTES);
    MPI_Win windows[2];
    MPI_Aint places[2] = {0};
    MPI_Win_create(created, BYTES, 1, MPI_INFO_NULL, WORLD, &windows[0]);
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &windows[1]);
    MPI_Win_attach(windows[1], attached, BYTES);
    MPI_Get_address(attached, &places[1]);
    MPI_Sendrecv_replace(&places[1], 1, MPI_AINT, 1 - test_rank, 0, 1 - test_rank, 0, WORLD,
                         MPI_STATUS_IGNORE);
    for (int i = 0; i < LENGTH(windows); i++) {
        MPI_Win_fence(0, windows[i]);
        MPI_Put(out, BYTES, MPI_BYTE, 1 - test_rank, places[i], BYTES, MPI_BYTE, windows[i]);
        MPI_Win_fence(0, windows[i]);
        MPI_Win_free(&windows[i]);
    }
    check_and_free(created, BYTES);
    check_and_free(attached, BYTES);
    free(out);
}

static void allocated_memory_and_children(void)
{
    void *memory;
    MPI_Alloc_mem(1 << 20, MPI_INFO_NULL, &memory);
    MPI_Free_mem(memory);
    int status;
    pid_t child = fork();
    if (child == 0)
        exit(0);
    CHECK_EQUAL(waitpid(child, &status, 0), child);
    CHECK_EQUAL(status, 0);
}

static void receive_past_the_buffer(void)
{
    enum { BYTES = 100, MISSING_BYTES = 8 };
    char *in = blank(BYTES - MISSING_BYTES), *out = filled(BYTES);
    MPI_Sendrecv(out, BYTES, MPI_BYTE, 1 - test_rank, 0, in, BYTES, MPI_BYTE, 1 - test_rank, 0,
                 WORLD, MPI_STATUS_IGNORE);
    free(in);
    free(out);
}

int main(int argc, char **argv)
{
    test_start(&argc, &argv);
    if (getenv("FAULTY")) {
        RUN(receive_past_the_buffer);
        return test_finish();
    }
    RUN(replies_to_unwritten_bytes);
    RUN(collectives_after_unwritten_bytes);
    RUN(unwritten_bytes_spill);
    RUN(puts_fill_windows);
    if (!getenv("APART"))
        RUN(allocated_memory_and_children);
    puts("passed");
    return test_finish();
}
