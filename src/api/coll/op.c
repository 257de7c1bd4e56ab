/* Users' reduction operations, and reducing within one process. */
#include "api/args/type.h"
#include "check/leak.h"
#include "coll/combine.h"

#include <limits.h>

/* MPICH's extension, through which its Fortran and C++ libraries make their operations. */
typedef void stateful_function(void *in, void *inout, MPI_Count count, MPI_Datatype type,
                               void *state);
typedef void state_destructor(void *state);
int MPIX_Op_create_x(stateful_function *user_fn, state_destructor *destructor, int commute,
                     void *state, MPI_Op *op);

struct op_state {
    void *state;
    state_destructor *destructor;
};

/* Such a function takes an int, so a longer array goes to it in parts. */
static void apply_small(const struct op *op, const struct datatype *type, size_t count,
                        const void *in, void *inout)
{
    for (size_t done = 0; done < count; done += INT_MAX) {
        int length = (int)MIN(count - done, INT_MAX);
        MPI_Datatype handle = datatype_handle(type->index);
        ((MPI_User_function *)op->function)(datatype_step(type, in, (ptrdiff_t)done),
                                            datatype_step(type, inout, (ptrdiff_t)done), &length,
                                            &handle);
    }
}

static void apply_large(const struct op *op, const struct datatype *type, size_t count,
                        const void *in, void *inout)
{
    MPI_Count length = (MPI_Count)count;
    MPI_Datatype handle = datatype_handle(type->index);
    ((MPI_User_function_c *)op->function)((void *)in, inout, &length, &handle);
}

static void apply_stateful(const struct op *op, const struct datatype *type, size_t count,
                           const void *in, void *inout)
{
    const struct op_state *state = op->state;
    ((stateful_function *)op->function)((void *)in, inout, (MPI_Count)count,
                                        datatype_handle(type->index), state->state);
}

static void destroy_stateful(struct op *op)
{
    struct op_state *state = op->state;
    if (state->destructor)
        state->destructor(state->state);
    free(state);
}

/* NULL if the call fails. */
static struct op *create(struct call *call, struct op model, int commute, MPI_Op *handle)
{
    if (!model.function)
        call_fail(call, ERR_ARG, "user_fn is a null pointer");
    arg_pointer(call, handle, "op");
    if (!call_ok(call))
        return NULL;
    model.commutative = commute != 0;
    struct op *op = op_create(&model);
    *handle = op_handle(op->index);
    leak_watch(LEAK_OP, op->index);
    return op;
}

int MPI_Op_create(MPI_User_function *user_fn, int commute, MPI_Op *op)
{
    struct call *call = CALL();
    create(call, (struct op){.apply = apply_small, .function = (void (*)(void))user_fn}, commute,
           op);
    return call_finish(call);
}

int MPI_Op_create_c(MPI_User_function_c *user_fn, int commute, MPI_Op *op)
{
    struct call *call = CALL();
    create(call, (struct op){.apply = apply_large, .function = (void (*)(void))user_fn}, commute,
           op);
    return call_finish(call);
}

int MPIX_Op_create_x(stateful_function *user_fn, state_destructor *destructor, int commute,
                     void *state, MPI_Op *op)
{
    struct call *call = CALL();
    struct op model = {
        .apply = apply_stateful, .destroy = destroy_stateful, .function = (void (*)(void))user_fn};
    struct op *made = create(call, model, commute, op);
    if (made)
        made->state =
            memory_duplicate(&(struct op_state){state, destructor}, sizeof(struct op_state));
    return call_finish(call);
}

int MPI_Op_free(MPI_Op *handle)
{
    struct call *call = CALL();
    arg_pointer(call, handle, "op");
    struct op *op = arg_any_op(call, handle ? *handle : MPI_OP_NULL);
    if (op_is_predefined(op))
        call_fail(call, ERR_OP, "%s is predefined, and cannot be freed", op_label(op));
    else if (op->freed)
        call_fail(call, ERR_OP, "the operation has been freed already");
    if (call_ok(call)) {
        op->freed = true;
        op_release(op);
        *handle = MPI_OP_NULL;
    }
    return call_finish(call);
}

int MPI_Op_commutative(MPI_Op handle, int *commute)
{
    struct call *call = CALL();
    const struct op *op = arg_any_op(call, handle);
    arg_pointer(call, commute, "commute");
    if (call_ok(call))
        *commute = op->commutative;
    return call_finish(call);
}

static int reduce_local(struct call *call, const void *inbuf, void *inoutbuf, MPI_Count count,
                        MPI_Datatype datatype, MPI_Op handle)
{
    struct datatype *type = arg_datatype(call, datatype);
    struct op *op = arg_op(call, handle, type);
    arg_buffer(call, inbuf, count, datatype);
    if (arg_buffer(call, inoutbuf, count, datatype).bytes > 0 && inbuf == inoutbuf)
        call_fail(call, ERR_BUFFER, "inbuf and inoutbuf are both %p; they must not overlap", inbuf);
    if (call_ok(call))
        combine_unlocked(op, type, (size_t)count, inbuf, inoutbuf, inoutbuf);
    return call_finish(call);
}

HOT int MPI_Reduce_local(const void *inbuf, void *inoutbuf, int count, MPI_Datatype datatype,
                         MPI_Op op)
{
    return reduce_local(CALL(), inbuf, inoutbuf, count, datatype, op);
}

int MPI_Reduce_local_c(const void *inbuf, void *inoutbuf, MPI_Count count, MPI_Datatype datatype,
                       MPI_Op op)
{
    return reduce_local(CALL(), inbuf, inoutbuf, count, datatype, op);
}
