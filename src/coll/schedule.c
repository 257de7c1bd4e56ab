#include "coll/schedule.h"

#include "coll/combine.h"

struct scratch_block {
    struct scratch_block *next;
    size_t bytes;
    alignas(max_align_t) char memory[];
};

/* malloc() hands large blocks back to the kernel, and faulting them in again costs more than the
 * collective, so a few are kept. */
enum { SPARE_COUNT = 3 };
#define SPARE_LEAST_BYTES (64 * KIB)
static struct scratch_block *spares[SPARE_COUNT];

static struct scratch_block *scratch_take(size_t bytes)
{
    if (bytes >= SPARE_LEAST_BYTES && bytes <= SEGMENT_BYTES) {
        for (int i = 0; i < SPARE_COUNT; i++) {
            struct scratch_block *spare = spares[i];
            spares[i] = NULL;
            if (spare)
                return spare;
        }
        bytes = SEGMENT_BYTES;
    }
    struct scratch_block *block = memory_allocate(sizeof *block + bytes);
    block->bytes = bytes;
    return block;
}

static void scratch_give_back(struct scratch_block *block)
{
    for (int i = 0; i < SPARE_COUNT && block->bytes == SEGMENT_BYTES; i++) {
        if (!spares[i]) {
            spares[i] = block;
            return;
        }
    }
    free(block);
}

void schedule_free_spares(void)
{
    for (int i = 0; i < SPARE_COUNT; i++) {
        free(spares[i]);
        spares[i] = NULL;
    }
}

char *schedule_scratch(struct schedule *schedule, enum scratch_use use, size_t bytes)
{
    if (schedule->scratch_uses >> use & 1 && schedule->scratch[use].bytes >= bytes)
        return schedule->scratch[use].base;
    char *base;
    if (bytes <= sizeof schedule->inline_bytes - schedule->inline_bytes_used) {
        base = schedule->inline_bytes + schedule->inline_bytes_used;
        schedule->inline_bytes_used += round_up(bytes, alignof(max_align_t));
    } else {
        struct scratch_block *block = scratch_take(bytes);
        block->next = schedule->blocks;
        schedule->blocks = block;
        base = block->memory;
    }
    schedule->scratch_uses |= 1U << use;
    schedule->scratch[use].base = base;
    schedule->scratch[use].bytes = bytes;
    return base;
}

char *schedule_scratch_array(struct schedule *schedule, enum scratch_use use, size_t count)
{
    const struct datatype *type = schedule->type;
    if (LIKELY(type->dense && type->true_lb == 0))
        return schedule_scratch(schedule, use, count * type->size);
    struct footprint footprint = datatype_footprint(type, count);
    return address_add(schedule_scratch(schedule, use, footprint.bytes), footprint.origin);
}

void schedule_begin(struct schedule *schedule, const struct collective_id *id, bool is_recorded)
{
    /* Field by field, since most of the structure needs no clearing. */
    schedule->id = *id;
    schedule->is_recorded = is_recorded;
    schedule->starts_at_once = schedule->is_relayed = false;
    schedule->error = OK;
    schedule->op = NULL;
    schedule->type = NULL;
    schedule->steps = schedule->inline_steps;
    schedule->step_count = 0;
    schedule->step_capacity = COUNT_OF(schedule->inline_steps);
    schedule->transfers = schedule->inline_transfers;
    schedule->transfer_count = schedule->retired_count = 0;
    schedule->transfer_capacity = COUNT_OF(schedule->inline_transfers);
    schedule->blocks = NULL;
    schedule->inline_bytes_used = 0;
    schedule->scratch_uses = 0;
}

/* Applies datatype_hold() or datatype_release() to the types that a recorded step needs. */
static void step_for_each_type(const struct schedule_step *step,
                               void (*apply)(struct datatype *type))
{
    if ((step->kind == STEP_SEND || step->kind == STEP_RECEIVE) && step->transfer.data.type)
        apply(step->transfer.data.type);
    if (step->kind == STEP_COPY && step->copy.to.type)
        apply(step->copy.to.type);
    if (step->kind == STEP_COPY && step->copy.from.type)
        apply(step->copy.from.type);
}

void schedule_end(struct schedule *schedule)
{
    while (schedule->blocks) {
        struct scratch_block *block = schedule->blocks;
        schedule->blocks = block->next;
        scratch_give_back(block);
    }
    if (schedule->transfers != schedule->inline_transfers)
        free(schedule->transfers);
    for (size_t i = 0; i < schedule->step_count; i++)
        step_for_each_type(&schedule->steps[i], datatype_release);
    if (schedule->steps != schedule->inline_steps)
        free(schedule->steps);
}

