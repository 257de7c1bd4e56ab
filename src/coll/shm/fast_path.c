#include "coll/shm/fast_path.h"

#include "coll/combine.h"
#include "coll/plan.h"
#include "coll/schedule.h"
#include "coll/shm/slot.h"
#include "os/processor.h"
#include "os/settings.h"

/* Finishes a sync whose slots did not all come at once, or did not agree. */
static NOINLINE bool fast_sync_slowly(struct collective_id id, size_t bytes)
{
    struct shm_area *area = id.comm->local.area;
    struct shm_operation operation = shm_operation_begin(area, &id, bytes);
    struct shm_round round = round_take(area, 0, 0);
    return shm_end_epoch(area, shm_await(&operation, &round, 0, area->size));
}

/* This rank's data is in its slot already. Returns whether all ranks have `bytes` of it. */
static ALWAYS_INLINE bool fast_sync(struct coll_comm *comm, enum collective_kind kind,
                                    const struct reduction *reduction, size_t bytes)
{
    struct shm_area *area = comm->local.area;
    struct shm_slot *slots = area->next_slots, *own = &slots[area->rank];
    struct collective_id id = collective_id_take(comm, kind, UNDEFINED, reduction);
    struct shm_operation operation = shm_operation_begin(area, &id, bytes);
    slot_publish(&operation, own, operation.length);
    level_wake(&area->levels[0]);

    /* Everybody has finished with that bank, and nobody is looking at it yet. */
    processor_prefetch_for_write(shm_area_first_slots(area, area->epoch + 2) + area->rank);

    /* Unless it polls a network, a pass of progress here measures faster than none, probably
     * because a slot that is read just before its owner writes it has to travel twice. */
    if (!msg_has_network(process_msg) || msg_progress_is_due(process_msg))
        msg_progress_in_collective(comm->local.context);
    int polls = SPIN_POLLS;
    const struct shm_slot *end = slots + area->size;
    for (const struct shm_slot *slot = slots; slot < end; slot++)
        __builtin_prefetch(slot);
    for (const struct shm_slot *slot = slots; slot < end; slot++) {
        while (slot != own &&
               !(slot_is_published(&operation, slot) && slot->length == operation.length)) {
            if (UNLIKELY(--polls == 0))
                return fast_sync_slowly(id, bytes);
            processor_relax();
        }
    }
    shm_area_begin_epoch(area);
    return true;
}

enum error collective_barrier(struct coll_comm *comm)
{
    const struct shm_area *area = comm->local.area;
    if (LIKELY(area && area->is_flat)) {
        fast_sync(comm, COLLECTIVE_BARRIER, NULL, 0);
        return OK;
    }
    static const struct collective barrier = {.kind = COLLECTIVE_BARRIER, .root = UNDEFINED};
    return collective_run(comm, &barrier);
}

static NOINLINE enum error allreduce_generally(struct coll_comm *comm,
                                               const struct reduction *reduction)
{
    struct collective allreduce = {
        .kind = COLLECTIVE_ALLREDUCE, .root = UNDEFINED, .reduction = reduction};
    return collective_run(comm, &allreduce);
}

static bool reduction_fits_slot(const struct shm_area *area, const struct reduction *reduction)
{
    const struct datatype *type = reduction->type;
    return area && area->is_flat && reduction->count * type->size - 1 < SLOT_DATA_BYTES &&
           type->dense && type->true_lb == 0;
}

/* `own` stands for this rank's slot. */
static ALWAYS_INLINE void slots_combine(const struct shm_area *area, struct shm_slot *slots,
                                        const char *own, const struct reduction *reduction)
{
    if (area->size == 2) {
        combine_unlocked(reduction->op, reduction->type, reduction->count,
                         area->rank == 0 ? own : slots[0].data,
                         area->rank == 0 ? slots[1].data : own, reduction->output);
        return;
    }
    struct shm_round round = {slots, slots->data, sizeof *slots};
    operands_combine(area, &(struct shm_operands){.round = &round, .count = area->size, .own = own},
                     reduction, reduction->output);
}

