/* Accumulates, and the other atomic operations. */
#include "api/args/access.h"
#include "check/rma/conflict.h"
#include "check/rma/origin.h"
#include "rma/access.h"
#include "rma/direct.h"

/* NULL unless the operation is a predefined one that suits the place, and the place is small enough
 * to do in one go. */
static ALWAYS_INLINE const struct op *plain_op_of(MPI_Op handle, struct plain_place place)
{
    uint32_t index = op_index(handle);
    bool is_plain = place.at && place.bytes <= FRAGMENT_DATA_BYTES && index < OP_PREDEFINED_END &&
                    op_masks[place.element->element] >> index & 1;
    return LIKELY(is_plain) ? &op_predefined[index] : NULL;
}

static ALWAYS_INLINE int accumulate(struct call *call, struct given_buffer source,
                                    struct given_target target, MPI_Op handle,
                                    struct given_request request)
{
    struct plain_place place = plain_place_of(call, target, request);
    const struct op *op = plain_op_of(handle, place);
    if (UNLIKELY(!op || handle == MPI_NO_OP || !buffer_is_plain(source, target)))
        return access_generally(call, &(struct given_access){ACCESS_ACCUMULATE, .source = source,
                                                             .target = target, .op = handle,
                                                             .request = request});
    unsigned stripes = stripes_of(place.at, place.bytes);
    accumulate_lock(place.locks, stripes);
    direct_combine(op, place.element, place.at, source.address, place.bytes);
    accumulate_unlock(place.locks, stripes);
    return plain_finish(call, place.window, request);
}

int MPI_Accumulate(const void *origin, int count, MPI_Datatype type, int rank, MPI_Aint disp,
                   int target_count, MPI_Datatype target_type, MPI_Op op, MPI_Win win)
{
    return accumulate(CALL(), BUFFER(origin, count, type),
                      TARGET(rank, disp, target_count, target_type, win), op, NO_REQUEST);
}

int MPI_Accumulate_c(const void *origin, MPI_Count count, MPI_Datatype type, int rank,
                     MPI_Aint disp, MPI_Count target_count, MPI_Datatype target_type, MPI_Op op,
                     MPI_Win win)
{
    return accumulate(CALL(), BUFFER(origin, count, type),
                      TARGET(rank, disp, target_count, target_type, win), op, NO_REQUEST);
}

int MPI_Raccumulate(const void *origin, int count, MPI_Datatype type, int rank, MPI_Aint disp,
                    int target_count, MPI_Datatype target_type, MPI_Op op, MPI_Win win,
                    MPI_Request *request)
{
    return accumulate(CALL(), BUFFER(origin, count, type),
                      TARGET(rank, disp, target_count, target_type, win), op, REQUEST_IN(request));
}

int MPI_Raccumulate_c(const void *origin, MPI_Count count, MPI_Datatype type, int rank,
                      MPI_Aint disp, MPI_Count target_count, MPI_Datatype target_type, MPI_Op op,
                      MPI_Win win, MPI_Request *request)
{
    return accumulate(CALL(), BUFFER(origin, count, type),
                      TARGET(rank, disp, target_count, target_type, win), op, REQUEST_IN(request));
}

static ALWAYS_INLINE int get_accumulate(struct call *call, struct given_buffer source,
                                        struct given_buffer result, struct given_target target,
                                        MPI_Op handle, struct given_request request)
{
    struct plain_place place = plain_place_of(call, target, request);
    const struct op *op = plain_op_of(handle, place);
    if (UNLIKELY(!op || !buffer_is_plain(result, target) ||
                 (handle != MPI_NO_OP && !buffer_is_plain(source, target))))
        return access_generally(call, &(struct given_access){ACCESS_GET_ACCUMULATE, source, result,
                                                             target, handle, request});
    direct_fetch(place.locks, op, place.element, place.at, source.address, (void *)result.address,
                 place.bytes);
    if (!request.is_wanted)
        window_poll(place.window);
    return plain_finish(call, place.window, request);
}

int MPI_Get_accumulate(const void *origin, int count, MPI_Datatype type, void *result,
                       int result_count, MPI_Datatype result_type, int rank, MPI_Aint disp,
                       int target_count, MPI_Datatype target_type, MPI_Op op, MPI_Win win)
{
    return get_accumulate(CALL(), BUFFER(origin, count, type),
                          BUFFER(result, result_count, result_type),
                          TARGET(rank, disp, target_count, target_type, win), op, NO_REQUEST);
}

