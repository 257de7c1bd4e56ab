#include "api/environment/errhandler.h"

#include "api/args/comm.h"
#include "api/args/file.h"
#include "api/args/object.h"
#include "api/args/window.h"
#include "check/leak.h"

static void invoke(const struct errhandler *handler, const struct error_scope *scope, int *code)
{
    uint32_t index = scope->index;
    user_function *function = handler->function;
    if (scope->kind == OBJECT_COMM)
        ((MPI_Comm_errhandler_function *)function)(&(MPI_Comm){comm_handle(index)}, code);
    else if (scope->kind == OBJECT_WIN)
        ((MPI_Win_errhandler_function *)function)(&(MPI_Win){win_handle(index)}, code);
    else if (scope->kind == OBJECT_FILE)
        ((MPI_File_errhandler_function *)function)(&(MPI_File){file_handle(index)}, code);
    else
        ((MPI_Session_errhandler_function *)function)(&(MPI_Session){session_handle(index)}, code);
}

int errhandler_hand_out(struct call *call, const struct errhandler *model, MPI_Errhandler *handle)
{
    if (!model->function)
        call_fail(call, ERR_ARG, "the handler function is a null pointer");
    arg_pointer(call, handle, "errhandler");
    if (call_ok(call)) {
        uint32_t index = errhandler_create(model)->index;
        *handle = errhandler_handle(index);
        leak_watch(LEAK_ERRHANDLER, index);
    }
    return call_finish(call);
}

static int create(struct call *call, enum object_kind kind, user_function *function,
                  MPI_Errhandler *handle)
{
    struct errhandler model = {.kind = kind, .invoke = invoke, .function = function};
    return errhandler_hand_out(call, &model, handle);
}

/* These three act on the scope of the call, and finish it. */
static int errhandler_set(struct call *call, MPI_Errhandler handle)
{
    struct errhandler *handler =
        call_ok(call) ? arg_errhandler(call, handle, call->scope->kind) : NULL;
    if (handler)
        error_scope_set_handler(call->scope, handler);
    return call_finish(call);
}

static int errhandler_get(struct call *call, MPI_Errhandler *handle)
{
    arg_pointer(call, handle, "errhandler");
    if (call_ok(call))
        *handle = errhandler_handle(errhandler_hold(call->scope->handler)->index);
    return call_finish(call);
}

static int errhandler_call(struct call *call, int code)
{
    if (call_ok(call))
        call_raise(call, code);
    int result = call_finish(call);
    exception_throw();
    return result;
}

int MPI_Comm_create_errhandler(MPI_Comm_errhandler_function *function, MPI_Errhandler *errhandler)
{
    return create(CALL_ANYTIME(), OBJECT_COMM, (user_function *)function, errhandler);
}

int MPI_Errhandler_create(MPI_Comm_errhandler_function *function, MPI_Errhandler *errhandler)
{
    return create(CALL_ANYTIME(), OBJECT_COMM, (user_function *)function, errhandler);
}

int MPI_Win_create_errhandler(MPI_Win_errhandler_function *function, MPI_Errhandler *errhandler)
{
    return create(CALL_ANYTIME(), OBJECT_WIN, (user_function *)function, errhandler);
}

int MPI_File_create_errhandler(MPI_File_errhandler_function *function, MPI_Errhandler *errhandler)
{
    return create(CALL_ANYTIME(), OBJECT_FILE, (user_function *)function, errhandler);
}

int MPI_Session_create_errhandler(MPI_Session_errhandler_function *function,
                                  MPI_Errhandler *errhandler)
{
    return create(CALL_ANYTIME(), OBJECT_SESSION, (user_function *)function, errhandler);
}

int MPI_Errhandler_free(MPI_Errhandler *errhandler)
{
    struct call *call = CALL_ANYTIME();
    arg_pointer(call, errhandler, "errhandler");
    struct errhandler *handler = errhandler ? arg_any_errhandler(call, *errhandler) : NULL;
    if (handler) {
        leak_forget(LEAK_ERRHANDLER, handler->index);
        errhandler_release(handler);
        *errhandler = MPI_ERRHANDLER_NULL;
    }
    return call_finish(call);
}

static struct call *on_comm(struct call *call, MPI_Comm handle)
{
    arg_comm_at_any_stage(call, handle);
    return call;
}

int MPI_Comm_set_errhandler(MPI_Comm comm, MPI_Errhandler errhandler)
{
    return errhandler_set(on_comm(CALL(), comm), errhandler);
}

int MPI_Errhandler_set(MPI_Comm comm, MPI_Errhandler errhandler)
{
    return errhandler_set(on_comm(CALL(), comm), errhandler);
}

int MPI_Comm_get_errhandler(MPI_Comm comm, MPI_Errhandler *errhandler)
{
    return errhandler_get(on_comm(CALL(), comm), errhandler);
}

int MPI_Errhandler_get(MPI_Comm comm, MPI_Errhandler *errhandler)
{
    return errhandler_get(on_comm(CALL(), comm), errhandler);
}

int MPI_Comm_call_errhandler(MPI_Comm comm, int errorcode)
{
    return errhandler_call(on_comm(CALL(), comm), errorcode);
}

static struct call *on_session(struct call *call, MPI_Session handle)
{
    arg_session(call, handle);
    return call;
}

int MPI_Session_set_errhandler(MPI_Session session, MPI_Errhandler errhandler)
{
    return errhandler_set(on_session(CALL(), session), errhandler);
}

int MPI_Session_get_errhandler(MPI_Session session, MPI_Errhandler *errhandler)
{
    return errhandler_get(on_session(CALL(), session), errhandler);
}

int MPI_Session_call_errhandler(MPI_Session session, int errorcode)
{
    return errhandler_call(on_session(CALL(), session), errorcode);
}

static struct call *on_window(struct call *call, MPI_Win handle)
{
    arg_window(call, handle);
    return call;
}

int MPI_Win_set_errhandler(MPI_Win win, MPI_Errhandler errhandler)
{
    return errhandler_set(on_window(CALL(), win), errhandler);
}

int MPI_Win_get_errhandler(MPI_Win win, MPI_Errhandler *errhandler)
{
    return errhandler_get(on_window(CALL(), win), errhandler);
}

int MPI_Win_call_errhandler(MPI_Win win, int errorcode)
{
    return errhandler_call(on_window(CALL(), win), errorcode);
}

/* MPI_FILE_NULL has a handler too: the one that new files start with. */
static struct call *on_file_or_default(struct call *call, MPI_File fh)
{
    if (fh == MPI_FILE_NULL)
        call->scope = &file_default_scope;
    else
        arg_file(call, fh);
    return call;
}

int MPI_File_set_errhandler(MPI_File fh, MPI_Errhandler errhandler)
{
    return errhandler_set(on_file_or_default(CALL(), fh), errhandler);
}

int MPI_File_get_errhandler(MPI_File fh, MPI_Errhandler *errhandler)
{
    return errhandler_get(on_file_or_default(CALL(), fh), errhandler);
}

int MPI_File_call_errhandler(MPI_File fh, int errorcode)
{
    return errhandler_call(on_file_or_default(CALL(), fh), errorcode);
}
