#include "io/file.h"

#include "io/worker.h"

struct table file_table;

struct file *file_at(uint32_t index)
{
    return table_get(&file_table, index);
}

enum error file_size(const struct file *file, int64_t *size)
{
    return storage_error(&file->storage, storage_size(&file->storage, size), "measure");
}

enum error file_check_direction(const struct file *file, enum io_direction direction)
{
    if (direction == IO_WRITE && (file->mode & FILE_READ_ONLY))
        return error_set(ERR_READ_ONLY, "the file was opened with MPI_MODE_RDONLY");
    if (direction == IO_READ && (file->mode & FILE_WRITE_ONLY))
        return error_set(ERR_ACCESS, "the file was opened with MPI_MODE_WRONLY");
    return OK;
}

bool file_may_sieve(const struct file *file, enum io_direction direction)
{
    return file->hints.sieving[direction] != HINT_DISABLE &&
           (direction == IO_READ || file->storage.can_rewrite_gaps);
}

enum error file_check_seekable(const struct file *file)
{
    if (file->mode & FILE_SEQUENTIAL)
        return error_set(ERR_UNSUPPORTED_OPERATION,
                         "the file was opened with MPI_MODE_SEQUENTIAL, "
                         "which allows only reading and writing at the shared pointer");
    return OK;
}

void files_stop(void)
{
    worker_stop();
    table_abandon(&file_table);
}
