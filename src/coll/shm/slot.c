#include "coll/shm/slot.h"

#include "coll/combine.h"
#include "coll/tree.h"
#include "os/processor.h"

/* The slots that a rank is waiting for. */
struct slot_waiter {
    const struct shm_operation *operation;
    const struct shm_slot *slots;
    const int *ranks; /* NULL: consecutive */
    int next, end;    /* those before `next` have come */
};

static ALWAYS_INLINE int waiter_rank(const struct slot_waiter *waiter, int index)
{
    return waiter->ranks ? waiter->ranks[index] : index;
}

/* Looks a little past the first that is missing, so that several lines are on their way at once. */
static ALWAYS_INLINE bool waiter_poll(struct slot_waiter *waiter)
{
    for (; waiter->next < waiter->end; waiter->next++) {
        /* A rank's own slot is there, and its line has probably gone to a reader. */
        int rank = waiter_rank(waiter, waiter->next);
        if (rank != waiter->operation->area->rank &&
            !slot_is_published(waiter->operation, &waiter->slots[rank])) {
            for (int i = waiter->next + 1; i < MIN(waiter->end, waiter->next + SYNC_RADIX); i++)
                __builtin_prefetch(&waiter->slots[waiter_rank(waiter, i)]);
            return false;
        }
    }
    return true;
}

static bool waiter_is_over(void *state)
{
    return waiter_poll(state);
}

static void waiter_describe(void *state, struct wait_for *wait_for)
{
    struct slot_waiter waiter = *(struct slot_waiter *)state;
    const struct shm_area *area = waiter.operation->area;
    collective_id_describe(waiter.operation->id, wait_for);

    /* A result comes from whichever rank arrives last. */
    if (waiter_rank(&waiter, waiter.end - 1) == area->size) {
        waiter.next = 0;
        waiter.end = area->size;
    }
    bool any_is_missing = false;
    for (int i = waiter.next; i < waiter.end; i++) {
        int rank = waiter_rank(&waiter, i);
        if (!slot_is_published(waiter.operation, &waiter.slots[rank])) {
            wait_for_process(wait_for, area->processes[rank]);
            any_is_missing = true;
        }
    }
    /* All are here, and one of them is about to publish the result. */
    for (int rank = 0; !any_is_missing && rank < area->size; rank++)
        wait_for_reply(wait_for, area->processes[rank]);
}

/* Returns whether all have come. */
static ALWAYS_INLINE bool waiter_spin(struct slot_waiter *waiter)
{
    /* Each turn on a shared processor starts with an empty TLB, so the first few touch nothing but
     * the slots. */
    bool is_oversubscribed = waiter->operation->area->is_oversubscribed;
    bool yields = is_oversubscribed && msg_may_yield(process_msg);
    for (int polls = yields              ? SPIN_YIELDS
                     : is_oversubscribed ? 1
                                         : SPIN_POLLS;
         polls > 0; polls--) {
        if (waiter_poll(waiter))
            return true;
        if (yields)
            processor_yield();
        else
            processor_relax();
    }
    return false;
}

static void waiter_block(struct slot_waiter *waiter)
{
    msg_wait(process_msg, &(struct wait){waiter_is_over, waiter_describe, waiter});
}

static ALWAYS_INLINE void waiter_wait(struct slot_waiter *waiter)
{
    if (!waiter_spin(waiter))
        waiter_block(waiter);
}

NOINLINE bool shm_await(const struct shm_operation *operation, const struct shm_round *round,
                        int first, int count)
{
    struct slot_waiter waiter = {operation, round->slots, NULL, first, first + count};
    waiter_wait(&waiter);
    bool agree = true;
    for (int rank = first; rank < first + count; rank++)
        agree &= rank == operation->area->rank || round->slots[rank].length == operation->length;
    return agree;
}

void shm_wake_all(const struct shm_operation *operation)
{
    const struct shm_area *area = operation->area;
    for (int i = 1; i < area->size; i++)
        msg_wake(process_msg, area->processes[ring_step(area->rank, i, area->size)]);
}

struct shm_fold {
    const struct shm_operands *operands;
    const struct reduction *reduction;
    struct reduction_tree tree;
    int own_rank;
};

static ALWAYS_INLINE const char *fold_operand(const struct shm_fold *fold, int index)
{
    const struct shm_operands *operands = fold->operands;
    int rank = operands->ranks ? operands->ranks[index] : index;
    if (operands->own && rank == fold->own_rank)
        return operands->own;
    return round_cell(operands->round, rank) + operands->offset;
}

