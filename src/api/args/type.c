#include "api/args/type.h"

#include "api/args/comm.h"
#include "check/leak.h"

#include <inttypes.h>

/* No process has anything mapped below this, so a smaller offset from null is no address. */
enum { LOWEST_ADDRESS = 4096 };

struct datatype *arg_datatype_refuse(struct call *call, MPI_Datatype handle)
{
    if (handle == MPI_DATATYPE_NULL)
        call_fail(call, ERR_TYPE, "the datatype is MPI_DATATYPE_NULL");
    else if (datatype_at(datatype_index(handle)))
        call_fail(call, ERR_TYPE,
                  "the datatype is not committed; call MPI_Type_commit on it first");
    else
        call_fail(call, ERR_TYPE, "%#" PRIxPTR " is not a datatype, or it has been freed",
                  HANDLE_BITS(handle));
    return &datatype_predefined[TYPE_BYTE];
}

static void release_datatype(void *type)
{
    datatype_release(type);
}

NOINLINE struct datatype *arg_derived_datatype(struct call *call, MPI_Datatype handle)
{
    struct datatype *type = datatype_at(datatype_index(handle));
    if (!type)
        return arg_datatype_refuse(call, handle);
    datatype_hold(type);
    call_hold(call, type, release_datatype);
    return type;
}

size_t arg_typed_count(struct call *call, MPI_Count count, const struct datatype *type,
                       const char *name)
{
    size_t checked = arg_count(call, count, name);
    if (LIKELY(datatype_count_fits(type, checked)))
        return checked;
    call_fail(call, ERR_COUNT, "%s is %zu, and that many of %s would not fit in 63 bits of bytes",
              name, checked, datatype_label(type));
    return 0;
}

NOINLINE struct buffer arg_typed_buffer(struct call *call, const void *buf, MPI_Count count,
                                        struct datatype *type)
{
    size_t checked = arg_typed_count(call, count, type, "count");
    ptrdiff_t low;
    bool has_data = datatype_span(type, checked, &low) > 0;
    if (has_data && buf == MPI_IN_PLACE)
        call_fail(call, ERR_BUFFER, "the buffer is MPI_IN_PLACE, which is not allowed here");
    else if (has_data && !buf && low < LOWEST_ADDRESS)
        call_fail(call, ERR_BUFFER,
                  "the buffer is a null pointer, but count is %zu; MPI_BOTTOM needs a datatype of "
                  "absolute addresses",
                  checked);
    return call_ok(call) ? buffer_of(buf, checked, type) : buffer_of_bytes(NULL, 0);
}

struct typed_array typed_array_of(const void *buf, MPI_Count count, MPI_Datatype handle)
{
    struct datatype *type = count > 0 ? datatype_at(datatype_index(handle)) : NULL;
    return (struct typed_array){buf, (size_t)count, type ? type : &datatype_predefined[TYPE_BYTE]};
}

MPI_Datatype datatype_hand_out(struct datatype *type)
{
    datatype_hold(type);
    if (type->handles++ == 0 && !type->permanent)
        leak_watch(LEAK_DATATYPE, type->index);
    return datatype_handle(type->index);
}

struct op *arg_op_refuse(struct call *call, MPI_Op handle, const struct datatype *type)
{
    const struct op *op = op_at(op_index(handle));
    if (handle == MPI_OP_NULL)
        call_fail(call, ERR_OP, "the operation is MPI_OP_NULL");
    else if (!op || !type)
        call_fail(call, ERR_OP, "%#" PRIxPTR " is not an operation, or it has been freed",
                  HANDLE_BITS(handle));
    else if (op_suits(op, type))
        call_fail(call, ERR_OP, "%s is only for one-sided calls", op_label(op));
    else if (datatype_element(type))
        call_fail(call, ERR_OP, "%s is not defined on %s; choose another datatype or operation",
                  op_label(op), datatype_label(datatype_element(type)));
    else
        call_fail(call, ERR_OP, "%s needs a datatype that is made of one predefined type",
                  op_label(op));
    return &op_predefined[OP_NO_OP];
}

static void release_op(void *op)
{
    op_release(op);
}

NOINLINE struct op *arg_user_op(struct call *call, MPI_Op handle)
{
    struct op *op = op_at(op_index(handle));
    if (!op)
        return arg_op_refuse(call, handle, NULL);
    op_hold(op);
    call_hold(call, op, release_op);
    call_hold_scope(call);
    return op;
}

struct op *arg_accumulate_op(struct call *call, MPI_Op handle, const struct datatype *type)
{
    struct op *op = arg_any_op(call, handle);
    if (!op_is_predefined(op))
        call_fail(call, ERR_OP, "one-sided calls take only predefined operations");
    else if (op_suits(op, type))
        return op;
    return arg_op_refuse(call, handle, type);
}