HOT enum error collective_allreduce(struct coll_comm *comm, const struct reduction *reduction)
{
    const struct shm_area *area = comm->local.area;
    size_t bytes = reduction->count * reduction->type->size;
    if (UNLIKELY(!reduction_fits_slot(area, reduction)))
        return allreduce_generally(comm, reduction);

    struct shm_slot *slots = area->next_slots;
    /* Whoever reads the slot may take its line away, so this rank uses a copy of its own. */
    alignas(max_align_t) char own[SLOT_DATA_BYTES];
    memory_copy(own, reduction->input, bytes);
    memory_copy(slots[area->rank].data, reduction->input, bytes);
    if (UNLIKELY(!fast_sync(comm, COLLECTIVE_ALLREDUCE, reduction, bytes)))
        return error_sizes_differ(RANK_ANY, bytes);
    slots_combine(area, slots, own, reduction);
    return OK;
}

/* Waits for one rank's slot in a round that has no sync. */
static ALWAYS_INLINE void fast_await(const struct shm_operation *operation,
                                     const struct shm_round *round, int rank)
{
    const struct shm_slot *slot = &round->slots[rank];
    /* Its writer is ahead, so the lines of its next rounds can cross meanwhile. */
    if (slot_is_published(operation, slot)) {
        __builtin_prefetch(slot + (operation->area->size + 1));
        __builtin_prefetch(slot + 2 * (operation->area->size + 1));
        return;
    }
    for (int polls = SPIN_POLLS; !slot_is_published(operation, slot); polls--) {
        if (UNLIKELY(polls == 0))
            (void)shm_await(operation, round, rank, 1);
        processor_relax();
    }
}

static NOINLINE enum error reduce_generally(struct coll_comm *comm,
                                            const struct reduction *reduction, int root)
{
    return collective_run(comm,
                          &(struct collective){COLLECTIVE_REDUCE, root, .reduction = reduction});
}

HOT enum error collective_reduce(struct coll_comm *comm, const struct reduction *reduction,
                                 int root)
{
    struct shm_area *area = comm->local.area;
    size_t bytes = reduction->count * reduction->type->size;
    if (UNLIKELY(!reduction_fits_slot(area, reduction) || area->round_count >= ROUNDS_AHEAD ||
                 settings.strict))
        return reduce_generally(comm, reduction, root);

    struct collective_id id = collective_id_take(comm, COLLECTIVE_REDUCE, root, reduction);
    struct shm_operation operation = shm_operation_begin(area, &id, bytes);
    struct shm_round round = round_take(area, 0, 0);
    struct shm_slot *own = &round.slots[area->rank];
    memory_copy(own->data, reduction->input, bytes);
    slot_publish(&operation, own, operation.length);
    if (area->rank != root)
        msg_wake(process_msg, area->processes[root]);
    coll_comm_progress_if_due(comm);
    if (area->rank != root)
        return OK;
    bool agree = true;
    for (int rank = 0; rank < area->size; rank++) {
        if (rank != root)
            fast_await(&operation, &round, rank);
        agree &= round.slots[rank].length == operation.length;
    }
    if (UNLIKELY(!agree))
        return error_sizes_differ(RANK_ANY, bytes);
    slots_combine(area, round.slots, own->data, reduction);
    return OK;
}

static NOINLINE enum error bcast_generally(struct coll_comm *comm, const struct buffer *data,
                                           int root)
{
    struct blocks block = {.first = *data};
    return collective_run(comm, &(struct collective){COLLECTIVE_BCAST, root, .incoming = &block});
}

HOT enum error collective_bcast(struct coll_comm *comm, const struct buffer *data, int root)
{
    struct shm_area *area = comm->local.area;
    if (UNLIKELY(!area || !area->is_flat || data->type || data->bytes - 1 >= SLOT_DATA_BYTES ||
                 area->round_count >= ROUNDS_AHEAD || settings.strict))
        return bcast_generally(comm, data, root);

    struct collective_id id = collective_id_take(comm, COLLECTIVE_BCAST, root, NULL);
    struct shm_operation operation = shm_operation_begin(area, &id, data->bytes);
    struct shm_round round = round_take(area, 0, 0);
    struct shm_slot *slot = &round.slots[root];
    if (area->rank == root) {
        memory_copy(slot->data, data->base, data->bytes);
        slot_publish(&operation, slot, operation.length);
        level_wake(&area->levels[0]);
        coll_comm_progress_if_due(comm);
        return OK;
    }
    coll_comm_progress_if_due(comm);
    fast_await(&operation, &round, root);
    if (UNLIKELY(slot->length != operation.length))
        return error_sizes_differ(root, data->bytes);
    memory_copy(data->base, slot->data, data->bytes);
    return OK;
}
