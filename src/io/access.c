#include "io/access.h"

#include "coll/coll.h"
#include "io/background.h"
#include "io/manipulate.h"
#include "io/two_phase.h"

#include <inttypes.h>

/* From etypes after `base` to bytes of the view. */
static enum error offset_in_bytes(const struct file_view *view, size_t base, int64_t etypes,
                                  size_t *bytes)
{
    int64_t offset;
    if (__builtin_mul_overflow(etypes, view->etype_bytes, &offset) ||
        __builtin_add_overflow(offset, base, &offset) || offset < 0 || offset > FILE_OFFSET_LIMIT)
        return error_set(ERR_ARG, "offset is %" PRId64 ", which leads %s", etypes,
                         etypes < 0 ? "before the start of the view" : "past 2^62 bytes");
    *bytes = (size_t)offset;
    return OK;
}

/* Works out how many bytes of the view the data takes. */
static enum error measure(const struct file_view *view, struct transfer *transfer)
{
    transfer->bytes = transfer->data.bytes;
    if (view->datarep->convert && transfer->bytes > 0) {
        if (transfer->bytes > FILE_OFFSET_LIMIT / DATAREP_ELEMENT_LIMIT)
            return error_set(ERR_COUNT, "%zu bytes are too many to convert at once",
                             transfer->bytes);
        enum error error = datarep_prepare(view->datarep, transfer->type);
        if (error)
            return error;
        transfer->bytes = transfer->bytes / transfer->type->size *
                          signature_size(transfer->type, view->datarep->sizes);
    }
    if (transfer->bytes % view->etype_bytes != 0)
        return error_set(ERR_IO,
                         "the data takes %zu bytes, which is not a whole number of etypes of %zu",
                         transfer->bytes, view->etype_bytes);
    /* An empty view is at its end from the start. */
    if (view->tile->size == 0 && transfer->direction == IO_READ)
        transfer->bytes = 0;
    return view_check_range(view, 0, transfer->bytes);
}

/* Rank 0 claims room for all. The gathering puts that after every rank's earlier use of the
 * pointer, and the broadcast puts it before any later one. */
static size_t claim_in_order(struct file *file, size_t bytes)
{
    struct comm *comm = file->comm;
    size_t *shares = memory_zeroed((size_t)comm->size, sizeof *shares);
    two_phase_finish_all(file);
    coll_allgather(comm->coll, &bytes, shares, sizeof bytes, NULL);
    size_t before = 0;
    size_t total = 0;
    for (int rank = 0; rank < comm->size; rank++) {
        before += rank < comm->rank ? shares[rank] : 0;
        total += shares[rank];
    }
    free(shares);
    int64_t start = comm->rank == 0 ? shared_pointer_add(&file->shared_pointer, (int64_t)total) : 0;
    coll_bcast(comm->coll, &start, sizeof start, 0, NULL);
    return (size_t)start + before;
}

static bool is_ordered(const struct io_access *access)
{
    return access->is_collective && access->positioning == AT_SHARED_POINTER;
}

static bool is_two_phase(const struct file *file, const struct io_access *access)
{
    return access->is_collective && !is_ordered(access) && two_phase_is_possible(file);
}

static enum error check(const struct file *file, struct io_access *access)
{
    enum error error = file_check_direction(file, access->transfer.direction);
    if (!error && access->positioning != AT_SHARED_POINTER)
        error = file_check_seekable(file);
    return error ? error : measure(&file->view, &access->transfer);
}

/* Finds where in the view the access goes, and moves the shared pointer if that is what it uses. */
static enum error place(struct file *file, struct io_access *access)
{
    struct transfer *transfer = &access->transfer;
    enum error error = OK;
    if (access->positioning == AT_OFFSET)
        error = offset_in_bytes(&file->view, 0, access->offset, &transfer->offset);
    else if (access->positioning == AT_POINTER)
        transfer->offset = file->pointer;
    else if (access->is_collective)
        transfer->offset = claim_in_order(file, transfer->bytes);
    else if (transfer->bytes > 0)
        transfer->offset =
            (size_t)shared_pointer_add(&file->shared_pointer, (int64_t)transfer->bytes);
    return error ? error : view_check_range(&file->view, transfer->offset, transfer->bytes);
}

