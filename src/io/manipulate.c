#include "io/manipulate.h"

#include "base/text.h"
#include "coll/coll.h"
#include "comm/construct.h"
#include "io/background.h"
#include "io/range_lock.h"
#include "io/two_phase.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

enum { ERROR_TEXT_BYTES = 400 };

/* Every rank gets the error of the lowest rank that has one, unless it has its own. */
static enum error spread_error(struct comm *comm, enum error error, int rank)
{
    struct {
        enum error class;
        char text[ERROR_TEXT_BYTES];
    } failure = {.class = error == ERR_CALLBACK ? ERR_OTHER : error};
    if (error)
        memcpy(failure.text, error_text(), strnlen(error_text(), ERROR_TEXT_BYTES - 1));
    coll_bcast(comm->coll, &failure, sizeof failure, rank, NULL);
    return error ? error : error_set(failure.class, "in rank %d: %s", rank, failure.text);
}

static void finish_accesses(struct file *file)
{
    two_phase_finish_all(file);
    background_finish_all(file);
}

enum error file_agree(struct file *file, enum error error, int64_t value, const char *name)
{
    /* The greatest complement is that of the least value. */
    struct comm *comm = file->comm;
    int64_t greatest[] = {error ? comm->size - comm->rank : 0, value, ~value};
    finish_accesses(file);
    coll_allreduce(comm->coll, greatest, COUNT_OF(greatest), COLL_MAX, NULL);
    if (greatest[0] > 0)
        return spread_error(comm, error, comm->size - (int)greatest[0]);
    if (greatest[1] != ~greatest[2])
        return error_set(ERR_NOT_SAME, "the ranks differ in %s, which must be the same in all",
                         name);
    return OK;
}

static enum error agree_on_failure(struct file *file, int failure, const char *action)
{
    return file_agree(file, storage_error(&file->storage, failure, action), 0, NULL);
}

static enum error check_mode(unsigned mode)
{
    if (__builtin_popcount(mode & (FILE_READ_ONLY | FILE_WRITE_ONLY | FILE_READ_WRITE)) != 1)
        return error_set(ERR_AMODE, "amode must have exactly one of MPI_MODE_RDONLY, "
                                    "MPI_MODE_WRONLY and MPI_MODE_RDWR");
    if ((mode & FILE_READ_ONLY) && (mode & (FILE_CREATE | FILE_EXCLUSIVE)))
        return error_set(ERR_AMODE,
                         "MPI_MODE_RDONLY cannot go with MPI_MODE_CREATE or MPI_MODE_EXCL");
    if ((mode & FILE_READ_WRITE) && (mode & FILE_SEQUENTIAL))
        return error_set(ERR_AMODE, "MPI_MODE_RDWR cannot go with MPI_MODE_SEQUENTIAL");
    return OK;
}

/* Rank 0 goes first, so that one rank creates the file and the rest only find it. */
static enum error open_in_turn(struct file *file)
{
    int flags = file->mode & FILE_READ_ONLY    ? O_RDONLY
                : file->mode & FILE_WRITE_ONLY ? O_WRONLY
                                               : O_RDWR;
    int creation =
        file->mode & FILE_CREATE ? O_CREAT | (file->mode & FILE_EXCLUSIVE ? O_EXCL : 0) : 0;
    bool is_first = file->comm->rank == 0;
    int failure =
        is_first ? storage_open(&file->storage, flags | creation, file->hints.permissions) : 0;
    enum error error = agree_on_failure(file, failure, "open");
    if (error)
        return error;
    failure = is_first ? 0 : storage_open(&file->storage, flags, 0);
    return agree_on_failure(
        file, failure, failure == ENOENT ? "find, on a file system shared with rank 0," : "open");
}

static void settle_locking(struct file *file)
{
    struct storage *storage = &file->storage;
    storage->locks_writes = storage->is_local && range_locks_work(storage);
    storage->behind.is_wanted = storage->locks_writes && !(file->mode & FILE_DELETE_ON_CLOSE);
    int64_t some_do_not = !storage->locks_writes;
    coll_allreduce(file->comm->coll, &some_do_not, 1, COLL_MAX, NULL);
    storage->can_rewrite_gaps = storage->is_readable && !some_do_not;
}

/* No rank may write before every rank has measured the file; opening the shared pointer sees to
 * that. */
static enum error place_pointers(struct file *file)
{
    int64_t start = 0;
    enum error error = OK;
    if (file->mode & FILE_APPEND)
        error = file_agree(file, file_size(file, &start), 0, NULL);
    if (!error) {
        file->pointer = (size_t)start;
        shared_pointer_open(&file->shared_pointer, file->comm, start);
    }
    return error;
}

static void name_for_reports(struct file *file)
{
    struct text name = {0};
    text_add(&name, "file %.100s", file->storage.name);
    text_make_printable(name.chars);
    comm_set_name(file->comm, name.chars);
    free(name.chars);
}

