#include "rma/access.h"

#include "os/cross_memory.h"
#include "rma/direct.h"
#include "rma/inbox.h"
#include "rma/origin.h"
#include "rma/passive.h"
#include "rma/spin.h"

static void accumulate_part(const struct rma_operation *access, const struct buffer *memory,
                            size_t done, const void *packed, size_t bytes)
{
    unsigned stripes = memory->type ? ALL_STRIPES : stripes_of(memory->base + done, bytes);
    accumulate_lock(access->target->locks, stripes);
    if (access->result.bytes && !access->result.type)
        buffer_read(memory, done, access->result.base + done, bytes);
    else if (access->result.bytes)
        buffer_copy_part(&access->result, done, memory, done, bytes);
    op_accumulate(&op_predefined[access->op], access->element, memory, done, packed, bytes);
    accumulate_unlock(access->target->locks, stripes);
}

/* In fragments, so that nobody spins on the accumulate mutex for long. */
static void accumulate_directly(const struct rma_operation *access, const struct buffer *memory)
{
    alignas(CACHE_LINE_BYTES) char gathered[FRAGMENT_DATA_BYTES];
    const struct buffer *source = &access->source;
    bool is_overwritten = access->result.bytes && source->base == access->result.base;
    bool needs_copy = source->bytes && (source->type || is_overwritten);
    for (size_t done = 0, bytes; done < memory->bytes; done += bytes) {
        bytes = memory->bytes - done;
        if (bytes > sizeof gathered)
            bytes = sizeof gathered / access->element->size * access->element->size;
        if (needs_copy)
            buffer_read(source, done, gathered, bytes);
        const char *packed = needs_copy ? gathered : address_add(source->base, (ptrdiff_t)done);
        accumulate_part(access, memory, done, packed, bytes);
    }
}

static void access_directly(const struct rma_operation *access)
{
    struct buffer memory = access->layout;
    memory.base = address_add(access->target->direct, (intptr_t)memory.base);
    if (access->element)
        accumulate_directly(access, &memory);
    else if (access->op == OP_REPLACE)
        buffer_copy(&memory, &access->source);
    else
        buffer_copy(&access->result, &memory);
}

/* A system call or the fabric's RMA needs no help from the target, but in a burst of small
 * operations either costs several times what an active message does. */
static bool suits_plain_copy(const struct rma_operation *access)
{
    enum { SMALL_BYTES = 4096, BURST_START = 2 };
    if (access->element || access->layout.type || access->source.type || access->result.type)
        return false;
    bool is_lone_get = access->op == OP_NO_OP && access->target->key.is_open &&
                       list_is_empty(&access->target->replies);
    return is_lone_get || access->layout.bytes >= SMALL_BYTES ||
           access->window->burst++ < BURST_START;
}

/* Returns whether that did it. */
static bool access_across_memory(const struct rma_operation *access)
{
    struct target *target = access->target;
    size_t bytes = access->layout.bytes;
    uint64_t address = target->address + (uintptr_t)access->layout.base;
    bool is_done =
        access->op == OP_REPLACE
            ? cross_memory_write(target->pid, address, access->source.base, bytes)
            : cross_memory_read(target->pid, access->result.base, address, bytes, 0, NULL);
    if (!is_done)
        target->pid = 0;
    return is_done;
}

static void access_remotely(struct rma_operation *access)
{
    const struct target *target = access->target;
    if (target->pid && suits_plain_copy(access) && access_across_memory(access))
        spin_note_value(access->window, &access->result);
    else if (!target->key.is_open || !suits_plain_copy(access) || !origin_access_by_rma(access))
        origin_access(access);
}

static enum error check_attached(const struct window *window, const struct buffer *layout)
{
    struct run runs[64] = {{0, layout->bytes}};
    for (size_t done = 0; done < layout->bytes;) {
        size_t count = layout->type ? datatype_runs(layout->type, done, layout->bytes - done, runs,
                                                    COUNT_OF(runs))
                                    : 1;
        for (size_t i = 0; i < count; done += runs[i++].bytes) {
            void *start = address_add(layout->base, runs[i].offset);
            if (!attached_covers(&window->attached, (uintptr_t)start, runs[i].bytes))
                return error_set(ERR_RMA_RANGE,
                                 "the %zu bytes at %p are not all attached to the window; see "
                                 "MPI_Win_attach",
                                 runs[i].bytes, start);
        }
    }
    return OK;
}

enum error access_start(struct rma_operation *access)
{
    struct window *window = access->window;
    struct target *target = access->target;
    spin_note_place(window, target->rank, (intptr_t)access->layout.base, access->layout.bytes);
    if (!target->direct && target->rank != window->rank) {
        passive_prepare(window, target);
        if (target->inbox && inbox_put(access))
            return OK;
        if (target->inbox)
            inbox_settle(window, target, access_remotely);
        access_remotely(access);
        return OK;
    }
    enum error error = target->direct ? OK : check_attached(window, &access->layout);
    if (error)
        return error;
    access_directly(access);
    spin_note_value(window, &access->result);
    return OK;
}

enum error access_swap(struct window *window, struct target *target, int64_t offset,
                       const void *value, const void *expected, void *old, size_t bytes)
{
    spin_note_place(window, target->rank, offset, bytes);
    if (!target->direct && target->rank != window->rank) {
        passive_prepare(window, target);
        if (target->inbox)
            inbox_settle(window, target, access_remotely);
        origin_swap(window, target, offset, value, expected, old, bytes);
        return OK;
    }
    struct buffer memory = buffer_of_bytes(address_add(target->direct, offset), bytes);
    enum error error = target->direct ? OK : check_attached(window, &memory);
    if (error)
        return error;
    direct_swap(target->locks, memory.base, value, expected, old, bytes);
    spin_note_value(window, &(struct buffer){.base = old, bytes});
    return OK;
}
