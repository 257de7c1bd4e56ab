/* Starting, cancelling and freeing requests. */
#include "api/p2p/grequest.h"
#include "api/p2p/request_search.h"
#include "check/partitioned.h"

static struct request *arg_request_at(struct call *call, const MPI_Request *handle)
{
    arg_pointer(call, handle, "request");
    return call_ok(call) ? arg_request(call, *handle) : NULL;
}

static struct request *arg_startable(struct call *call, const MPI_Request *handle)
{
    call->scope = NULL;
    struct request *request = arg_request_at(call, handle);
    if (!call_ok(call))
        return NULL;
    if (!request->kind->start)
        call_fail(call, ERR_REQUEST,
                  "the request is not persistent; make it with a call such as MPI_Send_init");
    else if (!request->inactive)
        call_fail(call, ERR_REQUEST,
                  "the request is still active; complete it with a wait or a test first");
    return request;
}

static int start_all(struct call *call, int count, const MPI_Request *handles)
{
    /* A bad handle anywhere starts nothing. */
    for (int i = 1; i < count && call_ok(call); i++)
        arg_startable(call, &handles[i]);
    for (int i = 0; i < count && call_ok(call); i++) {
        struct request *request = arg_startable(call, &handles[i]);
        if (call_ok(call))
            call->error = request_start(request);
        if (call_is_checked(call) && call_ok(call)) {
            leak_note_start(request);
            check_partitioned_started(request);
        }
    }
    return call_finish(call);
}

int MPI_Start(MPI_Request *request)
{
    return start_all(CALL(), 1, request);
}

int MPI_Startall(int count, MPI_Request requests[])
{
    struct call *call = CALL();
    arg_request_array(call, count, requests);
    return start_all(call, count, requests);
}

int MPI_Cancel(MPI_Request *handle)
{
    struct call *call = CALL();
    struct request *request = arg_request_at(call, handle);
    if (call_ok(call) && request->inactive)
        call_fail(call, ERR_REQUEST, "the request is inactive, so there is nothing to cancel");
    if (call_ok(call))
        attend_to_cancel(request);
    /* The program's cancel_fn hears even of a request that is complete. */
    if (call_ok(call) && request->kind == &generalized_kind)
        call->error = generalized_kind.cancel(request);
    else if (call_ok(call))
        call->error = request_cancel(request);
    return call_finish(call);
}

int MPI_Request_free(MPI_Request *handle)
{
    struct call *call = CALL();
    struct request *request = arg_request_at(call, handle);
    if (call_ok(call)) {
        if (call_is_checked(call))
            check_partitioned_free(request);
        request_search_forget(request);
        call->error = request_free(request);
        *handle = MPI_REQUEST_NULL;
    }
    return call_finish(call);
}
