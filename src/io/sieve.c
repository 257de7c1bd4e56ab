#include "io/sieve.h"

#include "io/range_lock.h"

/* A stretch stays in the cache between its system calls. A batch is what one lock covers, which is
 * little enough that ranks whose pieces interleave work side by side. */
enum { STRETCH_BYTES = 256 << 10, BATCH_RUNS = 128, BATCH_BYTES = WRITE_BEHIND_BYTES };

/* What one system call moves: `span` bytes of the file, of which `bytes` are in the view. */
struct stretch {
    int64_t position;
    size_t span, bytes;
};

struct batch {
    struct stretch stretches[BATCH_RUNS];
    size_t count, bytes;
};

/* A gap should not bring in many pages that no piece is in. On ext4, copying pieces of 16 KiB once
 * more costs as much as their system calls; a call that goes to a server costs far more. */
bool sieve_pays(const struct storage *storage, size_t span, size_t gap, size_t piece)
{
    return gap <= MAX(PAGE_BYTES, piece) && (piece <= 2 * PAGE_BYTES || !storage->is_local) &&
           span + gap + piece <= STRETCH_BYTES;
}

static bool stretch_absorb(struct stretch *stretch, const struct storage *storage, struct run run)
{
    int64_t gap = run.offset - stretch->position - (int64_t)stretch->span;
    if (gap < 0 || !sieve_pays(storage, stretch->span, (size_t)gap, run.bytes))
        return false;
    stretch->span += (size_t)gap + run.bytes;
    stretch->bytes += run.bytes;
    return true;
}

/* So many pieces pay for a whole stretch, so the rest of it need not be listed. */
static void stretch_fill(struct stretch *stretch, const struct file_view *view, size_t offset,
                         size_t bytes)
{
    size_t limit = offset + MIN(bytes, STRETCH_BYTES);
    if (!view_ascends(view, offset, limit - offset))
        return;
    size_t end = view_search(view, stretch->position + (int64_t)STRETCH_BYTES, offset, limit);
    stretch->bytes = end - offset;
    stretch->span = (size_t)(view_position(view, end - 1) + 1 - stretch->position);
}

static void batch_plan(struct batch *batch, const struct sieve *sieve, size_t offset, size_t bytes)
{
    struct run runs[BATCH_RUNS];
    size_t run_count =
        view_runs(sieve->view, offset, sieve->takes_locks ? MIN(bytes, BATCH_BYTES) : bytes, runs,
                  BATCH_RUNS);
    struct stretch *stretches = batch->stretches;
    size_t count = 0;
    for (size_t i = 0; i < run_count; i++) {
        if (count == 0 || !sieve->is_enabled ||
            !stretch_absorb(&stretches[count - 1], sieve->storage, runs[i]))
            stretches[count++] = (struct stretch){runs[i].offset, runs[i].bytes, runs[i].bytes};
    }
    if (count == 1 && run_count == BATCH_RUNS)
        stretch_fill(stretches, sieve->view, offset, bytes);
    batch->count = count;
    batch->bytes = 0;
    for (size_t i = 0; i < count; i++)
        batch->bytes += stretches[i].bytes;
}

static int stretch_sieve(struct sieve *sieve, struct stretch stretch, size_t offset, char *memory,
                         size_t *moved)
{
    const struct file_view *view = sieve->view;
    if (!sieve->buffer)
        sieve->buffer = memory_allocate(STRETCH_BYTES);
    /* The view's stream, as if the whole file lay in memory around the buffer. */
    struct buffer image = {.base =
                               address_add(sieve->buffer, view->displacement - stretch.position),
                           .type = view->tile};

    size_t done;
    int failure =
        storage_move(sieve->storage, IO_READ, stretch.position, sieve->buffer, stretch.span, &done);
    if (sieve->direction == IO_WRITE && failure) {
        done = 0;
    } else if (sieve->direction == IO_WRITE) {
        memset(sieve->buffer + done, 0, stretch.span - done); /* past the end of the file */
        buffer_scatter(&image, offset, memory, stretch.bytes);
        failure = storage_move(sieve->storage, IO_WRITE, stretch.position, sieve->buffer,
                               stretch.span, &done);
    }

    size_t end = offset + stretch.bytes;
    if (done < stretch.span)
        end = view_search(view, stretch.position + (int64_t)done, offset, end);
    *moved = end - offset;
    if (sieve->direction == IO_READ)
        buffer_gather(&image, offset, memory, *moved);
    return failure;
}

static int stretch_move(struct sieve *sieve, struct stretch stretch, size_t offset, char *memory,
                        size_t *moved)
{
    if (stretch.span > stretch.bytes)
        return stretch_sieve(sieve, stretch, offset, memory, moved);
    if (sieve->direction == IO_WRITE)
        return range_write(sieve->storage, stretch.position, memory, stretch.bytes, moved);
    return storage_move(sieve->storage, IO_READ, stretch.position, memory, stretch.bytes, moved);
}

static int batch_move(struct sieve *sieve, const struct batch *batch, size_t offset, char *memory,
                      size_t *moved)
{
    *moved = 0;
    for (size_t i = 0; i < batch->count; i++) {
        struct stretch stretch = batch->stretches[i];
        size_t done;
        int failure = stretch_move(sieve, stretch, offset + *moved, memory + *moved, &done);
        *moved += done;
        if (failure || done < stretch.bytes)
            return failure;
    }
    return 0;
}

/* False if the batch must be planned again, because it may not rewrite its gaps after all. */
static bool batch_guard(const struct batch *batch, struct storage *storage)
{
    int64_t first = INT64_MAX;
    int64_t end = 0;
    bool has_gaps = false;
    for (size_t i = 0; i < batch->count; i++) {
        struct stretch stretch = batch->stretches[i];
        first = MIN(first, stretch.position);
        end = MAX(end, stretch.position + (int64_t)stretch.span);
        has_gaps |= stretch.span > stretch.bytes;
    }
    range_guard(storage, has_gaps, first, end);
    if (!has_gaps || range_may_rewrite_gaps(storage))
        return true;
    range_unlock(storage);
    return false;
}

int sieve_move(struct sieve *sieve, size_t offset, char *memory, size_t bytes, size_t *moved)
{
    for (*moved = 0; *moved < bytes;) {
        struct batch batch;
        batch_plan(&batch, sieve, offset + *moved, bytes - *moved);
        if (sieve->takes_locks && !batch_guard(&batch, sieve->storage)) {
            sieve->is_enabled = false;
            continue;
        }
        size_t done;
        int failure = batch_move(sieve, &batch, offset + *moved, memory + *moved, &done);
        if (sieve->takes_locks)
            range_unlock(sieve->storage);
        *moved += done;
        if (failure || done < batch.bytes)
            return failure;
    }
    return 0;
}
