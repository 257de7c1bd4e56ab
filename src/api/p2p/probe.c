/* Probes, and the receiving of messages that a matched probe took.
 *
 * A message handle is the index of a request that the program cannot use as one. That keeps the
 * context alive if the communicator is freed first, and finds its error handler. */
#include "api/args/comm.h"
#include "api/args/request.h"
#include "api/args/type.h"
#include "api/p2p/checked.h"

static_assert((int)MESSAGE_NO_PROC_INDEX == (int)REQUEST_SENT_INDEX, "no other request has it");

static void message_describe(const struct request *request, struct wait_for *wait_for)
{
    (void)request;
    wait_for_unknown(wait_for);
}

static const struct request_kind message_kind = {.describe = message_describe};

static MPI_Message message_hand_out(struct context *context, struct message *taken)
{
    if (!taken)
        return MPI_MESSAGE_NO_PROC;
    struct request *holder = request_create(process_msg, &message_kind, context, taken);
    if (holder->index >> HANDLE_INDEX_BITS)
        fatal("a matched probe needs fewer than %u requests and messages to be live",
              1U << HANDLE_INDEX_BITS);
    request_complete(holder);
    return message_handle(holder->index);
}

/* `message` is NULL unless the probe is a matched one. */
static int probe(struct call *call, int source, int tag, MPI_Comm handle, enum probe_mode mode,
                 int *flag, MPI_Message *message, MPI_Status *status)
{
    struct comm *comm = arg_comm(call, handle);
    struct envelope from = arg_source(call, comm, source, tag);
    arg_status(call, status);
    if (mode == PROBE_POLL)
        arg_pointer(call, flag, "flag");
    if (!call_ok(call))
        return call_finish(call);

    struct outcome outcome;
    struct message *taken = NULL;
    bool found = msg_probe(&from, mode, &outcome, message ? &taken : NULL);
    if (found)
        status_from_outcome(status, &outcome);
    if (message)
        *message = found ? message_hand_out(from.context, taken) : MPI_MESSAGE_NULL;
    if (call_is_checked(call) && taken)
        check_message_taken(comm, &from, &outcome,
                            request_at(process_msg, message_index(*message)));
    if (flag)
        *flag = found;
    return call_finish(call);
}

static int matched_probe(struct call *call, int source, int tag, MPI_Comm comm,
                         enum probe_mode mode, int *flag, MPI_Message *message, MPI_Status *status)
{
    arg_comm(call, comm);
    arg_pointer(call, message, "message");
    return probe(call, source, tag, comm, mode, flag, message, status);
}

int MPI_Probe(int source, int tag, MPI_Comm comm, MPI_Status *status)
{
    return probe(CALL(), source, tag, comm, PROBE_WAIT, NULL, NULL, status);
}

int MPI_Iprobe(int source, int tag, MPI_Comm comm, int *flag, MPI_Status *status)
{
    return probe(CALL(), source, tag, comm, PROBE_POLL, flag, NULL, status);
}

int MPI_Mprobe(int source, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status)
{
    return matched_probe(CALL(), source, tag, comm, PROBE_WAIT, NULL, message, status);
}

int MPI_Improbe(int source, int tag, MPI_Comm comm, int *flag, MPI_Message *message,
                MPI_Status *status)
{
    return matched_probe(CALL(), source, tag, comm, PROBE_POLL, flag, message, status);
}

/* NULL for MPI_MESSAGE_NO_PROC. */
static struct request *arg_message(struct call *call, const MPI_Message *handle)
{
    arg_pointer(call, handle, "message");
    if (!call_ok(call) || *handle == MPI_MESSAGE_NO_PROC)
        return NULL;
    struct request *holder = request_at(process_msg, message_index(*handle));
    if (holder && holder->kind == &message_kind) {
        call->scope = request_scope(holder);
        if (call->gated)
            call_hold_scope(call);
        return holder;
    }
    if (*handle == MPI_MESSAGE_NULL)
        call_fail(call, ERR_REQUEST, "the message is MPI_MESSAGE_NULL; it may have been received");
    else
        call_fail(call, ERR_REQUEST, "%#zx is not a message from MPI_Mprobe or MPI_Improbe",
                  (size_t)HANDLE_BITS(*handle));
    return NULL;
}

static struct request *message_start_receive(struct request *holder, const struct buffer *data,
                                             MPI_Message *handle)
{
    *handle = MPI_MESSAGE_NULL;
    if (!holder) {
        struct request *request = request_create(process_msg, &message_kind, NULL, NULL);
        request->outcome.source = RANK_NONE;
        request_complete(request);
        return request;
    }
    struct request *request = msg_start_receive_taken(holder->context, holder->state, data);
    request_free(holder);
    return request;
}

static COLD int checked_matched_receive(struct call *call, struct request *holder,
                                        struct typed_array array, MPI_Message *message,
                                        MPI_Status *status, MPI_Request *request)
{
    struct checked_exchange exchange = {.receive.array = array, .holder = holder};
    *message = MPI_MESSAGE_NULL;
    return checked_exchange_finish(call, &exchange, request ? FORM_NONBLOCKING : FORM_BLOCKING,
                                   status, request);
}

static int matched_receive(struct call *call, void *buf, MPI_Count count, MPI_Datatype type,
                           MPI_Message *message, MPI_Status *status)
{
    struct request *holder = arg_message(call, message);
    struct buffer data = arg_buffer(call, buf, count, type);
    arg_status(call, status);

    if (call_is_checked(call) && call_ok(call) && holder)
        return checked_matched_receive(call, holder, typed_array_of(buf, count, type), message,
                                       status, NULL);
    if (call_ok(call)) {
        struct outcome outcome;
        call->error = request_finish(message_start_receive(holder, &data, message), &outcome);
        status_from_outcome(status, &outcome);
    }
    return call_finish(call);
}

static int nonblocking_matched_receive(struct call *call, void *buf, MPI_Count count,
                                       MPI_Datatype type, MPI_Message *message,
                                       MPI_Request *request)
{
    struct request *holder = arg_message(call, message);
    struct buffer data = arg_buffer(call, buf, count, type);
    arg_pointer(call, request, "request");

    if (call_is_checked(call) && call_ok(call) && holder)
        return checked_matched_receive(call, holder, typed_array_of(buf, count, type), message,
                                       MPI_STATUS_IGNORE, request);
    if (call_ok(call))
        *request = request_hand_out(message_start_receive(holder, &data, message));
    return call_finish(call);
}

int MPI_Mrecv(void *buf, int count, MPI_Datatype type, MPI_Message *message, MPI_Status *status)
{
    return matched_receive(CALL(), buf, count, type, message, status);
}

int MPI_Mrecv_c(void *buf, MPI_Count count, MPI_Datatype type, MPI_Message *message,
                MPI_Status *status)
{
    return matched_receive(CALL(), buf, count, type, message, status);
}

int MPI_Imrecv(void *buf, int count, MPI_Datatype type, MPI_Message *message, MPI_Request *request)
{
    return nonblocking_matched_receive(CALL(), buf, count, type, message, request);
}

int MPI_Imrecv_c(void *buf, MPI_Count count, MPI_Datatype type, MPI_Message *message,
                 MPI_Request *request)
{
    return nonblocking_matched_receive(CALL(), buf, count, type, message, request);
}