int MPI_Get_accumulate_c(const void *origin, MPI_Count count, MPI_Datatype type, void *result,
                         MPI_Count result_count, MPI_Datatype result_type, int rank, MPI_Aint disp,
                         MPI_Count target_count, MPI_Datatype target_type, MPI_Op op, MPI_Win win)
{
    return get_accumulate(CALL(), BUFFER(origin, count, type),
                          BUFFER(result, result_count, result_type),
                          TARGET(rank, disp, target_count, target_type, win), op, NO_REQUEST);
}

int MPI_Rget_accumulate(const void *origin, int count, MPI_Datatype type, void *result,
                        int result_count, MPI_Datatype result_type, int rank, MPI_Aint disp,
                        int target_count, MPI_Datatype target_type, MPI_Op op, MPI_Win win,
                        MPI_Request *request)
{
    return get_accumulate(
        CALL(), BUFFER(origin, count, type), BUFFER(result, result_count, result_type),
        TARGET(rank, disp, target_count, target_type, win), op, REQUEST_IN(request));
}

int MPI_Rget_accumulate_c(const void *origin, MPI_Count count, MPI_Datatype type, void *result,
                          MPI_Count result_count, MPI_Datatype result_type, int rank, MPI_Aint disp,
                          MPI_Count target_count, MPI_Datatype target_type, MPI_Op op, MPI_Win win,
                          MPI_Request *request)
{
    return get_accumulate(
        CALL(), BUFFER(origin, count, type), BUFFER(result, result_count, result_type),
        TARGET(rank, disp, target_count, target_type, win), op, REQUEST_IN(request));
}

int MPI_Fetch_and_op(const void *origin, void *result, MPI_Datatype type, int rank, MPI_Aint disp,
                     MPI_Op op, MPI_Win win)
{
    struct call *call = CALL();
    if (UNLIKELY(datatype_index(type) >= TYPE_PREDEFINED_END)) {
        arg_window(call, win);
        arg_datatype(call, type);
        call_fail(call, ERR_TYPE, "the datatype is a derived one; use MPI_Get_accumulate for that");
    }
    return get_accumulate(call, BUFFER(origin, 1, type), BUFFER(result, 1, type),
                          TARGET(rank, disp, 1, type, win), op, NO_REQUEST);
}

/* Integers, logicals and bytes, which are the types that have bitwise or logical operations. */
static bool is_comparable(const struct datatype *type)
{
    return datatype_is_predefined(type) && op_masks[type->element] & (1 << OP_BAND | 1 << OP_LAND);
}

static enum error start_swap(struct rma_operation *swap, void *expected)
{
    return access_swap(swap->window, swap->target, (intptr_t)swap->layout.base, swap->source.base,
                       expected, swap->result.base, swap->layout.bytes);
}

static NOINLINE int swap_generally(struct call *call, const void *value, const void *expected,
                                   void *old, const struct given_target *given)
{
    struct window *window = arg_window(call, given->win);
    struct datatype *type = arg_datatype(call, given->type);
    struct buffer layout;
    if (!is_comparable(type))
        call_fail(call, ERR_TYPE,
                  "the datatype is %s; it must be a predefined integer, logical or byte type",
                  datatype_label(type));
    arg_pointer(call, value, "origin_addr");
    arg_pointer(call, expected, "compare_addr");
    arg_pointer(call, old, "result_addr");
    struct target *target = arg_target_memory(call, window, given, type, &layout);
    if (target && call_is_checked(call))
        call->error = check_rma_operation(
            check_site(),
            &(struct rma_operation){window, target, layout, buffer_of_bytes(value, layout.bytes),
                                    buffer_of_bytes(old, layout.bytes), type,
                                    .op = OP_COMPARE_AND_SWAP},
            start_swap, (void *)expected);
    else if (target)
        call->error =
            access_swap(window, target, (intptr_t)layout.base, value, expected, old, layout.bytes);
    window->has_operated |= target && call_ok(call);
    return call_finish(call);
}

int MPI_Compare_and_swap(const void *value, const void *expected, void *old, MPI_Datatype type,
                         int rank, MPI_Aint disp, MPI_Win win)
{
    struct call *call = CALL();
    struct plain_place place = plain_place_of(call, TARGET(rank, disp, 1, type, win), NO_REQUEST);
    if (UNLIKELY(!place.at || !is_comparable(place.element) || !value || !expected || !old))
        return swap_generally(call, value, expected, old, &TARGET(rank, disp, 1, type, win));
    direct_swap(place.locks, place.at, value, expected, old, place.bytes);
    window_poll(place.window);
    return plain_finish(call, place.window, NO_REQUEST);
}
