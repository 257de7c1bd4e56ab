#include "check/collective.h"

#include "base/map.h"
#include "check/agreement.h"
#include "check/effort.h"
#include "check/in_use.h"
#include "check/leak.h"
#include "check/rma/phase.h"
#include "check/threads.h"
#include "coll/coll_comm.h"
#include "coll/nonblocking.h"
#include "coll/plan.h"
#include "job/job.h"
#include "os/settings.h"
#include "type/basic.h"

/* One side, with MPI_IN_PLACE resolved. */
struct checked_side {
    const struct blocks *blocks; /* NULL if this rank has none */
    int count;                   /* of its peers */
    int only;                    /* unless it is UNDEFINED, the one block that all of them share */
    int root;                    /* unless it is UNDEFINED, the one peer */
    const int *ranks;            /* if set, those of the peers */
};

/* A collective as its call gave it, which lasts only as long as that. */
struct given_collective {
    struct comm *comm;
    const struct collective *is;
    block_reader *read_block;
    enum schedule_form form;
    struct checked_side outgoing, incoming;
};

struct collective_buffer {
    struct buffer data; /* holds its datatype */
    unsigned flags;
    struct buffer_use use;
};

struct collective_operation {
    struct check_site *site;
    struct agreement *agreement;
    struct hold hold;
    struct collective_buffer *buffers;
    size_t buffer_count;

    /* Unless it is blocking. */
    struct request *request, *inner;
    struct stand_in stand_in;
    int pending_count;
    bool is_open;
};

static bool is_among(const struct collective *collective, unsigned kinds)
{
    return kinds >> collective->kind & 1;
}

#define KIND(name) (1U << COLLECTIVE_##name)
#define GATHERS (KIND(GATHER) | KIND(GATHERV))
#define SCATTERS (KIND(SCATTER) | KIND(SCATTERV))
#define ALLGATHERS (KIND(ALLGATHER) | KIND(ALLGATHERV))
#define ALLTOALLS (KIND(ALLTOALL) | KIND(ALLTOALLV) | KIND(ALLTOALLW))
#define NEIGHBOURLY (~0U << COLLECTIVE_NEIGHBOR_ALLGATHER)

/* Whether all blocks of all ranks have one signature. */
static bool is_uniform(const struct given_collective *given)
{
    return is_among(given->is, KIND(BCAST) | KIND(GATHER) | KIND(SCATTER)) ||
           (is_among(given->is, KIND(ALLGATHER) | KIND(ALLTOALL)) && !given->comm->is_inter);
}

static void find_sides(struct given_collective *given)
{
    const struct collective *is = given->is;
    const struct comm *comm = given->comm;
    struct checked_side out = {is->outgoing, comm->peer_count, UNDEFINED, UNDEFINED, NULL};
    struct checked_side in = {is->incoming, comm->peer_count, UNDEFINED, UNDEFINED, NULL};
    const struct checked_side lone = {.count = 1,
                                      .root = comm->is_inter ? is->root : MAX(is->root, 0)};
    if (is->reduction || is->root == RANK_NONE) {
        out.blocks = in.blocks = NULL;
    } else if (is->kind == COLLECTIVE_BCAST) {
        out = in = lone;
        (is->root == RANK_ROOT || (!comm->is_inter && is->root == comm->rank) ? &out : &in)
            ->blocks = is->incoming;
    } else if (is_among(is, GATHERS)) {
        out = lone;
        out.blocks = is->outgoing;
    } else if (is_among(is, SCATTERS)) {
        in = lone;
        in.blocks = is->incoming;
    } else if (is_among(is, NEIGHBOURLY)) {
        const struct neighbours *neighbours = comm->coll->neighbours;
        out.count = neighbours->destination_count;
        out.ranks = neighbours->destinations;
        in.count = neighbours->source_count;
        in.ranks = neighbours->sources;
    }
    if (is_among(is, ALLGATHERS | KIND(NEIGHBOR_ALLGATHER) | KIND(NEIGHBOR_ALLGATHERV)))
        out.only = is->outgoing ? 0 : comm->rank;
    if (is_among(is, ALLGATHERS | ALLTOALLS) && !is->outgoing)
        out.blocks = is->incoming;
    out.count = out.blocks ? out.count : 0;
    in.count = in.blocks ? in.count : 0;
    given->outgoing = out;
    given->incoming = in;
}