void schedule_fail(struct schedule *schedule, int source, size_t wanted_bytes)
{
    if (schedule->error != OK)
        return;
    schedule->error = ERR_TRUNCATE;
    schedule->error_source = source;
    schedule->error_wanted_bytes = wanted_bytes;
}

enum error error_sizes_differ(int source, size_t wanted_bytes)
{
    const char *remedy = "counts and datatypes must give the same size on all the ranks involved";
    if (source == RANK_ANY)
        return error_set(ERR_TRUNCATE, "another rank's size is not this rank's %zu bytes; %s",
                         wanted_bytes, remedy);
    return error_set(ERR_TRUNCATE, "what came from rank %d is not the %zu bytes expected; %s",
                     source, wanted_bytes, remedy);
}

enum error schedule_result(const struct schedule *schedule)
{
    if (LIKELY(schedule->error == OK))
        return OK;
    return error_sizes_differ(schedule->error_source, schedule->error_wanted_bytes);
}

/* Gives an array that is full four times the room. */
static COLD void *array_grow(void *array, const void *inline_array, size_t *capacity,
                             size_t item_bytes)
{
    size_t bytes = *capacity * item_bytes;
    *capacity *= 4;
    if (array != inline_array)
        return memory_resize(array, *capacity, item_bytes);
    return memcpy(memory_allocate(*capacity * item_bytes), array, bytes);
}

static void transfer_add(struct schedule *schedule, struct request *request, size_t wanted_bytes)
{
    if (UNLIKELY(schedule->transfer_count == schedule->transfer_capacity))
        schedule->transfers = array_grow(schedule->transfers, schedule->inline_transfers,
                                         &schedule->transfer_capacity, sizeof *schedule->transfers);
    schedule->transfers[schedule->transfer_count++] =
        (struct pending_transfer){request, wanted_bytes};
}

static ALWAYS_INLINE void step_take(struct schedule *schedule, const struct schedule_step *step)
{
    if (step->kind == STEP_COPY) {
        const struct buffer *to = &step->copy.to, *from = &step->copy.from;
        if (LIKELY(!to->type && !from->type))
            memory_copy(to->base + step->copy.to_offset, from->base + step->copy.from_offset,
                        step->copy.bytes);
        else
            buffer_copy_part(to, step->copy.to_offset, from, step->copy.from_offset,
                             step->copy.bytes);
    } else if (step->kind == STEP_COMBINE) {
        if (LIKELY(schedule->error == OK))
            combine_unlocked(schedule->op, schedule->type, step->combine.count, step->combine.left,
                             step->combine.right, step->combine.out);
    } else {
        struct envelope peer = {step->transfer.context, step->transfer.rank, step->transfer.tag};
        struct buffer data = step->transfer.data;
        if (step->kind == STEP_RECEIVE) {
            transfer_add(schedule, msg_start_receive(&peer, &data), data.bytes);
            return;
        }
        if (UNLIKELY(schedule->error != OK && schedule->is_relayed))
            data = buffer_of_bytes(NULL, 0);
        struct request *request = msg_start_send(&peer, &data, step->transfer.mode);
        if (request->index != REQUEST_SENT_INDEX)
            transfer_add(schedule, request, 0);
    }
}

void schedule_take(struct schedule *schedule, const struct schedule_step *step)
{
    step_take(schedule, step);
}

static void check_outcome(struct schedule *schedule, const struct outcome *outcome,
                          size_t wanted_bytes)
{
    bool is_short = schedule->is_relayed && outcome->bytes < wanted_bytes;
    if (UNLIKELY(outcome->error != OK || is_short))
        schedule_fail(schedule, outcome->source, wanted_bytes);
}

struct request *schedule_retire(struct schedule *schedule)
{
    for (; schedule->retired_count < schedule->transfer_count; schedule->retired_count++) {
        const struct pending_transfer *transfer = &schedule->transfers[schedule->retired_count];
        struct request *request = transfer->request;
        if (!request->complete)
            return request;
        check_outcome(schedule, &request->outcome, transfer->wanted_bytes);
        request_free(request);
    }
    schedule->transfer_count = schedule->retired_count = 0;
    return NULL;
}

void schedule_describe(const struct schedule *schedule, struct wait_for *wait_for)
{
    for (size_t i = schedule->retired_count; i < schedule->transfer_count; i++)
        request_describe(schedule->transfers[i].request, wait_for);
}

