#include "api/p2p/grequest.h"

#include "api/call/error_code.h"

static void generalized_describe(const struct request *request, struct wait_for *wait_for)
{
    (void)request;
    wait_for_set_arguments(wait_for, "a generalized request");
    wait_for_unknown(wait_for);
}

static enum error generalized_cancel(struct request *request)
{
    /* A copy: another thread may be waiting for the request, and will free it. */
    const struct generalized user = *(struct generalized *)request->state;
    if (!user.cancel)
        return OK;
    bool is_complete = request->complete;
    struct callout callout = callout_begin();
    int code = user.cancel(user.state, is_complete);
    callout_end(callout);
    return error_from_callback(code, "cancel_fn");
}

static enum error generalized_result(struct request *request)
{
    const struct generalized *user = request->state;
    if (!user->query)
        return OK;
    MPI_Status status = {.MPI_SOURCE = MPI_ANY_SOURCE, .MPI_TAG = MPI_ANY_TAG};
    struct callout callout = callout_begin();
    int code = user->query(user->state, &status);
    callout_end(callout);
    request->outcome = status_to_outcome(&status);
    /* No rule keeps the program's tag from being negative. */
    if (status.MPI_TAG != MPI_ANY_TAG)
        request->outcome.tag = status.MPI_TAG;
    return error_from_callback(code, "query_fn");
}

static enum error generalized_destroy(struct request *request)
{
    struct generalized *user = request->state;
    struct callout callout = callout_begin();
    int code = user->release ? user->release(user->state) : MPI_SUCCESS;
    callout_end(callout);
    free(user);
    return error_from_callback(code, "free_fn");
}

const struct request_kind generalized_kind = {
    .describe = generalized_describe,
    .cancel = generalized_cancel,
    .result = generalized_result,
    .destroy = generalized_destroy,
};

int MPI_Grequest_start(MPI_Grequest_query_function *query_fn, MPI_Grequest_free_function *free_fn,
                       MPI_Grequest_cancel_function *cancel_fn, void *extra_state,
                       MPI_Request *request)
{
    struct call *call = CALL();
    arg_pointer(call, request, "request");
    if (call_ok(call)) {
        struct generalized *user = memory_allocate(sizeof *user);
        *user = (struct generalized){
            .query = query_fn,
            .release = free_fn,
            .cancel = cancel_fn,
            .state = extra_state,
        };
        *request = request_hand_out(request_create(process_msg, &generalized_kind, NULL, user));
    }
    return call_finish(call);
}

/* It must be found even after MPI_Request_free(). */
static struct request *arg_unfinished(struct call *call, MPI_Request handle)
{
    struct request *freed = request_freed_at(process_msg, request_index(handle));
    if (call_ok(call) && freed && freed->kind == &generalized_kind && !freed->complete)
        return freed;
    struct request *request = arg_request(call, handle);
    if (call_ok(call) && request->kind != &generalized_kind)
        call_fail(call, ERR_REQUEST, "the request is not one from MPI_Grequest_start");
    if (call_ok(call) && request->complete)
        call_fail(call, ERR_REQUEST, "the request has been declared complete before");
    return request;
}

/* MPI says in which call free_fn runs, and that the call returns its error. The engine would put
 * it off, for a freed request or for one whose on_complete() is due. */
static enum error generalized_complete(struct request *request)
{
    if (request->on_complete)
        request->on_complete(request);
    bool was_freed = request->freed;
    request->freed = false;
    request_complete(request);
    return was_freed ? request_free(request) : OK;
}

int MPI_Grequest_complete(MPI_Request handle)
{
    struct call *call = CALL();
    struct request *request = arg_unfinished(call, handle);
    if (call_ok(call))
        call->error = generalized_complete(request);
    return call_finish(call);
}
