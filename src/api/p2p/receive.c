/* Receives: blocking, nonblocking and persistent. */
#include "api/args/comm.h"
#include "api/args/request.h"
#include "api/args/type.h"
#include "api/p2p/checked.h"
#include "api/p2p/shortcut.h"
#include "p2p/persistent.h"

static ALWAYS_INLINE int blocking_receive(struct call *call, void *buf, MPI_Count count,
                                          MPI_Datatype type, int source, int tag, MPI_Comm handle,
                                          MPI_Status *status)
{
    struct comm *comm = arg_comm(call, handle);
    struct buffer data = arg_buffer(call, buf, count, type);
    struct envelope from = arg_source(call, comm, source, tag);
    arg_status(call, status);

    if (call_is_checked(call) && call_ok(call))
        return checked_receive(call, comm, from, typed_array_of(buf, count, type), FORM_BLOCKING,
                               status, NULL);
    if (call_ok(call)) {
        struct outcome outcome;
        call->error = msg_receive(&from, &data, &outcome);
        status_from_outcome(status, &outcome);
    }
    return call_finish(call);
}

static ALWAYS_INLINE int request_receive(struct call *call, void *buf, MPI_Count count,
                                         MPI_Datatype type, int source, int tag, MPI_Comm handle,
                                         MPI_Request *request, enum p2p_form form)
{
    struct comm *comm = arg_comm(call, handle);
    struct buffer data = arg_buffer(call, buf, count, type);
    struct envelope from = arg_source(call, comm, source, tag);
    arg_pointer(call, request, "request");

    if (call_is_checked(call) && call_ok(call))
        return checked_receive(call, comm, from, typed_array_of(buf, count, type), form,
                               MPI_STATUS_IGNORE, request);
    if (call_ok(call))
        *request = request_hand_out(form == FORM_PERSISTENT
                                        ? persistent_receive_create(process_msg, &from, &data)
                                        : msg_start_receive(&from, &data));
    return call_finish(call);
}

/* Apart from the shortcut, which would otherwise lose registers to it. */
static HOT NOINLINE int receive_generally(void *buf, int count, MPI_Datatype type, int source,
                                          int tag, MPI_Comm comm, MPI_Status *status,
                                          const void *site)
{
    return blocking_receive(CALL_AS("MPI_Recv", site), buf, count, type, source, tag, comm, status);
}

HOT int MPI_Recv(void *buf, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
                 MPI_Status *status)
{
    if (shortcut_receive(ORIGIN(), buf, count, type, source, tag, comm, status))
        return MPI_SUCCESS;
    return receive_generally(buf, count, type, source, tag, comm, status, ORIGIN().site);
}

int MPI_Recv_c(void *buf, MPI_Count count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
               MPI_Status *status)
{
    return blocking_receive(CALL(), buf, count, type, source, tag, comm, status);
}

static HOT NOINLINE int irecv_generally(void *buf, int count, MPI_Datatype type, int source,
                                        int tag, MPI_Comm comm, MPI_Request *request,
                                        const void *site)
{
    return request_receive(CALL_AS("MPI_Irecv", site), buf, count, type, source, tag, comm, request,
                           FORM_NONBLOCKING);
}

HOT int MPI_Irecv(void *buf, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
                  MPI_Request *request)
{
    if (shortcut_post(ORIGIN(), buf, count, type, source, tag, comm, request))
        return MPI_SUCCESS;
    return irecv_generally(buf, count, type, source, tag, comm, request, ORIGIN().site);
}

int MPI_Irecv_c(void *buf, MPI_Count count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
                MPI_Request *request)
{
    return request_receive(CALL(), buf, count, type, source, tag, comm, request, FORM_NONBLOCKING);
}

int MPI_Recv_init(void *buf, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
                  MPI_Request *request)
{
    return request_receive(CALL(), buf, count, type, source, tag, comm, request, FORM_PERSISTENT);
}

int MPI_Recv_init_c(void *buf, MPI_Count count, MPI_Datatype type, int source, int tag,
                    MPI_Comm comm, MPI_Request *request)
{
    return request_receive(CALL(), buf, count, type, source, tag, comm, request, FORM_PERSISTENT);
}
