/* Nonblocking reads and writes go on while the program stays out of MPI.
 * ranks: 1 2 */
#include "intercept.h"

#include <signal.h>
#include <sys/resource.h>

enum { BYTES = 1 << 20, PATIENCE_MS = 30000 };

static char data[BYTES];
static atomic_bool has_returned;

static void await_the_return(void)
{
    for (int waited_ms = 0; !has_returned; waited_ms++) {
        CHECK(waited_ms < PATIENCE_MS);
        usleep(1000);
    }
}

enum way { AT_OFFSET, AT_POINTER, AT_SHARED_POINTER, COLLECTIVE, SPLIT, WAY_COUNT };

static void start(MPI_File file, enum way way, bool writes, MPI_Request *request)
{
    MPI_Offset at = (MPI_Offset)test_rank * BYTES;
    MPI_File_seek(file, at, MPI_SEEK_SET);
    if (way == AT_OFFSET)
        writes ? MPI_File_iwrite_at(file, at, data, BYTES, MPI_BYTE, request)
               : MPI_File_iread_at(file, at, data, BYTES, MPI_BYTE, request);
    if (way == AT_POINTER)
        writes ? MPI_File_iwrite(file, data, BYTES, MPI_BYTE, request)
               : MPI_File_iread(file, data, BYTES, MPI_BYTE, request);
    if (way == AT_SHARED_POINTER)
        writes ? MPI_File_iwrite_shared(file, data, BYTES, MPI_BYTE, request)
               : MPI_File_iread_shared(file, data, BYTES, MPI_BYTE, request);
    if (way == COLLECTIVE)
        writes ? MPI_File_iwrite_all(file, data, BYTES, MPI_BYTE, request)
               : MPI_File_iread_all(file, data, BYTES, MPI_BYTE, request);
    if (way == SPLIT)
        writes ? MPI_File_write_all_begin(file, data, BYTES, MPI_BYTE)
               : MPI_File_read_all_begin(file, data, BYTES, MPI_BYTE);
}

static void move_while_outside_mpi(MPI_File file, enum way way, bool writes)
{
    MPI_Request request;
    MPI_Status status;
    MPI_File_seek_shared(file, 0, MPI_SEEK_SET);
    has_returned = false;
    intercept_afresh(await_the_return);
    start(file, way, writes, &request);
    has_returned = true;
    for (int waited_ms = 0; intercepted.bytes < BYTES; waited_ms++) {
        CHECK(waited_ms < PATIENCE_MS);
        usleep(1000);
    }
    if (way != SPLIT)
        MPI_Wait(&request, &status);
    else
        writes ? MPI_File_write_all_end(file, data, &status)
               : MPI_File_read_all_end(file, data, &status);
    CHECK_EQUAL(scratch_count(&status, MPI_BYTE), BYTES);
}

static void the_call_returns_first_and_the_data_moves_without_another(void)
{
    MPI_File file = scratch_open(SCRATCH_MODE);
    for (enum way way = 0; way < WAY_COUNT; way++) {
        test_fill(data, BYTES, way);
        move_while_outside_mpi(file, way, true);
        memset(data, 0, BYTES);
        move_while_outside_mpi(file, way, false);
        CHECK_FILLED(data, BYTES, way);
    }
    MPI_File_close(&file);
}

static void linger(void)
{
    intercepted.after_call = NULL;
    usleep(50000);
}

/* The rank has gone to sleep by the time that the write ends. */
static void closing_waits_for_a_freed_request_whose_type_is_freed_too(void)
{
    MPI_File file = scratch_open(MPI_MODE_WRONLY | MPI_MODE_CREATE);
    MPI_Datatype halves;
    MPI_Type_create_indexed_block(2, BYTES / 2, (int[]){BYTES / 2, 0}, MPI_BYTE, &halves);
    MPI_Type_commit(&halves);
    scratch_interleave(file);
    test_fill(data + BYTES / 2, BYTES / 2, 1);
    test_fill(data, BYTES / 2, 2);
    MPI_Request request;
    intercept_afresh(linger);
    MPI_File_iwrite(file, data, 1, halves, &request);
    MPI_Type_free(&halves);
    MPI_Request_free(&request);
    MPI_File_close(&file);

    file = scratch_open(MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE);
    scratch_interleave(file);
    MPI_File_read(file, data, BYTES / sizeof(int), MPI_INT, MPI_STATUS_IGNORE);
    CHECK_FILLED(data, BYTES / 2, 1);
    CHECK_FILLED(data + BYTES / 2, BYTES / 2, 2);
    MPI_File_close(&file);
}

static void a_late_failure_reaches_the_wait_with_its_cause(void)
{
    MPI_File file = scratch_open(SCRATCH_MODE);
    MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    (void)signal(SIGXFSZ, SIG_IGN);
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){BYTES / 2, before.rlim_max}) == 0);
    MPI_Request request;
    OK(MPI_File_iwrite(file, data, BYTES, MPI_BYTE, &request));
    int code = MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_CLASS(code, MPI_ERR_NO_SPACE);
    CHECK_ERROR_SAYS(code, "ulimit -f");
    OK(MPI_File_iwrite_at_all(file, 0, data, BYTES, MPI_BYTE, &request));
    CHECK_ERROR_SAYS(MPI_Wait(&request, MPI_STATUS_IGNORE), "ulimit -f");
    OK(MPI_File_write_at_all_begin(file, 0, data, BYTES, MPI_BYTE));
    CHECK_CLASS(MPI_File_write_at_all_end(file, data, MPI_STATUS_IGNORE), MPI_ERR_NO_SPACE);
    setrlimit(RLIMIT_FSIZE, &before);
    OK(MPI_File_close(&file));
}

int main(int argc, char **argv)
{
    scratch_start(&argc, &argv, MPI_THREAD_SINGLE);
    RUN(the_call_returns_first_and_the_data_moves_without_another);
    RUN(closing_waits_for_a_freed_request_whose_type_is_freed_too);
    RUN(a_late_failure_reaches_the_wait_with_its_cause);
    return scratch_finish();
}
