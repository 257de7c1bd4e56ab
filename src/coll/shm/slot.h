/* Shared-memory operations: publishing slots, waiting for them, and the sync that ends an epoch.
 * coll/shm/area.h has the rules that they keep. */
#ifndef COLL_SHM_SLOT_H
#define COLL_SHM_SLOT_H

#include "coll/id.h"
#include "coll/shm/area.h"
#include "msg/msg.h"

enum {
    SPIN_POLLS = 64, /* before msg_wait() takes over: a few transfers between cores */
    SPIN_YIELDS = 4, /* the same, when ranks share processors */
};

/* No size has this length. */
#define SLOT_MISMATCH UINT32_MAX

static inline uint32_t slot_length(size_t bytes)
{
    return (uint32_t)bytes & INT32_MAX;
}

struct shm_round {
    struct shm_slot *slots;
    char *cells;
    ptrdiff_t stride;
};

/* One rank's part in one collective. */
struct shm_operation {
    struct shm_area *area;
    const struct collective_id *id;
    uint32_t tag, length;
};

static inline struct shm_operation shm_operation_begin(struct shm_area *area,
                                                       const struct collective_id *id, size_t bytes)
{
    uint32_t tag = collective_id_blocking_tag(id, collective_id_subject(id, id->root, false));
    return (struct shm_operation){area, id, tag, slot_length(bytes)};
}

/* The next round, with `cell_count` cells of `bytes` unless the slots can hold that much. */
static inline struct shm_round round_take(struct shm_area *area, size_t bytes, int cell_count)
{
    struct shm_round round = {area->next_slots, area->next_slots->data, sizeof(struct shm_slot)};
    area->next_slots += area->size + 1;
    area->round_count++;
    if (bytes > SLOT_DATA_BYTES) {
        round.cells =
            area->arena + area->epoch % ARENA_BANKS * area->bank_bytes + area->arena_used_bytes;
        round.stride = (ptrdiff_t)round_up(bytes, sizeof(struct shm_slot));
        area->arena_used_bytes += (size_t)(round.stride * cell_count);
    }
    return round;
}

static inline char *round_cell(const struct shm_round *round, int index)
{
    return round->cells + index * round->stride;
}

/* For a round in which each rank reads the others' cells. A pair takes turns at its two, so that
 * each writes the lines that it read last, and has in its cache; link/shm/cells.h has the gain. */
static inline void round_swap_cells(struct shm_area *area, struct shm_round *round, size_t bytes)
{
    if (area->size != 2 || !area->is_flat || bytes <= SLOT_DATA_BYTES)
        return;
    unsigned bank = 1U << area->epoch % ARENA_BANKS;
    area->swaps ^= bank;
    if (area->swaps & bank) {
        round->cells += round->stride;
        round->stride = -round->stride;
    }
}

/* Ranks whose sizes differed may not both have swapped their cells, so they start afresh. */
static inline bool shm_end_epoch(struct shm_area *area, bool agree)
{
    if (UNLIKELY(!agree))
        area->swaps = 0;
    shm_area_begin_epoch(area);
    return agree;
}

/* Ends the epoch with a sync that carries no data. */
void shm_sync_bare(const struct shm_operation *operation);

/* Makes sure that the epoch has room for a round, or for the rounds of a sync, that take
 * `cell_count` cells of `bytes` in all. What fits a slot needs none; fast_path.c counts on it. */
static inline void shm_make_room(const struct shm_operation *operation, size_t bytes,
                                 int cell_count)
{
    const struct shm_area *area = operation->area;
    if (LIKELY(area->round_count == 0))
        return;
    size_t wanted_bytes =
        bytes > SLOT_DATA_BYTES ? round_up(bytes, sizeof(struct shm_slot)) * cell_count : 0;
    if (area->round_count >= ROUNDS_AHEAD ||
        area->arena_used_bytes + wanted_bytes > area->bank_bytes)
        shm_sync_bare(operation);
}

/* Publishes the slot, and this rank's cell with it. Its readers have yet to be woken. */
static inline void slot_publish(const struct shm_operation *operation, struct shm_slot *slot,
                                uint32_t length)
{
    slot->tag = operation->tag;
    slot->length = length;

    /* Pairs with the load in slot_is_published(). */
    atomic_store_explicit(&slot->epoch, operation->area->epoch, memory_order_release);
}

/* A slot of another collective never counts, so ranks that disagree wait for the report. */
static inline bool slot_is_published(const struct shm_operation *operation,
                                     const struct shm_slot *slot)
{
    return atomic_load_explicit(&slot->epoch, memory_order_acquire) == operation->area->epoch &&
           slot->tag == operation->tag;
}

/* Waits for the slots of `count` ranks from `first` on. Returns whether all lengths agree. */
bool shm_await(const struct shm_operation *operation, const struct shm_round *round, int first,
               int count);

void shm_wake_all(const struct shm_operation *operation);

static inline void level_wake(const struct sync_level *level)
{
    for (int i = 0; i < level->reader_count; i++)
        msg_wake(process_msg, level->readers[i]);
}

/* Ends the epoch with a sync, whose first round is `round`. If there is a reduction, this rank's
 * input is in its cell, and the result goes to the output. Returns whether all lengths agree. */
bool shm_sync(const struct shm_operation *operation, const struct shm_round *round,
              const struct reduction *reduction);

/* Values to combine, one in the cell of each of `count` ranks. */
struct shm_operands {
    const struct shm_round *round;
    const int *ranks; /* NULL: all, in order */
    int count;
    size_t offset;   /* within each cell */
    const char *own; /* if set, this rank's value, which is then not in its cell */
};

/* Combines them in the order of coll/tree.h. `out` is none of them. */
void operands_combine(const struct shm_area *area, const struct shm_operands *operands,
                      const struct reduction *reduction, char *out);

static inline void elements_copy(const struct reduction *reduction, char *to, const char *from)
{
    struct buffer target = buffer_of(to, reduction->count, reduction->type);
    struct buffer source = buffer_of(from, reduction->count, reduction->type);
    buffer_copy_part(&target, 0, &source, 0, target.bytes);
}

/* The same, from a cell that another rank has written. */
static inline void elements_fetch(const struct reduction *reduction, char *to, const char *from)
{
    struct buffer target = buffer_of(to, reduction->count, reduction->type);
    if (target.type)
        elements_copy(reduction, to, from);
    else
        line_copy_out(to, from, target.bytes);
}

#endif