static int peer_at(const struct checked_side *side, int index)
{
    return side->root != UNDEFINED ? side->root : side->ranks ? side->ranks[index] : index;
}

static struct typed_array array_at(const struct given_collective *given,
                                   const struct checked_side *side, int index)
{
    return given->read_block(side->blocks, side->only == UNDEFINED ? index : side->only);
}

static struct fingerprint print_at(const struct given_collective *given,
                                   const struct checked_side *side, int index)
{
    struct typed_array array = array_at(given, side, index);
    return fingerprint_of(array.type, typed_array_bytes(&array));
}

/* Claims. */

uint32_t digest_add(uint32_t digest, const int *numbers, int count, bool as_flags)
{
    for (int i = 0; i < count; i++)
        digest = (uint32_t)hash_mix((uint64_t)(digest + 1) << 32 |
                                    (uint32_t)(as_flags ? numbers[i] != 0 : numbers[i]));
    return digest;
}

uint32_t digest_of_edges(int rank, const struct neighbours *neighbours)
{
    uint32_t digest = 0;
    for (int i = 0; i < neighbours->destination_count; i++)
        if (neighbours->destinations[i] != RANK_NONE)
            digest += digest_add(0, (int[]){rank, neighbours->destinations[i]}, 2, false);
    for (int i = 0; i < neighbours->source_count; i++)
        if (neighbours->sources[i] != RANK_NONE)
            digest -= digest_add(0, (int[]){neighbours->sources[i], rank}, 2, false);
    return digest;
}

uint32_t digest_of_group(const struct rank_map *group, int rank)
{
    uint32_t digest = 0;
    for (int i = 0; rank >= 0 && i < group->size; i++)
        digest = digest_add(digest, &(int){rank_map_process(group, i)}, 1, false);
    return rank == 0 ? digest * (uint32_t)(1 - group->size) : digest;
}

/* Weir allows more than MPI 4.1, 6.9.2 does, as other libraries do. */
static void check_op(const struct check_site *site, const struct reduction *reduction)
{
    static const struct check_rule rule = {
        FINDING_NOTE, "unportable-op",
        "Other MPIs may refuse it. Use a type that the standard lists, or MPI_Op_create."};
    const struct op *op = reduction->op;
    unsigned element = reduction->type->element;
    bool is_logical = op->index == OP_LAND || op->index == OP_LOR || op->index == OP_LXOR;
    if (op_is_predefined(op) && reduction->count > 0 &&
        ((!datatype_is_predefined(reduction->type) && !reduction->type->permanent) ||
         element == TYPE_CHAR || element == TYPE_CHARACTER ||
         (is_logical && element >= TYPE_AINT && !basics[element].is_logical)))
        finding_tell(&rule, site, "the standard does not define %s on %s", op_label(op),
                     datatype_label(reduction->type));
}

static void claim_reduction(const struct given_collective *given, struct collective_claim *claim)
{
    const struct reduction *reduction = given->is->reduction;
    const struct op *op = reduction->op;
    claim->print = fingerprint_of(reduction->type, reduction->count * reduction->type->size);
    claim->flags |= CLAIM_HAS_DATA;
    claim->op = op_is_predefined(op) ? (uint8_t)op->index
                : op->commutative    ? CLAIM_COMMUTATIVE_OP
                                     : CLAIM_ORDERED_OP;
    if (given->is->kind == COLLECTIVE_ALLREDUCE && reduction->count > 0 &&
        reduction->type->size > 0 && reduction->input == reduction->output)
        claim->flags |= CLAIM_IN_PLACE;
    for (int rank = 0; given->is->kind == COLLECTIVE_REDUCE_SCATTER && rank < given->comm->size;
         rank++) {
        int share = (int)blocks_at(given->is->incoming, rank).bytes;
        claim->digest = digest_add(claim->digest, &share, 1, false);
    }
}

static struct collective_claim claim_of(const struct given_collective *given,
                                        const struct check_site *site)
{
    const struct collective *is = given->is;
    const struct checked_side *out = &given->outgoing, *in = &given->incoming;
    struct collective_claim claim = {.operation = is->kind * 4 + given->form,
                                     .root = is->root == RANK_ROOT ? job.rank : UNDEFINED};
    if (is->root >= 0)
        claim.root = rank_map_process(given->comm->peers, is->root);
    if (is->reduction) {
        check_op(site, is->reduction);
        claim_reduction(given, &claim);
    }
    if (is_among(is, ALLGATHERS | ALLTOALLS) && !is->outgoing)
        claim.flags |= CLAIM_IN_PLACE;
    if (!is_uniform(given) || out->count + in->count == 0)
        return claim;
    claim.flags |= CLAIM_HAS_DATA;
    claim.print = print_at(given, in->count > 0 ? in : out, 0);
    if (out->count > 0 && in->count > 0) {
        struct fingerprint sent = print_at(given, out, 0);
        agreement_compare_data(job.rank, site, &sent, site, &claim.print);
    }
    return claim;
}

