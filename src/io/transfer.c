#include "io/transfer.h"

#include "io/range_lock.h"
#include "io/sieve.h"

/* Data that has gaps in memory, or needs converting, goes through a stage of this size. */
enum { STAGE_BYTES = 1 << 20 };

struct mover {
    struct file *file;
    struct transfer *transfer;
    struct sieve sieve;
    bool is_lossy; /* some value did not fit the file's representation */
};

/* Moves the next `bytes` of the view, which lie together in memory, and adds to `view_done`. */
static enum error move_stream(struct mover *mover, char *memory, size_t bytes)
{
    struct transfer *transfer = mover->transfer;
    size_t moved;
    int failure =
        sieve_move(&mover->sieve, transfer->offset + transfer->view_done, memory, bytes, &moved);
    transfer->view_done += moved;
    return storage_error(&mover->file->storage, failure, direction_action(transfer->direction));
}

static enum error move_staged(struct mover *mover)
{
    struct transfer *transfer = mover->transfer;
    char *stage = memory_allocate(MIN(transfer->bytes, STAGE_BYTES));
    enum error error = OK;
    for (size_t at = 0; !error && at < transfer->bytes && at == transfer->view_done;
         at += STAGE_BYTES) {
        size_t bytes = MIN(transfer->bytes - at, STAGE_BYTES);
        if (transfer->direction == IO_WRITE)
            buffer_gather(&transfer->data, at, stage, bytes);
        error = move_stream(mover, stage, bytes);
        if (transfer->direction == IO_READ)
            buffer_scatter(&transfer->data, at, stage, transfer->view_done - at);
    }
    free(stage);
    return error;
}

/* Takes as many whole elements as there is room for in the file's form. */
struct fitting {
    const size_t *sizes;
    size_t room;
    struct stream_place length;
};

static bool fit_elements(void *state, const struct datatype *basic, size_t count)
{
    struct fitting *fitting = state;
    size_t taken = MIN(count, fitting->room / fitting->sizes[basic->index]);
    fitting->room -= taken * fitting->sizes[basic->index];
    fitting->length.bytes += taken * basic->size;
    fitting->length.elements += taken;
    return taken == count;
}

/* Gives the batch the length that fits in `room`, and returns how much of that it takes. */
static size_t batch_fit(struct datarep_batch *batch, const struct datarep *datarep, size_t room)
{
    struct fitting fitting = {.sizes = datarep->sizes, .room = room};
    signature_visit(batch->type, batch->start.bytes, batch->data->bytes - batch->start.bytes,
                    fit_elements, &fitting);
    batch->length = fitting.length;
    return room - fitting.room;
}

static void batch_advance(struct datarep_batch *batch)
{
    batch->start.bytes += batch->length.bytes;
    batch->start.elements += batch->length.elements;
}

/* Converts the elements from the batch's start on that take `bytes` in the file. */
static enum error convert_stage(struct mover *mover, struct datarep_batch batch, size_t bytes)
{
    const struct datarep *datarep = mover->file->view.datarep;
    while (bytes > 0) {
        size_t taken = batch_fit(&batch, datarep, MIN(bytes, STAGE_BYTES));
        enum error error = datarep->convert(datarep, mover->transfer->direction, &batch);
        /* Errors on files are returned, and often unseen, so the other values are still written. */
        if (error == ERR_VALUE_TOO_LARGE)
            mover->is_lossy = true;
        else if (error)
            return error;
        batch_advance(&batch);
        batch.converted = (char *)batch.converted + taken;
        bytes -= taken;
    }
    return OK;
}

/* Whether one lock covers the whole access. */
static bool takes_locks(const struct file *file)
{
    return file->is_atomic || file->storage.needs_locks;
}

/* Locks the next `bytes` of the view, if the file calls for it. */
static enum error lock_next(struct mover *mover, size_t bytes)
{
    struct file *file = mover->file;
    const struct transfer *transfer = mover->transfer;
    if (!takes_locks(file))
        return OK;
    int64_t first;
    int64_t end;
    view_enclose(&file->view, transfer->offset + transfer->view_done, bytes, &first, &end);
    int failure = range_lock(&file->storage, transfer->direction, first, end);
    return storage_error(&file->storage, failure, "lock");
}

static void unlock(struct mover *mover)
{
    if (takes_locks(mover->file))
        range_unlock(&mover->file->storage);
}

static enum error move_stream_locked(struct mover *mover, char *memory, size_t bytes)
{
    enum error error = lock_next(mover, bytes);
    if (!error)
        error = move_stream(mover, memory, bytes);
    unlock(mover);
    return error;
}

typedef enum error stream_mover(struct mover *mover, char *memory, size_t bytes);

static enum error move_converted(struct mover *mover, size_t stage_bytes, stream_mover *move)
{
    struct transfer *transfer = mover->transfer;
    const struct datarep *datarep = mover->file->view.datarep;
    size_t room = MIN(transfer->bytes, stage_bytes);
    struct datarep_batch batch = {transfer->array, transfer->type, &transfer->data,
                                  .converted = memory_allocate(room)};
    enum error error = OK;
    for (bool is_short = false; !error && !is_short && transfer->view_done < transfer->bytes;) {
        size_t before = transfer->view_done;
        size_t bytes = batch_fit(&batch, datarep, room);
        if (transfer->direction == IO_WRITE)
            error = convert_stage(mover, batch, bytes);
        if (!error)
            error = move(mover, batch.converted, bytes);
        is_short = transfer->view_done - before < bytes;
        if (is_short)
            transfer->view_done = before + batch_fit(&batch, datarep, transfer->view_done - before);
        if (!error && transfer->direction == IO_READ)
            error = convert_stage(mover, batch, transfer->view_done - before);
        batch_advance(&batch);
    }
    transfer->data_done = batch.start.bytes;
    free(batch.converted);
    return !error && mover->is_lossy ? ERR_VALUE_TOO_LARGE : error;
}

static enum error move_under_one_lock(struct mover *mover)
{
    struct transfer *transfer = mover->transfer;
    enum error error = lock_next(mover, transfer->bytes);
    if (!error && mover->file->view.datarep->convert) {
        error = move_converted(mover, STAGE_BYTES, move_stream);
    } else if (!error) {
        error = transfer->data.type ? move_staged(mover)
                                    : move_stream(mover, transfer->data.base, transfer->bytes);
        transfer->data_done = transfer->view_done;
    }
    unlock(mover);
    return error;
}

enum error transfer_run(struct file *file, struct transfer *transfer)
{
    if (transfer->bytes == 0)
        return OK;
    struct storage *storage = &file->storage;
    bool locks_batches =
        transfer->direction == IO_WRITE && storage->locks_writes && !takes_locks(file);
    struct mover mover = {.file = file,
                          .transfer = transfer,
                          .sieve = {.storage = storage,
                                    .view = &file->view,
                                    .direction = transfer->direction,
                                    .is_enabled = transfer->may_sieve,
                                    .takes_locks = locks_batches}};
    /* No part of the file is locked while the program's functions run: they may wait for a thread
     * or a rank that needs it. */
    enum error error =
        datarep_is_users(file->view.datarep)
            ? move_converted(&mover, file->is_atomic ? SIZE_MAX : STAGE_BYTES, move_stream_locked)
            : move_under_one_lock(&mover);
    free(mover.sieve.buffer);
    return error;
}
