/* Buffered sends: blocking, nonblocking and persistent. */
#include "api/args/comm.h"
#include "api/args/request.h"
#include "api/args/type.h"
#include "api/p2p/checked.h"
#include "p2p/persistent.h"
#include "runtime/session.h"

/* MPI's order: the communicator's own buffer, then its session's, then the process's. */
static struct send_buffer *send_buffer_find(const struct context *context)
{
    const struct error_scope *scope = context_scope(context);
    if (scope) {
        const struct comm *comm = CONTAINER_OF(scope, struct comm, scope);
        if (comm->send_buffer.state)
            return comm->send_buffer.state;
        const struct session *session = session_at(comm->session);
        if (session && session->send_buffer.state)
            return session->send_buffer.state;
    }
    return process_send_buffer.state;
}

static int bsend(struct call *call, const void *buf, MPI_Count count, MPI_Datatype type, int dest,
                 int tag, MPI_Comm handle, MPI_Request *request, enum p2p_form form)
{
    struct comm *comm = arg_comm(call, handle);
    struct buffer data = arg_buffer(call, buf, count, type);
    struct envelope to = arg_destination(call, comm, dest, tag);
    if (form != FORM_BLOCKING)
        arg_pointer(call, request, "request");
    if (!call_ok(call))
        return call_finish(call);

    if (call_is_checked(call)) {
        struct checked_exchange exchange = {comm,
                                            {to, typed_array_of(buf, count, type)},
                                            .mode = SEND_BUFFERED,
                                            .find_buffer = send_buffer_find};
        return checked_exchange_finish(call, &exchange, form, MPI_STATUS_IGNORE, request);
    }
    if (form == FORM_PERSISTENT)
        *request = request_hand_out(
            persistent_buffered_send_create(process_msg, &to, &data, send_buffer_find));
    else
        call->error = buffered_send(send_buffer_find(to.context), &to, &data);
    if (form == FORM_NONBLOCKING)
        *request = call_ok(call) ? request_handle(REQUEST_SENT_INDEX) : MPI_REQUEST_NULL;
    return call_finish(call);
}

int MPI_Bsend(const void *buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm)
{
    return bsend(CALL(), buf, count, type, dest, tag, comm, NULL, FORM_BLOCKING);
}

int MPI_Bsend_c(const void *buf, MPI_Count count, MPI_Datatype type, int dest, int tag,
                MPI_Comm comm)
{
    return bsend(CALL(), buf, count, type, dest, tag, comm, NULL, FORM_BLOCKING);
}

int MPI_Ibsend(const void *buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
               MPI_Request *request)
{
    return bsend(CALL(), buf, count, type, dest, tag, comm, request, FORM_NONBLOCKING);
}

int MPI_Ibsend_c(const void *buf, MPI_Count count, MPI_Datatype type, int dest, int tag,
                 MPI_Comm comm, MPI_Request *request)
{
    return bsend(CALL(), buf, count, type, dest, tag, comm, request, FORM_NONBLOCKING);
}

int MPI_Bsend_init(const void *buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
                   MPI_Request *request)
{
    return bsend(CALL(), buf, count, type, dest, tag, comm, request, FORM_PERSISTENT);
}

int MPI_Bsend_init_c(const void *buf, MPI_Count count, MPI_Datatype type, int dest, int tag,
                     MPI_Comm comm, MPI_Request *request)
{
    return bsend(CALL(), buf, count, type, dest, tag, comm, request, FORM_PERSISTENT);
}