/* Its process is RANK_NONE if it has no peer. */
static struct block_claim block_at(const struct given_collective *given,
                                   const struct checked_side *side, int index)
{
    int rank = peer_at(side, index), edge = 0;
    if (rank < 0)
        return (struct block_claim){.process = RANK_NONE};
    if (side->ranks && given->comm->coll->neighbours->cartesian)
        edge = side == &given->outgoing ? index ^ 1 : index;
    else if (side->ranks)
        for (int i = 0; i < index; i++)
            edge += side->ranks[i] == rank;
    return (struct block_claim){print_at(given, side, index),
                                rank_map_process(given->comm->peers, rank), edge};
}

static struct agreement *enter(const struct given_collective *given, struct check_site *site)
{
    struct collective_claim claim = claim_of(given, site);
    const char *digested = "the counts of a reduce-scatter";
    if (is_uniform(given) || given->is->reduction || !effort_allows(site->call_count))
        return agreement_enter(given->comm, site, &claim, digested, NULL, 0);

    int64_t began_ns = effort_begin();
    int count = given->incoming.count;
    struct block_claim *blocks = memory_zeroed((size_t)count + 1, sizeof *blocks);
    for (int i = 0; i < count; i++)
        blocks[i] = block_at(given, &given->incoming, i);
    struct agreement *agreement =
        agreement_enter(given->comm, site, &claim, digested, blocks, count);
    for (int i = 0; agreement && i < given->outgoing.count; i++) {
        struct block_claim block = block_at(given, &given->outgoing, i);
        agreement_send_block(agreement, &block);
    }
    effort_end(began_ns);
    return agreement;
}

/* Buffers. */

static void add_buffer(struct collective_operation *operation, struct typed_array array,
                       unsigned flags)
{
    if (typed_array_bytes(&array) == 0)
        return;
    check_array(operation->site, &array);
    struct buffer data = typed_array_data(&array);
    if (data.type)
        datatype_hold(data.type);
    operation->buffers[operation->buffer_count++] =
        (struct collective_buffer){.data = data, .flags = flags};
}

/* Whether its blocks lie end to end, and are all used. */
static bool is_one_array(const struct checked_side *side)
{
    return side->blocks && !side->blocks->at && !side->ranks &&
           (side->only == UNDEFINED || side->count == 1);
}

static void add_side(struct collective_operation *operation, const struct given_collective *given,
                     const struct checked_side *side, unsigned flags)
{
    if (side->count > 0 && is_one_array(side)) {
        struct typed_array array = array_at(given, side, 0);
        array.count *= (size_t)side->count;
        add_buffer(operation, array, flags);
        return;
    }
    for (int i = 0; i < side->count; i++) {
        if (peer_at(side, i) == RANK_NONE)
            continue;
        add_buffer(operation, array_at(given, side, i), flags);
        if (side->only != UNDEFINED)
            return;
    }
}

/* What a reduction may write: in place, all of its input. */
static struct typed_array output_of(const struct given_collective *given)
{
    const struct reduction *reduction = given->is->reduction;
    struct typed_array output = {reduction->output, reduction->count, reduction->type};
    bool is_root = given->is->root == (given->comm->is_inter ? RANK_ROOT : given->comm->rank);
    if ((given->is->kind == COLLECTIVE_REDUCE && !is_root) || reduction->type->size == 0)
        output.count = 0;
    else if (reduction->input == reduction->output)
        return output;
    else if (given->is->kind == COLLECTIVE_EXSCAN && given->comm->rank == 0)
        output.count = 0;
    else if (given->is->incoming)
        output.count = blocks_at(given->is->incoming, given->comm->rank).bytes / output.type->size;
    return output;
}

