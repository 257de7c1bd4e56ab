/* Attaching, flushing and detaching the buffers of the process, communicators and MPI sessions. */
#include "api/args/comm.h"
#include "api/args/object.h"
#include "api/args/output.h"
#include "api/args/request.h"
#include "p2p/buffered.h"
#include "runtime/session.h"

static_assert(MPI_BSEND_OVERHEAD >= SEND_BUFFER_OVERHEAD_BYTES, "messages must fit as promised");

static struct extension *arg_comm_slot(struct call *call, MPI_Comm handle)
{
    return &arg_comm(call, handle)->send_buffer;
}

static struct extension *arg_session_slot(struct call *call, MPI_Session handle)
{
    struct session *session = arg_session(call, handle);
    return session ? &session->send_buffer : NULL;
}

static void slot_destroy(void *buffer)
{
    send_buffer_detach(buffer);
}

static int attach(struct call *call, struct extension *slot, void *buffer, MPI_Count size)
{
    struct send_space space = {.base = buffer, .is_automatic = BUFFER_IS_AUTOMATIC(buffer)};
    if (!space.is_automatic) {
        if (size < 0)
            call_fail(call, ERR_ARG, "size is %lld; it must not be negative", (long long)size);
        if (size > 0 && !buffer)
            call_fail(call, ERR_BUFFER, "the buffer of %lld bytes is a null pointer",
                      (long long)size);
        space.bytes = (size_t)size;
        space.overhead_bytes = MPI_BSEND_OVERHEAD;
    }
    if (call_ok(call) && slot->state)
        call_fail(call, ERR_BUFFER, "a buffer is attached already; detach that one first");

    if (call_is_checked(call) && call_ok(call))
        check_list(buffer, space.bytes, 1, "attached bytes");
    if (call_ok(call))
        *slot = (struct extension){send_buffer_attach(process_msg, &space), slot_destroy};
    return call_finish(call);
}

/* With nothing attached it gives a null buffer of size 0, which libraries rely on to set aside
 * whatever buffer their caller may have. */
static size_t slot_detach(struct extension *slot, void *buffer_address)
{
    /* Emptied first, since other threads run during the wait. */
    struct send_buffer *buffer = slot->state;
    *slot = (struct extension){0};
    struct send_space space = buffer ? send_buffer_detach(buffer) : (struct send_space){0};
    memcpy(buffer_address, &space.base, sizeof space.base);
    return space.bytes;
}

static int detach(struct call *call, struct extension *slot, void *buffer_address,
                  struct integer_output size)
{
    arg_pointer(call, buffer_address, "buffer_addr");
    arg_output(call, size);
    if (call_ok(call))
        output_set(call, size, (int64_t)slot_detach(slot, buffer_address));
    return call_finish(call);
}

static int flush(struct call *call, const struct extension *slot)
{
    if (call_ok(call))
        call->error = request_finish(send_buffer_start_flush(process_msg, slot->state), NULL);
    return call_finish(call);
}

static int start_flush(struct call *call, const struct extension *slot, MPI_Request *request)
{
    arg_pointer(call, request, "request");
    if (call_ok(call))
        *request = request_hand_out(send_buffer_start_flush(process_msg, slot->state));
    return call_finish(call);
}

int MPI_Buffer_attach(void *buffer, int size)
{
    return attach(CALL(), &process_send_buffer, buffer, size);
}

int MPI_Buffer_attach_c(void *buffer, MPI_Count size)
{
    return attach(CALL(), &process_send_buffer, buffer, size);
}

int MPI_Buffer_detach(void *buffer_addr, int *size)
{
    return detach(CALL(), &process_send_buffer, buffer_addr, OUTPUT(size));
}

int MPI_Buffer_detach_c(void *buffer_addr, MPI_Count *size)
{
    return detach(CALL(), &process_send_buffer, buffer_addr, OUTPUT(size));
}

int MPI_Buffer_flush(void)
{
    return flush(CALL(), &process_send_buffer);
}

int MPI_Buffer_iflush(MPI_Request *request)
{
    return start_flush(CALL(), &process_send_buffer, request);
}

int MPI_Comm_attach_buffer(MPI_Comm comm, void *buffer, int size)
{
    struct call *call = CALL();
    return attach(call, arg_comm_slot(call, comm), buffer, size);
}

int MPI_Comm_attach_buffer_c(MPI_Comm comm, void *buffer, MPI_Count size)
{
    struct call *call = CALL();
    return attach(call, arg_comm_slot(call, comm), buffer, size);
}

int MPI_Comm_detach_buffer(MPI_Comm comm, void *buffer_addr, int *size)
{
    struct call *call = CALL();
    return detach(call, arg_comm_slot(call, comm), buffer_addr, OUTPUT(size));
}

int MPI_Comm_detach_buffer_c(MPI_Comm comm, void *buffer_addr, MPI_Count *size)
{
    struct call *call = CALL();
    return detach(call, arg_comm_slot(call, comm), buffer_addr, OUTPUT(size));
}

int MPI_Comm_flush_buffer(MPI_Comm comm)
{
    struct call *call = CALL();
    return flush(call, arg_comm_slot(call, comm));
}

int MPI_Comm_iflush_buffer(MPI_Comm comm, MPI_Request *request)
{
    struct call *call = CALL();
    return start_flush(call, arg_comm_slot(call, comm), request);
}

int MPI_Session_attach_buffer(MPI_Session session, void *buffer, int size)
{
    struct call *call = CALL();
    return attach(call, arg_session_slot(call, session), buffer, size);
}

int MPI_Session_attach_buffer_c(MPI_Session session, void *buffer, MPI_Count size)
{
    struct call *call = CALL();
    return attach(call, arg_session_slot(call, session), buffer, size);
}

int MPI_Session_detach_buffer(MPI_Session session, void *buffer_addr, int *size)
{
    struct call *call = CALL();
    return detach(call, arg_session_slot(call, session), buffer_addr, OUTPUT(size));
}

int MPI_Session_detach_buffer_c(MPI_Session session, void *buffer_addr, MPI_Count *size)
{
    struct call *call = CALL();
    return detach(call, arg_session_slot(call, session), buffer_addr, OUTPUT(size));
}

int MPI_Session_flush_buffer(MPI_Session session)
{
    struct call *call = CALL();
    return flush(call, arg_session_slot(call, session));
}

int MPI_Session_iflush_buffer(MPI_Session session, MPI_Request *request)
{
    struct call *call = CALL();
    return start_flush(call, arg_session_slot(call, session), request);
}
