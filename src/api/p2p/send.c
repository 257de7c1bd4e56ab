/* Standard, synchronous and ready sends: blocking, nonblocking and persistent. A ready send is a
 * standard one, as MPI allows, since knowing that the receive is posted saves nothing here. */
#include "api/args/comm.h"
#include "api/args/request.h"
#include "api/args/type.h"
#include "api/p2p/checked.h"
#include "api/p2p/shortcut.h"
#include "p2p/persistent.h"

static ALWAYS_INLINE int blocking_send(struct call *call, const void *buf, MPI_Count count,
                                       MPI_Datatype type, int dest, int tag, MPI_Comm handle,
                                       enum send_mode mode)
{
    struct comm *comm = arg_comm(call, handle);
    struct buffer data = arg_buffer(call, buf, count, type);
    struct envelope to = arg_destination(call, comm, dest, tag);

    if (call_is_checked(call) && call_ok(call))
        return checked_send(call, comm, to, typed_array_of(buf, count, type), mode, FORM_BLOCKING,
                            NULL);
    if (call_ok(call))
        msg_send(&to, &data, mode);
    return call_finish(call);
}

static ALWAYS_INLINE int request_send(struct call *call, const void *buf, MPI_Count count,
                                      MPI_Datatype type, int dest, int tag, MPI_Comm handle,
                                      MPI_Request *request, enum send_mode mode, enum p2p_form form)
{
    struct comm *comm = arg_comm(call, handle);
    struct buffer data = arg_buffer(call, buf, count, type);
    struct envelope to = arg_destination(call, comm, dest, tag);
    arg_pointer(call, request, "request");

    if (call_is_checked(call) && call_ok(call))
        return checked_send(call, comm, to, typed_array_of(buf, count, type), mode, form, request);
    if (call_ok(call))
        *request = request_hand_out(form == FORM_PERSISTENT
                                        ? persistent_send_create(process_msg, &to, &data, mode)
                                        : msg_start_send(&to, &data, mode));
    return call_finish(call);
}

/* Apart from the shortcuts, which would otherwise lose registers to them. */

static HOT NOINLINE int send_generally(const void *buf, int count, MPI_Datatype type, int dest,
                                       int tag, MPI_Comm comm, const void *site)
{
    return blocking_send(CALL_AS("MPI_Send", site), buf, count, type, dest, tag, comm,
                         SEND_STANDARD);
}

static HOT NOINLINE int isend_generally(const void *buf, int count, MPI_Datatype type, int dest,
                                        int tag, MPI_Comm comm, MPI_Request *request,
                                        const void *site)
{
    return request_send(CALL_AS("MPI_Isend", site), buf, count, type, dest, tag, comm, request,
                        SEND_STANDARD, FORM_NONBLOCKING);
}

HOT int MPI_Send(const void *buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm)
{
    if (shortcut_send(ORIGIN(), buf, count, type, dest, tag, comm, msg_progress_if_due))
        return MPI_SUCCESS;
    return send_generally(buf, count, type, dest, tag, comm, ORIGIN().site);
}

int MPI_Send_c(const void *buf, MPI_Count count, MPI_Datatype type, int dest, int tag,
               MPI_Comm comm)
{
    return blocking_send(CALL(), buf, count, type, dest, tag, comm, SEND_STANDARD);
}

int MPI_Ssend(const void *buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm)
{
    return blocking_send(CALL(), buf, count, type, dest, tag, comm, SEND_SYNCHRONOUS);
}

int MPI_Ssend_c(const void *buf, MPI_Count count, MPI_Datatype type, int dest, int tag,
                MPI_Comm comm)
{
    return blocking_send(CALL(), buf, count, type, dest, tag, comm, SEND_SYNCHRONOUS);
}

int MPI_Rsend(const void *buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm)
{
    return blocking_send(CALL(), buf, count, type, dest, tag, comm, SEND_STANDARD);
}

int MPI_Rsend_c(const void *buf, MPI_Count count, MPI_Datatype type, int dest, int tag,
                MPI_Comm comm)
{
    return blocking_send(CALL(), buf, count, type, dest, tag, comm, SEND_STANDARD);
}

HOT int MPI_Isend(const void *buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
                  MPI_Request *request)
{
    if (LIKELY(request) &&
        shortcut_send(ORIGIN(), buf, count, type, dest, tag, comm, msg_count_call)) {
        *request = request_handle(REQUEST_SENT_INDEX);
        return MPI_SUCCESS;
    }
    return isend_generally(buf, count, type, dest, tag, comm, request, ORIGIN().site);
}

int MPI_Isend_c(const void *buf, MPI_Count count, MPI_Datatype type, int dest, int tag,
                MPI_Comm comm, MPI_Request *request)
{
    return request_send(CALL(), buf, count, type, dest, tag, comm, request, SEND_STANDARD,
                        FORM_NONBLOCKING);
}

int MPI_Issend(const void *buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
               MPI_Request *request)
{
    return request_send(CALL(), buf, count, type, dest, tag, comm, request, SEND_SYNCHRONOUS,
                        FORM_NONBLOCKING);
}

int MPI_Issend_c(const void *buf, MPI_Count count, MPI_Datatype type, int dest, int tag,
                 MPI_Comm comm, MPI_Request *request)
{
    return request_send(CALL(), buf, count, type, dest, tag, comm, request, SEND_SYNCHRONOUS,
                        FORM_NONBLOCKING);
}

int MPI_Irsend(const void *buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
               MPI_Request *request)
{
    return request_send(CALL(), buf, count, type, dest, tag, comm, request, SEND_STANDARD,
                        FORM_NONBLOCKING);
}

int MPI_Irsend_c(const void *buf, MPI_Count count, MPI_Datatype type, int dest, int tag,
                 MPI_Comm comm, MPI_Request *request)
{
    return request_send(CALL(), buf, count, type, dest, tag, comm, request, SEND_STANDARD,
                        FORM_NONBLOCKING);
}

int MPI_Send_init(const void *buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
                  MPI_Request *request)
{
    return request_send(CALL(), buf, count, type, dest, tag, comm, request, SEND_STANDARD,
                        FORM_PERSISTENT);
}

int MPI_Send_init_c(const void *buf, MPI_Count count, MPI_Datatype type, int dest, int tag,
                    MPI_Comm comm, MPI_Request *request)
{
    return request_send(CALL(), buf, count, type, dest, tag, comm, request, SEND_STANDARD,
                        FORM_PERSISTENT);
}

int MPI_Ssend_init(const void *buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
                   MPI_Request *request)
{
    return request_send(CALL(), buf, count, type, dest, tag, comm, request, SEND_SYNCHRONOUS,
                        FORM_PERSISTENT);
}

int MPI_Ssend_init_c(const void *buf, MPI_Count count, MPI_Datatype type, int dest, int tag,
                     MPI_Comm comm, MPI_Request *request)
{
    return request_send(CALL(), buf, count, type, dest, tag, comm, request, SEND_SYNCHRONOUS,
                        FORM_PERSISTENT);
}

int MPI_Rsend_init(const void *buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
                   MPI_Request *request)
{
    return request_send(CALL(), buf, count, type, dest, tag, comm, request, SEND_STANDARD,
                        FORM_PERSISTENT);
}

int MPI_Rsend_init_c(const void *buf, MPI_Count count, MPI_Datatype type, int dest, int tag,
                     MPI_Comm comm, MPI_Request *request)
{
    return request_send(CALL(), buf, count, type, dest, tag, comm, request, SEND_STANDARD,
                        FORM_PERSISTENT);
}
