/* Arguments that are datatypes, typed buffers and operations. After a failure each gives something
 * harmless: MPI_BYTE, an empty buffer, MPI_NO_OP. */
#ifndef API_ARGS_TYPE_H
#define API_ARGS_TYPE_H

#include "api/call/call.h"
#include "check/array.h"
#include "type/op.h"

COLD struct datatype *arg_datatype_refuse(struct call *call, MPI_Datatype handle);
COLD struct op *arg_op_refuse(struct call *call, MPI_Op handle, const struct datatype *type);

/* What the helpers below do for a handle that is not predefined. They hold what they find. */
struct datatype *arg_derived_datatype(struct call *call, MPI_Datatype handle);
struct op *arg_user_op(struct call *call, MPI_Op handle);

/* A datatype to build on or ask about, which need not be committed. */
static inline struct datatype *arg_any_datatype(struct call *call, MPI_Datatype handle)
{
    uint32_t index = datatype_index(handle);
    if (LIKELY(index - 1 < TYPE_PREDEFINED_END - 1))
        return &datatype_predefined[index];
    return arg_derived_datatype(call, handle);
}

/* A datatype to move data with, which must be committed. */
static inline struct datatype *arg_datatype(struct call *call, MPI_Datatype handle)
{
    struct datatype *type = arg_any_datatype(call, handle);
    return LIKELY(type->committed) ? type : arg_datatype_refuse(call, handle);
}

/* A count of `type` that is not negative, and whose size and bounds do not overflow. */
size_t arg_typed_count(struct call *call, MPI_Count count, const struct datatype *type,
                       const char *name);

/* arg_buffer(), for a caller that has the datatype already. */
struct buffer arg_typed_buffer(struct call *call, const void *buf, MPI_Count count,
                               struct datatype *type);

/* Refuses MPI_IN_PLACE, and a null pointer unless there is no data or the datatype holds absolute
 * addresses. */
static ALWAYS_INLINE struct buffer arg_buffer(struct call *call, const void *buf, MPI_Count count,
                                              MPI_Datatype handle)
{
    /* No predefined type is over 32 bytes, so such a count cannot overflow. */
    bool is_plain = (uint64_t)count <= INT64_MAX / 32 && buf && buf != MPI_IN_PLACE;
    uint32_t index = datatype_index(handle);
    if (LIKELY(is_plain && index < TYPE_PREDEFINED_END && datatype_dense_sizes[index]))
        return buffer_of_bytes(buf, (size_t)count * datatype_dense_sizes[index]);
    if (count == 0 && handle == MPI_DATATYPE_NULL) /* MPICH allows it, and its programs do it */
        return buffer_of_bytes(NULL, 0);
    return arg_typed_buffer(call, buf, count, arg_datatype(call, handle));
}

/* For --check: a buffer that arg_buffer() has accepted, as the program gave it. */
struct typed_array typed_array_of(const void *buf, MPI_Count count, MPI_Datatype handle);

/* One more handle to a type that the program made, which it must free. */
MPI_Datatype datatype_hand_out(struct datatype *type);

/* An operation to free or ask about. */
static inline struct op *arg_any_op(struct call *call, MPI_Op handle)
{
    uint32_t index = op_index(handle);
    return LIKELY(op_index_is_predefined(index)) ? &op_predefined[index]
                                                 : arg_user_op(call, handle);
}

/* An operation to reduce `type` with: not MPI_REPLACE or MPI_NO_OP. */
static inline struct op *arg_op(struct call *call, MPI_Op handle, const struct datatype *type)
{
    uint32_t index = op_index(handle);
    if (UNLIKELY(!op_index_is_predefined(index)))
        return arg_user_op(call, handle);
    if (LIKELY(op_suits(&op_predefined[index], type) && index != OP_REPLACE && index != OP_NO_OP))
        return &op_predefined[index];
    return arg_op_refuse(call, handle, type);
}

/* An operation to accumulate `type` with: any predefined one that suits it. */
struct op *arg_accumulate_op(struct call *call, MPI_Op handle, const struct datatype *type);

/* False unless the buffer is an array of a predefined type with no gaps, of that much at most.
 * Such a buffer needs no other check. */
static ALWAYS_INLINE bool buffer_is_basic(const void *buf, int count, MPI_Datatype type,
                                          unsigned limit_bytes, struct buffer *data)
{
    if ((unsigned)count > limit_bytes)
        return false;
    uint32_t index = datatype_index(type);
    if (UNLIKELY(index >= TYPE_PREDEFINED_END))
        return false;
    size_t size = datatype_dense_sizes[index];
    *data = buffer_of_bytes(buf, (size_t)count * size);
    if (data->bytes - 1 >= limit_bytes)
        return count == 0 && size > 0 && buf != MPI_IN_PLACE;
    return LIKELY(buf && buf != MPI_IN_PLACE);
}

#endif