/* Returns where the value of `width` leaves from `leaf` on is: in `out`, unless it is
 * one rank's. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the tree
static const char *fold_subtree(const struct shm_fold *fold, int leaf, int width, char *out,
                                char *spare)
{
    const struct reduction *reduction = fold->reduction;
    int first = tree_first_rank(fold->tree, leaf);
    int count = tree_first_rank(fold->tree, leaf + width) - first;
    if (count == 1)
        return fold_operand(fold, first);
    const char *left, *right;
    if (count == 2) {
        left = fold_operand(fold, first);
        right = fold_operand(fold, first + 1);
    } else {
        char *rest = spare + round_up(reduction->count * reduction->type->extent, CACHE_LINE_BYTES);
        left = fold_subtree(fold, leaf, width / 2, spare, rest);
        right = fold_subtree(fold, leaf + width / 2, width / 2, out, rest);
    }
    combine_unlocked(reduction->op, reduction->type, reduction->count, left, right, out);
    return out;
}

void operands_combine(const struct shm_area *area, const struct shm_operands *operands,
                      const struct reduction *reduction, char *out)
{
    struct shm_fold fold = {operands, reduction, tree_of(operands->count), area->rank};
    fold_subtree(&fold, 0, fold.tree.leaf_count, out, area->spare);
}

/* With more ranks than cores, each extra step would cost every rank a turn on a core. So all just
 * arrive, and the last does the work and releases the rest. */
static NOINLINE bool sync_at_counter(const struct shm_operation *operation,
                                     const struct shm_round *round,
                                     const struct reduction *reduction)
{
    struct shm_area *area = operation->area;
    int size = area->size;
    slot_publish(operation, &round->slots[area->rank], operation->length);
    msg_count_parked(1);

    /* Makes every earlier arrival's slot visible to the last. */
    uint64_t arrivals = atomic_fetch_add_explicit(area->arrivals, 1, memory_order_acq_rel) + 1;
    if (arrivals == area->epoch * size) {
        msg_forget_parked();
        bool agree = shm_await(operation, round, 0, size);
        if (agree && reduction)
            operands_combine(area, &(struct shm_operands){.round = round, .count = size}, reduction,
                             round_cell(round, size));
        slot_publish(operation, &round->slots[size], agree ? operation->length : SLOT_MISMATCH);
        shm_wake_all(operation);
    }
    struct slot_waiter result = {operation, round->slots, NULL, size, size + 1};
    if (!waiter_spin(&result) && !waiter_poll(&result)) {
        msg_count_parked(-1);
        waiter_block(&result);
    }
    bool agree = round->slots[size].length == operation->length;
    if (agree && reduction)
        elements_copy(reduction, reduction->output, round_cell(round, size));
    return agree;
}

/* Publishes this rank's slot, and waits for the level's. Returns the length that all agree on. */
static uint32_t level_exchange(const struct shm_operation *operation,
                               const struct sync_level *level, struct shm_slot *slots,
                               uint32_t length)
{
    slot_publish(operation, &slots[operation->area->rank], length);
    level_wake(level);
    struct slot_waiter waiter = {operation, slots, level->sources, 0, level->source_count};
    waiter_wait(&waiter);
    for (int i = 0; i < level->source_count; i++)
        if (UNLIKELY(level->sources[i] != operation->area->rank &&
                     slots[level->sources[i]].length != length))
            return SLOT_MISMATCH;
    return length;
}

/* A butterfly: at each level a rank reads a few slots at once, and has heard from that many times
 * more ranks. Up to fifteen ranks need only one level, and so one transfer between cores. */
static ALWAYS_INLINE bool sync_by_levels(const struct shm_operation *operation,
                                         struct shm_round round, const struct reduction *reduction)
{
    struct shm_area *area = operation->area;
    uint32_t length = operation->length;
    for (const struct sync_level *level = area->levels;; level++) {
        length = level_exchange(operation, level, round.slots, length);
        struct shm_operands operands = {&round, level->sources, level->source_count, 0, NULL};
        bool combines = reduction && length != SLOT_MISMATCH;
        if (combines && level == area->levels && reduction->input != reduction->output)
            operands.own = reduction->input;
        if (level == &area->levels[area->level_count - 1]) {
            if (combines)
                operands_combine(area, &operands, reduction, reduction->output);
            return length != SLOT_MISMATCH;
        }
        size_t bytes = reduction ? reduction->count * reduction->type->extent : 0;
        struct shm_round next = round_take(area, bytes, area->size);
        if (combines)
            operands_combine(area, &operands, reduction, round_cell(&next, area->rank));
        round = next;
    }
}

bool shm_sync(const struct shm_operation *operation, const struct shm_round *round,
              const struct reduction *reduction)
{
    struct shm_area *area = operation->area;
    bool agree = area->is_oversubscribed ? sync_at_counter(operation, round, reduction)
                                         : sync_by_levels(operation, *round, reduction);
    return shm_end_epoch(area, agree);
}

void shm_sync_bare(const struct shm_operation *operation)
{
    struct shm_round round = round_take(operation->area, 0, 0);
    shm_sync(operation, &round, NULL);
}
