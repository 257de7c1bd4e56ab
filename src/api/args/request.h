/* Requests and statuses as arguments. A call that starts an operation looks like this:
 *
 *     arg_pointer(call, handle, "request");
 *     if (call_ok(call))
 *         *handle = request_hand_out(msg_start_receive(&from, &data));
 *
 * and one that gives a status calls arg_status() first and status_from_outcome() last. Errors of a
 * request go to the handler of its context's scope: see context_set_scope(). */
#ifndef API_ARGS_REQUEST_H
#define API_ARGS_REQUEST_H

#include "api/call/call.h"
#include "check/array.h"
#include "check/leak.h"
#include "msg/msg.h"

/* Which form of a point-to-point call an entry point is. */
enum p2p_form { FORM_BLOCKING, FORM_NONBLOCKING, FORM_PERSISTENT };

/* From here on the request is the program's, and its on_complete() is for MPI_Waitany() to set. */
static inline MPI_Request request_hand_out(const struct request *request)
{
    if (UNLIKELY(call_gate & CALL_CHECKED))
        request = leak_watch_other_request(request);
    return request_handle(request->index);
}

/* NULL for the null handle and for a bad one. */
static inline struct request *request_of_handle(MPI_Request handle)
{
    return request_at(process_msg, request_index(handle));
}

/* NULL if the request belongs to no object, or the program has freed that. */
static inline struct error_scope *request_scope(const struct request *request)
{
    return request->context ? context_scope(request->context) : NULL;
}

COLD void call_fail_request(struct call *call, MPI_Request handle);

/* NULL for MPI_REQUEST_NULL, which is no error. */
static inline struct request *arg_request_or_null(struct call *call, MPI_Request handle)
{
    if (!call_ok(call))
        return NULL;
    struct request *request = request_of_handle(handle);
    if (UNLIKELY(!request) && handle != MPI_REQUEST_NULL)
        call_fail_request(call, handle);
    return request;
}

/* Also makes the request's error handler the call's, unless the call has one. */
struct request *arg_request(struct call *call, MPI_Request handle);

/* Does not look at the handles, which may be very many. */
static inline void arg_request_array(struct call *call, int count, const MPI_Request *array)
{
    if (arg_count(call, count, "count") > 0)
        arg_pointer(call, array, "array_of_requests");
    if (call_is_checked(call) && call_ok(call))
        check_list(array, (size_t)count, sizeof(MPI_Request), "requests");
}

/* Accepts MPI_STATUS_IGNORE, which in some ABIs is not the null pointer. */
static inline void arg_status(struct call *call, const MPI_Status *status)
{
    if (UNLIKELY(!status && status != MPI_STATUS_IGNORE))
        call_fail(call, ERR_ARG, "status is a null pointer; use MPI_STATUS_IGNORE for no status");
}

/* For the calls that read or change a status. */
static inline void arg_real_status(struct call *call, const MPI_Status *status)
{
    if (UNLIKELY(!status || status == MPI_STATUS_IGNORE))
        call_fail(call, ERR_ARG, "status is a null pointer or MPI_STATUS_IGNORE; it must be real");
}

/* The status of an operation that has no source or tag, such as a file access. Accepts
 * MPI_STATUS_IGNORE. */
static inline void status_from_bytes(MPI_Status *status, size_t bytes)
{
    struct outcome outcome = OUTCOME_EMPTY;
    outcome.bytes = bytes;
    status_from_outcome(status, &outcome);
}

#endif