static void find_buffers(struct collective_operation *operation,
                         const struct given_collective *given)
{
    const struct reduction *reduction = given->is->reduction;
    const struct checked_side *out = &given->outgoing, *in = &given->incoming;
    unsigned flags = given->form == SCHEDULE_BLOCKING ? 0 : USE_PENDING;
    size_t count = 2 + (size_t)(is_one_array(out) ? 0 : out->count) +
                   (size_t)(is_one_array(in) ? 0 : in->count);
    operation->buffers = memory_allocate(count * sizeof *operation->buffers);
    if (!reduction) {
        if (out->blocks != in->blocks)
            add_side(operation, given, out, flags);
        add_side(operation, given, in, flags | USE_WRITES);
        return;
    }
    struct typed_array output = output_of(given);
    if (given->is->root != RANK_ROOT && (reduction->input != reduction->output || !output.count))
        add_buffer(operation,
                   (struct typed_array){reduction->input, reduction->count, reduction->type},
                   flags);
    add_buffer(operation, output, flags | USE_WRITES);
}

static void begin_uses(struct collective_operation *operation, const struct check_site *site)
{
    for (size_t i = 0; i < operation->buffer_count; i++) {
        struct collective_buffer *buffer = &operation->buffers[i];
        use_begin(&buffer->use, site, &buffer->data, buffer->flags);
    }
}

static void end_uses(struct collective_operation *operation, void (*end)(struct buffer_use *))
{
    for (size_t i = 0; i < operation->buffer_count; i++)
        end(&operation->buffers[i].use);
}

static void begin(struct collective_operation *operation, struct given_collective *given)
{
    check_thread_claim_collective(given->comm);
    *operation = (struct collective_operation){.site = check_site()};
    find_sides(given);
    /* A rank that runs ahead of the others reads what they have said, at the least. */
    msg_progress(process_msg);
    if (effort_allows(operation->site->call_count)) {
        int64_t began_ns = effort_begin();
        find_buffers(operation, given);
        if (given->form != SCHEDULE_PERSISTENT)
            begin_uses(operation, operation->site);
        effort_end(began_ns);
    }
    operation->agreement = enter(given, operation->site);
}

static void end(struct collective_operation *operation)
{
    end_uses(operation, use_abandon);
    for (size_t i = 0; i < operation->buffer_count; i++)
        if (operation->buffers[i].data.type)
            datatype_release(operation->buffers[i].data.type);
    free(operation->buffers);
    agreement_leave(operation->agreement);
}

/* Blocking. */

static bool is_released(void *hold)
{
    return !((const struct hold *)hold)->serial;
}

static void describe_hold(void *hold, struct wait_for *wait_for)
{
    hold_describe(hold, wait_for);
}

static void wake_waiter(struct hold *hold)
{
    (void)hold;
    process_wake();
}

static void wait_for_entries(struct agreement *agreement, struct hold *hold)
{
    hold->on_release = wake_waiter;
    if (agreement_hold(agreement, hold))
        msg_wait(process_msg, &(struct wait){is_released, describe_hold, hold});
}

/* The hold comes last, so that a real deadlock is reported as one. After an error, it lets the
 * claims be compared before the job ends. */
enum error check_collective_run(struct comm *comm, const struct collective *collective,
                                block_reader *read_block)
{
    struct collective_operation operation;
    begin(&operation,
          &(struct given_collective){comm, collective, read_block, .form = SCHEDULE_BLOCKING});
    enum error error = collective_run(comm->coll, collective);
    if (error || !is_among(collective, KIND(BARRIER)))
        wait_for_entries(operation.agreement, &operation.hold);
    else
        check_rma_barrier(comm);
    end(&operation);
    return error;
}

void check_collective_call(struct comm *comm, const struct collective_call *call)
{
    if (!settings.check)
        return;
    check_thread_claim_collective(comm);
    struct collective_claim claim = {
        .root = call->leader ? rank_map_process(comm->local, *call->leader) : UNDEFINED,
        .digest = call->digest,
        .flags = call->digests_cancel ? CLAIM_SUMS : 0};
    for (const char *at = call->name; *at; at++)
        claim.operation = digest_add(claim.operation, &(int){*at}, 1, false) | 1U << 31;
    struct agreement *agreement =
        agreement_enter(comm, check_site(), &claim, call->digested, NULL, 0);
    struct hold hold = {0};
    if (!call->is_local)
        wait_for_entries(agreement, &hold);
    agreement_leave(agreement);
}

/* Nonblocking and persistent. */

static void end_part(struct collective_operation *operation)
{
    if (--operation->pending_count == 0)
        request_complete(operation->request);
}

