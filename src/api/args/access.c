#include "api/args/access.h"

#include "check/rma/origin.h"
#include "rma/access.h"

static void refuse_epoch(struct call *call, const struct window *window, int rank)
{
    if (window->epoch == EPOCH_START)
        call_fail(call, ERR_RMA_SYNC, "rank %d is not in the group given to MPI_Win_start", rank);
    else if (window->epoch == EPOCH_LOCK)
        call_fail(call, ERR_RMA_SYNC, "rank %d is not locked; call MPI_Win_lock first", rank);
    else
        call_fail(call, ERR_RMA_SYNC,
                  "no epoch is open; call MPI_Win_fence, MPI_Win_start or MPI_Win_lock first");
}

struct target *arg_target_memory(struct call *call, const struct window *window,
                                 const struct given_target *given, struct datatype *type,
                                 struct buffer *layout)
{
    struct target *target = arg_target(call, window, given->rank);
    size_t count = arg_typed_count(call, given->count, type, "target_count");
    if (target && !epoch_admits(window, target))
        refuse_epoch(call, window, given->rank);
    if (target && given->displacement < 0)
        call_fail(call, ERR_DISP, "target_disp is %lld; it must not be negative",
                  (long long)given->displacement);
    if (!call_ok(call) || !target || count == 0 || type->size == 0)
        return NULL;

    ptrdiff_t low;
    int64_t offset, first, span = (int64_t)datatype_span(type, count, &low);
    if (__builtin_mul_overflow(given->displacement, target->unit, &offset) ||
        __builtin_add_overflow(offset, low, &first) || first < 0 || span < 0 ||
        first > target->bytes - span) {
        call_fail(call, ERR_RMA_RANGE,
                  "%lld bytes, starting %td after target_disp %lld in units of %lld, do not fit in "
                  "the %lld that rank %d has in the window",
                  (long long)span, low, (long long)given->displacement, (long long)target->unit,
                  (long long)target->bytes, given->rank);
        return NULL;
    }
    *layout = buffer_of(address_add(NULL, offset), count, type);
    return target;
}

static struct buffer arg_given_buffer(struct call *call, const struct given_buffer *given)
{
    return arg_buffer(call, given->address, given->count, given->type);
}

/* An empty operation combines nothing, so its types need not agree. */
static void arg_same_element(struct call *call, MPI_Datatype origin, const struct datatype *type,
                             const struct rma_operation *access)
{
    bool combines = access->op != OP_REPLACE && access->source.bytes > 0 && type->size > 0;
    if (combines && arg_datatype(call, origin)->element != type->element)
        call_fail(call, ERR_TYPE, "origin_datatype is not made of %s alone, as target_datatype is",
                  datatype_label(datatype_element(type) ? datatype_element(type) : type));
}

/* As in a message, what receives the data may be the longer. */
static void arg_lengths(struct call *call, struct rma_operation *access, bool fetches)
{
    size_t room = access->layout.bytes;
    size_t bytes = access->op == OP_NO_OP ? room : access->source.bytes;
    if (bytes > room)
        call_fail(call, ERR_TRUNCATE,
                  "the origin gives %zu bytes, but target_count and target_datatype describe %zu",
                  bytes, room);
    else if (fetches && bytes > access->result.bytes)
        call_fail(call, ERR_TRUNCATE, "the target gives %zu bytes, but the buffer for them has %zu",
                  bytes, access->result.bytes);
    access->layout.bytes = bytes;
    access->result.bytes = fetches ? bytes : 0;
}

static bool is_empty(struct call *call, const struct given_access *given,
                     const struct datatype *type)
{
    if (given->target.count == 0 || type->size == 0)
        return true;
    return given->op != MPI_NO_OP &&
           (given->source.count == 0 || arg_datatype(call, given->source.type)->size == 0);
}

static void arg_operation(struct call *call, const struct given_access *given,
                          const struct datatype *type, struct rma_operation *access)
{
    if (given->kind == ACCESS_PUT || given->kind == ACCESS_GET) {
        access->op = given->kind == ACCESS_PUT ? OP_REPLACE : OP_NO_OP;
        return;
    }

    /* Bindings pass MPI_BYTE for an empty buffer, whatever the operation. */
    const struct op *op = arg_any_op(call, given->op);
    if (!op_is_predefined(op) || !is_empty(call, given, type))
        op = arg_accumulate_op(call, given->op, type);
    access->op = (uint8_t)op->index;
    access->element = &datatype_predefined[type->element ? type->element : TYPE_BYTE];
    if (access->op == OP_NO_OP && given->kind == ACCESS_ACCUMULATE)
        call_fail(call, ERR_OP, "MPI_NO_OP is only for operations that fetch");
}

static enum error start_access(struct rma_operation *access, void *unused)
{
    (void)unused;
    return access_start(access);
}

static COLD enum error start_checked(const struct given_access *given, const struct datatype *type,
                                     struct rma_operation *access)
{
    const struct check_site *site = check_site();
    const struct given_buffer *buffers[] = {access->source.bytes ? &given->source : NULL,
                                            access->result.bytes ? &given->result : NULL};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        if (!buffers[i])
            continue;
        struct typed_array array =
            typed_array_of(buffers[i]->address, buffers[i]->count, buffers[i]->type);
        check_rma_types(site, &array, type, access->layout.bytes);
    }
    return check_rma_operation(site, access, start_access, NULL);
}

int access_generally(struct call *call, const struct given_access *given)
{
    struct rma_operation access = {
        .window = arg_window(call, given->target.win),
        .wants_request = given->request.is_wanted,
    };
    struct datatype *type = arg_datatype(call, given->target.type);
    bool fetches = given->kind == ACCESS_GET || given->kind == ACCESS_GET_ACCUMULATE;
    arg_operation(call, given, type, &access);
    if (access.op != OP_NO_OP)
        access.source = arg_given_buffer(call, &given->source);
    arg_same_element(call, given->source.type, type, &access);
    if (fetches)
        access.result = arg_given_buffer(call, &given->result);
    if (access.wants_request)
        arg_pointer(call, given->request.handle, "request");
    access.target = arg_target_memory(call, access.window, &given->target, type, &access.layout);
    if (call_ok(call) && given->target.rank != MPI_PROC_NULL)
        arg_lengths(call, &access, fetches);
    if (call_ok(call) && access.element && access.layout.bytes % access.element->size != 0)
        call_fail(call, ERR_TYPE, "the origin's %zu bytes are no whole number of %s",
                  access.layout.bytes, datatype_label(access.element));

    if (call_ok(call) && access.target && access.layout.bytes > 0)
        call->error =
            call_is_checked(call) ? start_checked(given, type, &access) : access_start(&access);
    if (call_ok(call) && given->target.rank != MPI_PROC_NULL)
        access.window->has_operated = true;
    if (call_ok(call) && access.request)
        *given->request.handle = request_hand_out(access.request);
    else if (call_ok(call))
        return finish_completed(call, access.window, given->request);
    return call_finish(call);
}