static ALWAYS_INLINE void step_record(struct schedule *schedule, const struct schedule_step *step)
{
    if (UNLIKELY(schedule->step_count == schedule->step_capacity))
        schedule->steps = array_grow(schedule->steps, schedule->inline_steps,
                                     &schedule->step_capacity, sizeof *step);
    schedule->steps[schedule->step_count++] = *step;
    step_for_each_type(step, datatype_hold);
}

static ALWAYS_INLINE void step_give(struct schedule *schedule, const struct schedule_step *step)
{
    bool may_go_first =
        schedule->starts_at_once && schedule->step_count == 0 && step->kind != STEP_COMBINE;
    if (schedule->is_recorded && !may_go_first)
        step_record(schedule, step);
    else
        step_take(schedule, step);
}

static ALWAYS_INLINE void transfer_give(struct schedule *schedule, enum step_kind kind,
                                        const struct subgroup *subgroup, int rank,
                                        struct buffer data, enum send_mode mode)
{
    struct schedule_step step;
    step.kind = kind;
    step.transfer.context = subgroup->context;
    step.transfer.rank = subgroup_member(subgroup, rank);
    step.transfer.tag = schedule->tag;
    step.transfer.mode = schedule->is_recorded ? SEND_STANDARD : mode;
    step.transfer.data = data;
    step_give(schedule, &step);
}

HOT void schedule_send(struct schedule *schedule, const struct subgroup *subgroup, int to,
                       struct buffer data)
{
    transfer_give(schedule, STEP_SEND, subgroup, to, data, SEND_OVERLAPPED);
}

void schedule_send_now(struct schedule *schedule, const struct subgroup *subgroup, int to,
                       struct buffer data)
{
    transfer_give(schedule, STEP_SEND, subgroup, to, data, SEND_ATTENDED);
    schedule_join(schedule);
}

void schedule_receive(struct schedule *schedule, const struct subgroup *subgroup, int from,
                      struct buffer data)
{
    transfer_give(schedule, STEP_RECEIVE, subgroup, from, data, SEND_STANDARD);
}

HOT void schedule_receive_now(struct schedule *schedule, const struct subgroup *subgroup, int from,
                              struct buffer data)
{
    if (schedule->is_recorded) {
        schedule_receive(schedule, subgroup, from, data);
    } else {
        struct envelope peer = {subgroup->context, subgroup_member(subgroup, from), schedule->tag};
        struct outcome outcome;
        struct request *request = msg_receive_or_start(&peer, &data, &outcome);
        if (request)
            transfer_add(schedule, request, data.bytes);
        else
            check_outcome(schedule, &outcome, data.bytes);
    }
    schedule_join(schedule);
}

static bool transfers_are_complete(void *state)
{
    const struct schedule *schedule = state;
    for (size_t i = schedule->retired_count; i < schedule->transfer_count; i++)
        if (!schedule->transfers[i].request->complete)
            return false;
    return true;
}

static void transfers_describe(void *state, struct wait_for *wait_for)
{
    const struct schedule *schedule = state;
    collective_id_describe(&schedule->id, wait_for);
    schedule_describe(schedule, wait_for);
}

void schedule_join(struct schedule *schedule)
{
    if (schedule->is_recorded) {
        size_t count = schedule->step_count;
        if (count > 0 ? schedule->steps[count - 1].kind != STEP_JOIN : schedule->transfer_count > 0)
            step_record(schedule, &(struct schedule_step){.kind = STEP_JOIN});
    } else if (schedule_retire(schedule)) {
        msg_wait(process_msg, &(struct wait){transfers_are_complete, transfers_describe, schedule});
        schedule_retire(schedule);
    }
}

void schedule_copy_part(struct schedule *schedule, struct buffer to, size_t to_offset,
                        struct buffer from, size_t from_offset, size_t bytes)
{
    if (bytes > 0)
        step_give(schedule,
                  &(struct schedule_step){.kind = STEP_COPY,
                                          .copy = {to, from, to_offset, from_offset, bytes}});
}

void schedule_copy(struct schedule *schedule, struct buffer to, struct buffer from)
{
    if (UNLIKELY(from.bytes > to.bytes))
        schedule_fail(schedule, schedule->id.comm->local.rank, to.bytes);
    if (to.base != from.base || to.type != from.type)
        schedule_copy_part(schedule, to, 0, from, 0, MIN(to.bytes, from.bytes));
}

void schedule_combine(struct schedule *schedule, size_t count, const char *left, const char *right,
                      char *out)
{
    struct schedule_step step;
    step.kind = STEP_COMBINE;
    step.combine.left = left;
    step.combine.right = right;
    step.combine.out = out;
    step.combine.count = count;
    step_give(schedule, &step);
}