enum error file_open(struct comm *parent, enum error error, const char *name, unsigned mode,
                     const struct info *info, struct file **opened)
{
    struct comm *comm;
    enum error refusal = comm_duplicate_private(parent, &comm);
    if (refusal)
        return refusal;

    struct datatype *byte = &datatype_predefined[TYPE_BYTE];
    struct file *file = memory_zeroed(1, sizeof *file);
    file->comm = comm;
    file->mode = mode;
    file->hints = hints_default(comm);
    hints_update(&file->hints, info, comm->size);
    list_init(&file->collectives);
    storage_init(&file->storage, name ? name : "");
    view_init(&file->view, 0, byte, byte, datarep_find("native"), false);
    error_scope_init(&file->scope, OBJECT_FILE, table_add(&file_table, file),
                     file_default_scope.handler);
    context_set_scope(comm->context, &file->scope);
    name_for_reports(file);

    error = file_agree(file, error ? error : check_mode(mode), mode, "amode");
    if (!error)
        error = open_in_turn(file);
    if (!error && !(mode & FILE_READ_ONLY))
        settle_locking(file);
    if (!error)
        error = place_pointers(file);
    if (error)
        file_free(file);
    else
        *opened = file;
    return error;
}

enum error file_close(struct file *file)
{
    bool deletes = file->mode & FILE_DELETE_ON_CLOSE;
    finish_accesses(file);
    int failure = deletes ? 0 : storage_sync(&file->storage);
    int late_failure = storage_close(&file->storage);
    enum error error = agree_on_failure(file, failure ? failure : late_failure, "finish writing");
    if (!deletes)
        return error;
    failure = file->comm->rank == 0 ? storage_delete(&file->storage) : 0;
    enum error deletion = agree_on_failure(file, failure == ENOENT ? 0 : failure, "delete");
    return deletion ? deletion : error;
}

void file_free(struct file *file)
{
    if (file->split.request)
        request_free(file->split.request);
    shared_pointer_close(&file->shared_pointer);
    comm_free(file->comm);
    table_remove(&file_table, file->scope.index);
    error_scope_destroy(&file->scope);
    view_destroy(&file->view);
    storage_destroy(&file->storage);
    free(file);
}

enum error file_delete(const char *name)
{
    struct storage storage;
    storage_init(&storage, name);
    enum error error = storage_error(&storage, storage_delete(&storage), "delete");
    storage_destroy(&storage);
    return error;
}

enum error file_sync(struct file *file)
{
    finish_accesses(file);
    return agree_on_failure(file, storage_sync(&file->storage), "finish writing");
}

enum error file_set_atomic(struct file *file, bool is_atomic)
{
    enum error error = file_agree(file, OK, is_atomic, "flag");
    if (!error)
        file->is_atomic = is_atomic;
    return error;
}

enum error file_resize(struct file *file, int64_t size, bool reserves)
{
    enum error error =
        size < 0 ? error_set(ERR_ARG, "size is %" PRId64 "; it must not be negative", size)
                 : file_check_seekable(file);
    error = file_agree(file, error ? error : file_check_direction(file, IO_WRITE), size, "size");
    if (error)
        return error;
    int failure = 0;
    if (file->comm->rank == 0)
        failure =
            reserves ? storage_reserve(&file->storage, size) : storage_resize(&file->storage, size);
    return agree_on_failure(file, failure, reserves ? "reserve space for" : "resize");
}

/* Collective. Rank 0 reads the pointer, once no rank can still be moving it. */
static int64_t shared_position(struct file *file)
{
    file_agree(file, OK, 0, NULL);
    size_t offset =
        file->comm->rank == 0 ? (size_t)shared_pointer_add(&file->shared_pointer, 0) : 0;
    coll_bcast(file->comm->coll, &offset, sizeof offset, 0, NULL);
    bool is_in_view = view_check_range(&file->view, offset, 1) == OK;
    return is_in_view ? view_position(&file->view, offset) : file->view.displacement;
}

enum error file_set_view(struct file *file, enum error error, const int64_t *displacement,
                         struct datatype *etype, struct datatype *filetype, struct datarep *datarep)
{
    bool is_sequential = file->mode & FILE_SEQUENTIAL;
    int64_t start = is_sequential ? shared_position(file) : displacement ? *displacement : 0;
    if (!error && is_sequential != !displacement)
        error = error_set(ERR_ARG, "disp must be MPI_DISPLACEMENT_CURRENT if the file has "
                                   "MPI_MODE_SEQUENTIAL, and only then");
    struct file_view view = {0};
    if (!error)
        error = view_init(&view, start, etype, filetype, datarep, file->mode & FILE_READ_ONLY);

    /* The ranks must all convert or all not, since that decides how they access collectively. */
    error = file_agree(file, error, !error && datarep->convert, "datarep");
    if (error) {
        view_destroy(&view);
        return error;
    }
    view_destroy(&file->view);
    file->view = view;
    file->pointer = 0;
    if (file->comm->rank == 0)
        shared_pointer_set(&file->shared_pointer, 0);
    return coll_barrier(file->comm->coll, NULL);
}