/* A rank whose access is wrong takes part with no data, or the others would wait for it forever. */
static enum error abstain(struct file *file, const struct io_access *access, enum error error,
                          bool blocks)
{
    char *text = string_duplicate(error_text());
    if (is_ordered(access)) {
        claim_in_order(file, 0);
    } else if (is_two_phase(file, access)) {
        struct transfer nothing = {.direction = access->transfer.direction};
        request_free(two_phase_start(file, &nothing, blocks));
        if (blocks)
            two_phase_finish_all(file);
    }
    error_set(error, "%s", text);
    free(text);
    return error;
}

enum error file_access(struct file *file, enum error error, struct io_access *access,
                       struct request **request)
{
    struct transfer *transfer = &access->transfer;
    if (!error)
        error = check(file, access);
    if (error)
        return abstain(file, access, error, !request);
    error = place(file, access);
    if (error) /* placing an ordered access was all that the others needed */
        return is_ordered(access) ? error : abstain(file, access, error, !request);
    if (access->positioning == AT_POINTER)
        file->pointer += transfer->bytes;

    transfer->may_sieve = file_may_sieve(file, transfer->direction);
    bool uses_two_phase = is_two_phase(file, access);
    if (request) {
        *request = uses_two_phase ? two_phase_start(file, transfer, false)
                                  : background_start(file, transfer);
        if (*request)
            return OK;
    }
    if (uses_two_phase) {
        struct outcome outcome;
        error = request_finish(two_phase_start(file, transfer, true), &outcome);
        transfer->data_done = transfer->view_done = outcome.bytes;
    } else {
        error = transfer_run(file, transfer);
        if (request && !error)
            *request = background_completed(file, transfer->data_done);
    }

    /* As in MPICH, a blocking call that falls short leaves the pointer after its last whole etype,
     * from where a program can read on when the file has grown. */
    bool is_short = (error || !request) && transfer->view_done < transfer->bytes;
    if (access->positioning == AT_POINTER && is_short)
        file->pointer =
            transfer->offset + transfer->view_done - transfer->view_done % file->view.etype_bytes;
    return error;
}

/* Replaces `*pointer` with where the seek leads. */
static enum error seek_target(const struct file *file, int64_t offset, enum seek_origin origin,
                              size_t *pointer)
{
    int64_t size = 0;
    enum error error = file_check_seekable(file);
    if (!error && origin == SEEK_FROM_END)
        error = file_size(file, &size);
    if (error)
        return error;
    size_t base = origin == SEEK_FROM_POINTER ? *pointer : view_end(&file->view, size);
    return offset_in_bytes(&file->view, base, offset, pointer);
}

enum error file_seek(struct file *file, int64_t offset, enum seek_origin origin)
{
    return seek_target(file, offset, origin, &file->pointer);
}

enum error file_seek_shared(struct file *file, enum error error, int64_t offset,
                            enum seek_origin origin)
{
    int64_t both = (int64_t)((uint64_t)offset << 2 | origin);
    error = file_agree(file, error, both, "offset or whence");
    if (error)
        return error;
    if (file->comm->rank == 0) {
        size_t pointer = (size_t)shared_pointer_add(&file->shared_pointer, 0);
        error = seek_target(file, offset, origin, &pointer);
        shared_pointer_set(&file->shared_pointer, (int64_t)pointer);
    }
    return file_agree(file, error, 0, NULL);
}

enum error file_tell(struct file *file, enum positioning pointer, int64_t *offset)
{
    enum error error = file_check_seekable(file);
    if (error)
        return error;
    size_t bytes = pointer == AT_POINTER ? file->pointer
                                         : (size_t)shared_pointer_add(&file->shared_pointer, 0);
    *offset = (int64_t)(bytes / file->view.etype_bytes);
    return OK;
}

enum error file_position_of(const struct file *file, int64_t offset, int64_t *position)
{
    const struct file_view *view = &file->view;
    size_t bytes = 0;
    enum error error = offset_in_bytes(view, 0, offset, &bytes);
    if (!error && view->tile->size > 0)
        error = view_check_range(view, bytes, 1);
    if (!error)
        *position = view->tile->size > 0 ? view_position(view, bytes) : view->displacement;
    return error;
}
