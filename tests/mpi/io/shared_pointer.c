/* The shared file pointer.
 * ranks: 1 4 */
#include "scratch.h"

#include <pthread.h>

enum { THREADS = 2, RECORDS = 100 };

struct writer {
    pthread_t thread;
    MPI_File file;
    int first;
};

static void *write_records(void *state)
{
    const struct writer *writer = state;
    for (int i = writer->first; i < writer->first + RECORDS; i++) {
        MPI_Request request;
        MPI_File_iwrite_shared(writer->file, &i, 1, MPI_INT, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    return NULL;
}

static void every_record_is_written_once_and_read_once(void)
{
    MPI_File file = scratch_open(SCRATCH_MODE);
    MPI_File_set_view(file, 3, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    struct writer writers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        writers[i] = (struct writer){.file = file, .first = (test_rank * THREADS + i) * RECORDS};
        pthread_create(&writers[i].thread, NULL, write_records, &writers[i]);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(writers[i].thread, NULL);
    MPI_File_sync(file);

    int total = test_size * THREADS * RECORDS;
    int *seen = test_allocate((size_t)total, sizeof *seen);
    MPI_File_seek_shared(file, -total, MPI_SEEK_CUR);
    for (;;) {
        MPI_Status status;
        int record;
        MPI_File_read_shared(file, &record, 1, MPI_INT, &status);
        if (scratch_count(&status, MPI_INT) == 0)
            break;
        seen[record]++;
    }
    MPI_Allreduce(MPI_IN_PLACE, seen, total, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    for (int i = 0; i < total; i++)
        CHECK_EQUAL(seen[i], 1);
    free(seen);
    MPI_File_close(&file);
}

static void ordered_calls_append_by_rank_and_read_sequentially(void)
{
    char mine[64], got[64];
    test_fill(mine, sizeof mine, (uint64_t)test_rank);
    MPI_File file = scratch_open(MPI_MODE_WRONLY | MPI_MODE_CREATE);
    MPI_File_write_ordered(file, "header", test_rank == test_size - 1 ? 6 : 0, MPI_CHAR,
                           MPI_STATUS_IGNORE);
    MPI_File_close(&file);

    file = scratch_open(MPI_MODE_WRONLY | MPI_MODE_APPEND);
    MPI_Offset offset;
    MPI_File_get_position(file, &offset);
    CHECK_EQUAL(offset, 6);
    MPI_File_write_ordered_begin(file, mine, test_rank + 1, MPI_CHAR);
    MPI_File_write_ordered_end(file, mine, MPI_STATUS_IGNORE);
    MPI_File_get_position_shared(file, &offset);
    CHECK_EQUAL(offset, 6 + test_size * (test_size + 1) / 2);
    MPI_File_close(&file);

    file = scratch_open(MPI_MODE_RDONLY | MPI_MODE_SEQUENTIAL | MPI_MODE_DELETE_ON_CLOSE);
    if (test_rank == test_size - 1)
        MPI_File_read_shared(file, got, 6, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_File_set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_CHAR, MPI_CHAR, "native", MPI_INFO_NULL);
    MPI_File_read_ordered(file, got, test_rank + 1, MPI_CHAR, MPI_STATUS_IGNORE);
    CHECK_FILLED(got, (size_t)test_rank + 1, (uint64_t)test_rank);
    MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
    CHECK_CLASS(MPI_File_read(file, got, 1, MPI_CHAR, MPI_STATUS_IGNORE),
                MPI_ERR_UNSUPPORTED_OPERATION);
    MPI_File_close(&file);
}

int main(int argc, char **argv)
{
    scratch_start(&argc, &argv, MPI_THREAD_MULTIPLE);
    RUN(every_record_is_written_once_and_read_once);
    RUN(ordered_calls_append_by_rank_and_read_sequentially);
    return scratch_finish();
}
