#include "api/args/collective.h"

#include "api/args/object.h"
#include "api/args/request.h"
#include "coll/nonblocking.h"
#include "coll/plan.h"

static struct typed_array side_array(const struct blocks *blocks, int index)
{
    const struct collective_side *side = CONTAINER_OF(blocks, struct collective_side, blocks);
    if (side->shape == SIDE_ONE || side->shape == SIDE_EVEN)
        return typed_array_of(address_add(side->buf, index * blocks->stride), side->count,
                              side->type);
    ptrdiff_t displacement = integers_at(side->displacements, index);
    MPI_Count count = integers_at(side->counts, index);
    if (side->shape == SIDE_TYPED)
        return typed_array_of(address_add(side->buf, displacement), count, side->types[index]);
    return typed_array_of(datatype_step(side->datatype, side->buf, displacement), count,
                          side->type);
}

static COLD void run_checked(struct call *call, struct comm *comm,
                             const struct collective *collective,
                             const struct collective_form *form)
{
    if (!form) {
        call->error = check_collective_run(comm, collective, side_array);
        return;
    }
    const struct request *request =
        check_collective_request(comm, collective, side_array,
                                 form->is_persistent ? SCHEDULE_PERSISTENT : SCHEDULE_NONBLOCKING);
    *form->request = request_handle(request->index);
}

int collective_finish(struct call *call, struct comm *comm, const struct collective *collective,
                      const struct collective_form *form)
{
    if (form) {
        arg_pointer(call, form->request, "request");
        arg_info(call, form->info);
    }
    if (!call_ok(call))
        return call_finish(call);
    if (call_is_checked(call))
        run_checked(call, comm, collective, form);
    else if (!form)
        call->error = collective_run(comm->coll, collective);
    else if (form->is_persistent)
        *form->request = request_hand_out(collective_prepare(comm->coll, collective));
    else
        *form->request = request_hand_out(collective_start(comm->coll, collective));
    return call_finish(call);
}

static struct buffer side_block(const struct blocks *blocks, int index)
{
    const struct collective_side *side = CONTAINER_OF(blocks, struct collective_side, blocks);
    size_t count = (size_t)integers_at(side->counts, index);
    if (count == 0)
        return buffer_of_bytes(NULL, 0);
    ptrdiff_t displacement = integers_at(side->displacements, index);
    if (side->shape == SIDE_VARYING)
        return buffer_of(datatype_step(side->datatype, side->buf, displacement), count,
                         side->datatype);
    return buffer_of(address_add(side->buf, displacement), count,
                     datatype_at(datatype_index(side->types[index])));
}

static void arg_block(struct call *call, const struct collective_side *side, int index)
{
    MPI_Count count = integers_at(side->counts, index);
    if (count < 0)
        call_fail(call, ERR_COUNT, "the count at index %d is %lld; it must not be negative", index,
                  (long long)count);
    if (count <= 0)
        return;

    /* With MPI_BOTTOM, a displacement may be the whole address. */
    const void *buf = side->buf;
    if (!buf && side->shape == SIDE_TYPED)
        buf = address_add(buf, integers_at(side->displacements, index));
    arg_buffer(call, buf, count, side->shape == SIDE_TYPED ? side->types[index] : side->type);
}

static COLD void check_integers(struct integer_array integers, int count, const char *name)
{
    check_list(integers.array, (size_t)count, integers.is_wide ? sizeof(int64_t) : sizeof(int),
               name);
}

static NOINLINE void arg_uneven_side(struct call *call, struct collective_side *side,
                                     int peer_count)
{
    side->blocks.at = side_block;
    if (peer_count == 0)
        return;
    arg_pointer(call, side->counts.array, "the array of counts");
    arg_pointer(call, side->displacements.array, "the array of displacements");
    if (call_is_checked(call) && call_ok(call)) {
        check_integers(side->counts, peer_count, "counts");
        check_integers(side->displacements, peer_count, "displacements");
    }
    if (side->shape == SIDE_TYPED)
        arg_pointer(call, side->types, "the array of datatypes");
    else
        side->datatype = arg_datatype(call, side->type);
    for (int index = 0; index < peer_count && call_ok(call); index++)
        arg_block(call, side, index);
}

const struct blocks *arg_side(struct call *call, struct collective_side *side, int peer_count)
{
    if (side->shape == SIDE_VARYING || side->shape == SIDE_TYPED) {
        arg_uneven_side(call, side, peer_count);
        return &side->blocks;
    }

    /* A rank without neighbours has no use for a buffer. */
    side->blocks.first = arg_buffer(call, side->buf, peer_count > 0 ? side->count : 0, side->type);
    if (side->shape == SIDE_EVEN && call_ok(call))
        side->blocks.stride = side->count * arg_datatype(call, side->type)->extent;
    return &side->blocks;
}

void call_fail_aliased(struct call *call)
{
    call_fail(call, ERR_BUFFER,
              "sendbuf and recvbuf are the same memory; use MPI_IN_PLACE to work in place");
}

void arg_sides_apart(struct call *call, const struct blocks *outgoing,
                     const struct blocks *incoming, int rank)
{
    if (!outgoing || !incoming || !call_ok(call))
        return;
    struct buffer sent = blocks_at(outgoing, rank), received = blocks_at(incoming, rank);
    if (sent.base == received.base && sent.type == received.type && sent.bytes > 0 &&
        received.bytes > 0)
        call_fail_aliased(call);
}
