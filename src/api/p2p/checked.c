#include "api/p2p/checked.h"

int checked_exchange_finish(struct call *call, const struct checked_exchange *exchange,
                            enum p2p_form form, MPI_Status *status, MPI_Request *request)
{
    if (form == FORM_BLOCKING) {
        struct outcome outcome;
        call->error = check_exchange_run(exchange, &outcome);
        status_from_outcome(status, &outcome);
        return call_finish(call);
    }
    struct request *made = NULL;
    if (form == FORM_PERSISTENT)
        made = check_exchange_prepare(exchange);
    else
        call->error = check_exchange_start(exchange, &made);
    *request = made ? request_handle(made->index) : MPI_REQUEST_NULL;
    return call_finish(call);
}

int checked_send(struct call *call, const struct comm *comm, struct envelope to,
                 struct typed_array array, enum send_mode mode, enum p2p_form form,
                 MPI_Request *request)
{
    /* Nothing else tells a ready send from a standard one. */
    bool is_ready = strstr(call->name, "_Rsend") || strstr(call->name, "_Irsend");
    struct checked_exchange exchange = {comm, {to, array}, .mode = mode, .is_ready = is_ready};
    return checked_exchange_finish(call, &exchange, form, MPI_STATUS_IGNORE, request);
}

int checked_receive(struct call *call, const struct comm *comm, struct envelope from,
                    struct typed_array array, enum p2p_form form, MPI_Status *status,
                    MPI_Request *request)
{
    struct checked_exchange exchange = {comm, .receive = {from, array}};
    return checked_exchange_finish(call, &exchange, form, status, request);
}
