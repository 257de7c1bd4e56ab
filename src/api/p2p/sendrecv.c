/* Send-receive, with two buffers or in place, blocking or not. */
#include "p2p/sendrecv.h"
#include "api/args/comm.h"
#include "api/args/request.h"
#include "api/args/type.h"
#include "api/p2p/checked.h"

/* One side, as the program gave it. */
struct sendrecv_side {
    const void *buf;
    MPI_Count count;
    MPI_Datatype type;
    int rank, tag;
};

#define SIDE(...) ((struct sendrecv_side){__VA_ARGS__})

enum sendrecv_buffers { TWO_BUFFERS, ONE_BUFFER };

static ALWAYS_INLINE int exchange(struct call *call, struct sendrecv_side send,
                                  struct sendrecv_side receive, enum sendrecv_buffers buffers,
                                  MPI_Comm handle, enum p2p_form form, MPI_Status *status,
                                  MPI_Request *request)
{
    struct comm *comm = arg_comm(call, handle);
    struct sendrecv both = {.outgoing = arg_buffer(call, send.buf, send.count, send.type)};
    both.to = arg_destination(call, comm, send.rank, send.tag);
    both.incoming = arg_buffer(call, receive.buf, receive.count, receive.type);
    both.from = arg_source(call, comm, receive.rank, receive.tag);
    if (form == FORM_BLOCKING)
        arg_status(call, status);
    else
        arg_pointer(call, request, "request");
    if (call_ok(call) && buffers == ONE_BUFFER)
        call->error = sendrecv_copy_outgoing(&both);
    if (!call_ok(call))
        return call_finish(call);

    if (call_is_checked(call)) {
        struct checked_exchange checked = {
            comm,
            {both.to, typed_array_of(send.buf, send.count, send.type)},
            {both.from, typed_array_of(receive.buf, receive.count, receive.type)},
            .copy = both.copy};
        return checked_exchange_finish(call, &checked, form, status, request);
    }
    if (form == FORM_BLOCKING) {
        struct outcome outcome;
        call->error = sendrecv_run(&both, &outcome);
        status_from_outcome(status, &outcome);
    } else {
        *request = request_hand_out(sendrecv_start(process_msg, &both));
    }
    return call_finish(call);
}

HOT int MPI_Sendrecv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, int dest,
                     int sendtag, void *recvbuf, int recvcount, MPI_Datatype recvtype, int source,
                     int recvtag, MPI_Comm comm, MPI_Status *status)
{
    return exchange(CALL(), SIDE(sendbuf, sendcount, sendtype, dest, sendtag),
                    SIDE(recvbuf, recvcount, recvtype, source, recvtag), TWO_BUFFERS, comm,
                    FORM_BLOCKING, status, NULL);
}

int MPI_Sendrecv_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, int dest,
                   int sendtag, void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                   int source, int recvtag, MPI_Comm comm, MPI_Status *status)
{
    return exchange(CALL(), SIDE(sendbuf, sendcount, sendtype, dest, sendtag),
                    SIDE(recvbuf, recvcount, recvtype, source, recvtag), TWO_BUFFERS, comm,
                    FORM_BLOCKING, status, NULL);
}

int MPI_Isendrecv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag,
                  void *recvbuf, int recvcount, MPI_Datatype recvtype, int source, int recvtag,
                  MPI_Comm comm, MPI_Request *request)
{
    return exchange(CALL(), SIDE(sendbuf, sendcount, sendtype, dest, sendtag),
                    SIDE(recvbuf, recvcount, recvtype, source, recvtag), TWO_BUFFERS, comm,
                    FORM_NONBLOCKING, MPI_STATUS_IGNORE, request);
}

int MPI_Isendrecv_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, int dest,
                    int sendtag, void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                    int source, int recvtag, MPI_Comm comm, MPI_Request *request)
{
    return exchange(CALL(), SIDE(sendbuf, sendcount, sendtype, dest, sendtag),
                    SIDE(recvbuf, recvcount, recvtype, source, recvtag), TWO_BUFFERS, comm,
                    FORM_NONBLOCKING, MPI_STATUS_IGNORE, request);
}

int MPI_Sendrecv_replace(void *buf, int count, MPI_Datatype type, int dest, int sendtag, int source,
                         int recvtag, MPI_Comm comm, MPI_Status *status)
{
    return exchange(CALL(), SIDE(buf, count, type, dest, sendtag),
                    SIDE(buf, count, type, source, recvtag), ONE_BUFFER, comm, FORM_BLOCKING,
                    status, NULL);
}

int MPI_Sendrecv_replace_c(void *buf, MPI_Count count, MPI_Datatype type, int dest, int sendtag,
                           int source, int recvtag, MPI_Comm comm, MPI_Status *status)
{
    return exchange(CALL(), SIDE(buf, count, type, dest, sendtag),
                    SIDE(buf, count, type, source, recvtag), ONE_BUFFER, comm, FORM_BLOCKING,
                    status, NULL);
}

int MPI_Isendrecv_replace(void *buf, int count, MPI_Datatype type, int dest, int sendtag,
                          int source, int recvtag, MPI_Comm comm, MPI_Request *request)
{
    return exchange(CALL(), SIDE(buf, count, type, dest, sendtag),
                    SIDE(buf, count, type, source, recvtag), ONE_BUFFER, comm, FORM_NONBLOCKING,
                    MPI_STATUS_IGNORE, request);
}

int MPI_Isendrecv_replace_c(void *buf, MPI_Count count, MPI_Datatype type, int dest, int sendtag,
                            int source, int recvtag, MPI_Comm comm, MPI_Request *request)
{
    return exchange(CALL(), SIDE(buf, count, type, dest, sendtag),
                    SIDE(buf, count, type, source, recvtag), ONE_BUFFER, comm, FORM_NONBLOCKING,
                    MPI_STATUS_IGNORE, request);
}