static void on_release(struct hold *hold)
{
    end_part(CONTAINER_OF(hold, struct collective_operation, hold));
}

/* By the index of the inner request, whose `state` is its kind's. */
static struct map followed;

static void on_inner_complete(struct request *inner)
{
    struct collective_operation *operation = map_get(&followed, inner->index);
    map_remove(&followed, inner->index);
    inner->on_complete = NULL;
    end_part(operation);
}

static void follow(struct collective_operation *operation)
{
    struct request *inner = operation->inner;
    operation->is_open = true;
    operation->pending_count = 1 + (operation->hold.serial != 0) + !inner->complete;
    if (!inner->complete) {
        map_set(&followed, inner->index, operation);
        inner->on_complete = on_inner_complete;
    }
    end_part(operation);
}

static enum error operation_start(struct request *request)
{
    struct collective_operation *operation = request->state;
    begin_uses(operation, check_site());
    enum error error = request_start(operation->inner);
    if (error)
        end_uses(operation, use_abandon);
    else
        follow(operation);
    return error;
}

static void operation_describe(const struct request *request, struct wait_for *wait_for)
{
    struct collective_operation *operation = request->state;
    if (operation->inner->complete)
        hold_describe(&operation->hold, wait_for);
    else
        request_describe(operation->inner, wait_for);
}

static enum error operation_result(struct request *request)
{
    struct collective_operation *operation = request->state;
    enum error error = request_result(operation->inner);
    request->outcome = operation->inner->outcome;
    operation->is_open = false;
    stand_in_end(&operation->stand_in, SIZE_MAX);
    end_uses(operation, use_end);
    return error;
}

static enum error operation_destroy(struct request *request)
{
    static const struct check_rule rule = {FINDING_ERROR, "freed-collective",
                                           "Complete it with a wait or a test."};
    struct collective_operation *operation = request->state;
    if (operation->is_open)
        finding_tell(&rule, operation->site, "the request of an active collective was freed");
    stand_in_end(&operation->stand_in, SIZE_MAX);
    end(operation);
    enum error error = request_free(operation->inner);
    free(operation);
    return error;
}

/* Starts it on a stand-in for its output, if that is one dense array. */
static struct request *start_on_stand_in(struct collective_operation *operation,
                                         const struct given_collective *given)
{
    struct collective collective = *given->is;
    struct reduction reduction;
    struct blocks incoming;
    if (collective.reduction) {
        reduction = *collective.reduction;
        collective.reduction = &reduction;
        struct typed_array output = output_of(given);
        struct buffer data = typed_array_data(&output);
        if (datatype_is_predefined(output.type) && output.type->dense)
            reduction.output = stand_in_begin(&operation->stand_in, operation->site, &data).base;
        if (given->is->reduction->input == given->is->reduction->output)
            reduction.input = reduction.output;
    } else if (given->incoming.count > 0 && is_one_array(&given->incoming)) {
        incoming = *collective.incoming;
        struct buffer data = incoming.first;
        data.bytes *= (size_t)given->incoming.count;
        if (given->incoming.count == 1 || incoming.stride == (ptrdiff_t)incoming.first.bytes)
            incoming.first.base = stand_in_begin(&operation->stand_in, operation->site, &data).base;
        collective.incoming = &incoming;
    }
    return collective_start(given->comm->coll, &collective);
}

struct request *check_collective_request(struct comm *comm, const struct collective *collective,
                                         block_reader *read_block, enum schedule_form form)
{
    static const struct request_kind kinds[] = {
        {.describe = operation_describe, .result = operation_result, .destroy = operation_destroy},
        {.describe = operation_describe,
         .result = operation_result,
         .destroy = operation_destroy,
         .start = operation_start},
    };
    bool is_persistent = form == SCHEDULE_PERSISTENT;
    struct given_collective given = {comm, collective, read_block, .form = form};
    struct collective_operation *operation = memory_allocate(sizeof *operation);
    begin(operation, &given);
    operation->inner = is_persistent ? collective_prepare(comm->coll, collective)
                                     : start_on_stand_in(operation, &given);
    operation->request =
        request_create(process_msg, &kinds[is_persistent], operation->inner->context, operation);
    leak_watch_request(operation->request, operation->site);
    if (!is_persistent) {
        operation->hold.on_release = on_release;
        agreement_hold(operation->agreement, &operation->hold);
        follow(operation);
    }
    return operation->request;
}
