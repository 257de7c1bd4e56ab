/* Completing requests: every form of wait and test, and of MPI_Request_get_status(), which is a
 * test that leaves its requests as they are. */
#include "api/call/error_code.h"
#include "api/p2p/request_search.h"
#include "check/partitioned.h"
#include "check/threads.h"

static uint32_t active_index_at(const void *handles, int place)
{
    const struct request *request = request_of_handle(((const MPI_Request *)handles)[place]);
    return request && !request->inactive && request->index != REQUEST_SENT_INDEX ? request->index
                                                                                 : 0;
}

/* Tells --check of the requests that the call may complete, which are none if `handles` is NULL. */
static ALWAYS_INLINE void claim(const struct call *call, const MPI_Request *handles, int count)
{
    if (call_is_checked(call) && handles)
        check_thread_claim_requests((struct request_claim){handles, count, active_index_at});
}

/* One request. */

/* Gives the status of a request that is complete, inactive or NULL. If `handle` is given, the
 * request is retired. The first failure chooses the call's error handler. */
static ALWAYS_INLINE enum error conclude(struct call *call, struct request *request,
                                         MPI_Request *handle, MPI_Status *status)
{
    if (UNLIKELY(!request || request->inactive)) {
        if (call_is_checked(call) && request)
            leak_note_idle_wait(request);
        status_from_bytes(status, 0);
        if (status != MPI_STATUS_IGNORE)
            status->MPI_ERROR = MPI_SUCCESS;
        return OK;
    }
    if (call_is_checked(call))
        check_partitioned_over(request);
    enum error error = request_result(request);
    status_from_outcome(status, &request->outcome);
    if (UNLIKELY(error) && !call->scope)
        call_copy_scope(call, request_scope(request));
    if (!handle)
        return error;
    if (LIKELY(!request->kind->start))
        *handle = MPI_REQUEST_NULL;
    enum error retire_error = request_retire(request);
    return UNLIKELY(retire_error) ? retire_error : error;
}

HOT int MPI_Wait(MPI_Request *handle, MPI_Status *status)
{
    struct call *call = CALL();
    claim(call, handle, 1);
    arg_pointer(call, handle, "request");
    arg_status(call, status);
    struct request *request = call_ok(call) ? arg_request_or_null(call, *handle) : NULL;

    if (request && !request->complete)
        request_wait(request);
    else if (call_ok(call))
        msg_progress_if_due(process_msg);
    if (call_ok(call))
        call->error = conclude(call, request, handle, status);
    return call_finish(call);
}

static ALWAYS_INLINE int test_one(struct call *call, MPI_Request handle, MPI_Request *retired,
                                  int *flag, MPI_Status *status)
{
    arg_pointer(call, flag, "flag");
    arg_status(call, status);
    struct request *request = arg_request_or_null(call, handle);

    if (call_ok(call)) {
        *flag = requests_test_all(&handle, 1);
        if (*flag)
            call->error = conclude(call, request, retired, status);
    }
    return call_finish(call);
}

int MPI_Test(MPI_Request *request, int *flag, MPI_Status *status)
{
    struct call *call = CALL();
    claim(call, request, 1);
    arg_pointer(call, request, "request");
    return test_one(call, request ? *request : MPI_REQUEST_NULL, request, flag, status);
}

int MPI_Request_get_status(MPI_Request request, int *flag, MPI_Status *status)
{
    return test_one(CALL(), request, NULL, flag, status);
}

/* Any one of an array. */

struct request_array {
    int count;
    const MPI_Request *handles;
    MPI_Request *retired; /* the same array, or NULL to leave the requests as they are */
};

typedef int any_finder(const MPI_Request *handles, int count);

static ALWAYS_INLINE int complete_any(struct call *call, struct request_array array,
                                      any_finder *find, int *index, int *flag, MPI_Status *status)
{
    claim(call, array.retired, array.count);
    arg_request_array(call, array.count, array.handles);
    arg_pointer(call, index, "index");
    arg_pointer(call, flag, "flag");
    arg_status(call, status);
    if (!call_ok(call))
        return call_finish(call);

    msg_note_choice(process_msg);
    int place = find(array.handles, array.count);
    *flag = place != FOUND_NONE_READY;
    *index = place >= 0 ? place : MPI_UNDEFINED;
    struct request *request = place >= 0 ? arg_request_or_null(call, array.handles[place]) : NULL;
    MPI_Request *handle = request && array.retired ? &array.retired[place] : NULL;
    if (*flag && call_ok(call))
        call->error = conclude(call, request, handle, status);
    /* A search that found nothing has made its pass. */
    if (*flag && call_ok(call))
        msg_progress_if_due(process_msg);
    return call_finish(call);
}

int MPI_Waitany(int count, MPI_Request requests[], int *index, MPI_Status *status)
{
    struct request_array array = {count, requests, requests};
    int flag;
    return complete_any(CALL(), array, requests_wait_any, index, &flag, status);
}

int MPI_Testany(int count, MPI_Request requests[], int *index, int *flag, MPI_Status *status)
{
    struct request_array array = {count, requests, requests};
    return complete_any(CALL(), array, requests_test_any, index, flag, status);
}

int MPI_Request_get_status_any(int count, const MPI_Request requests[], int *index, int *flag,
                               MPI_Status *status)
{
    struct request_array array = {count, requests, NULL};
    return complete_any(CALL(), array, requests_test_any, index, flag, status);
}

/* Several of an array. A request that fails does not stop the rest, so none is ever left with
 * MPI_ERR_PENDING. */

struct request_failures {
    int count;
    int first_place;
    char *first_text;
};

struct completion_batch {
    struct request_array array;
    MPI_Status *statuses;
    int done_count;
    struct request_failures failures;
};

static ALWAYS_INLINE struct completion_batch
arg_batch(struct call *call, struct request_array array, MPI_Status *statuses)
{
    claim(call, array.retired, array.count);
    arg_request_array(call, array.count, array.handles);
    if (UNLIKELY(array.count > 0 && !statuses && statuses != MPI_STATUSES_IGNORE))
        call_fail(call, ERR_ARG,
                  "array_of_statuses is a null pointer; use MPI_STATUSES_IGNORE for none");
    if (call_is_checked(call) && call_ok(call) && statuses != MPI_STATUSES_IGNORE)
        check_list(statuses, (size_t)array.count, sizeof *statuses, "statuses");
    return (struct completion_batch){.array = array, .statuses = statuses};
}

/* Returns the code for its status. The batch's address goes nowhere, so it can stay in registers.
 */
static ALWAYS_INLINE int failures_add(struct call *call, struct request_failures *failures,
                                      int place, enum error error)
{
    if (failures->count++ == 0) {
        failures->first_place = place;
        failures->first_text = string_duplicate(error_text());
    }
    return error_code_create(call->name, error);
}

static ALWAYS_INLINE void batch_conclude(struct call *call, struct completion_batch *batch,
                                         int place, struct request *request)
{
    MPI_Request *handle = batch->array.retired ? &batch->array.retired[place] : NULL;
    MPI_Status *status = batch->statuses == MPI_STATUSES_IGNORE
                             ? MPI_STATUS_IGNORE
                             : &batch->statuses[batch->done_count];
    enum error error = conclude(call, request, handle, status);
    int code = UNLIKELY(error) ? failures_add(call, &batch->failures, place, error) : MPI_SUCCESS;
    /* MPI promises this only with MPI_ERR_IN_STATUS, but programs written for MPICH always look. */
    if (status != MPI_STATUS_IGNORE)
        status->MPI_ERROR = code;
    batch->done_count++;
}

static ALWAYS_INLINE int batch_finish(struct call *call, const struct completion_batch *batch)
{
    if (UNLIKELY(batch->failures.count)) {
        call_fail(call, ERR_IN_STATUS, "%d of %d requests failed, first the one at index %d: %s",
                  batch->failures.count, batch->done_count, batch->failures.first_place,
                  batch->failures.first_text);
        free(batch->failures.first_text);
    }
    return call_finish(call);
}

/* Retires requests from the batch's next on, for as long as they are plainly over. */
static ALWAYS_INLINE void batch_retire_plain(struct completion_batch *batch)
{
    struct msg *msg = process_msg;
    MPI_Request *handles = batch->array.retired;
    int place = batch->done_count;
    for (; place < batch->array.count; place++) {
        const struct outcome *outcome = request_retire_plainly(msg, request_index(handles[place]));
        if (!outcome)
            break;
        handles[place] = MPI_REQUEST_NULL;
        if (batch->statuses != MPI_STATUSES_IGNORE) {
            status_from_outcome(&batch->statuses[place], outcome);
            batch->statuses[place].MPI_ERROR = MPI_SUCCESS;
        }
    }
    batch->done_count = place;
}

/* One pass. It stops at a bad handle, having completed the requests before it in the usual way. */
static ALWAYS_INLINE void batch_conclude_all(struct call *call, struct completion_batch *batch)
{
    const struct request_array *array = &batch->array;
    for (;;) {
        if (array->retired && call->gated <= CALL_LOCKED)
            batch_retire_plain(batch);
        int i = batch->done_count;
        if (i == array->count)
            return;
        struct request *request = arg_request_or_null(call, array->handles[i]);
        if (!call_ok(call))
            return;
        if (request && !request->complete)
            requests_wait_next(array->handles, array->count, i);
        batch_conclude(call, batch, i, request);
    }
}

HOT int MPI_Waitall(int count, MPI_Request requests[], MPI_Status statuses[])
{
    struct call *call = CALL();
    struct completion_batch batch =
        arg_batch(call, (struct request_array){count, requests, requests}, statuses);
    if (call_ok(call)) {
        batch_conclude_all(call, &batch);
        msg_progress_if_due(process_msg);
    }
    return batch_finish(call, &batch);
}

static int test_all(struct call *call, struct request_array array, int *flag, MPI_Status *statuses)
{
    struct completion_batch batch = arg_batch(call, array, statuses);
    arg_pointer(call, flag, "flag");
    if (call_ok(call)) {
        *flag = requests_test_all(array.handles, array.count);
        if (*flag)
            batch_conclude_all(call, &batch);
    }
    return batch_finish(call, &batch);
}

int MPI_Testall(int count, MPI_Request requests[], int *flag, MPI_Status statuses[])
{
    return test_all(CALL(), (struct request_array){count, requests, requests}, flag, statuses);
}

int MPI_Request_get_status_all(int count, const MPI_Request requests[], int *flag,
                               MPI_Status statuses[])
{
    return test_all(CALL(), (struct request_array){count, requests, NULL}, flag, statuses);
}

static int complete_some(struct call *call, struct request_array array, any_finder *find,
                         int *outcount, int *indices, MPI_Status *statuses)
{
    struct completion_batch batch = arg_batch(call, array, statuses);
    arg_pointer(call, outcount, "outcount");
    if (array.count > 0)
        arg_pointer(call, indices, "array_of_indices");
    if (!call_ok(call))
        return call_finish(call);

    /* These calls promise fairness, so a request that is always ready must not stop progress. */
    msg_note_choice(process_msg);
    msg_progress(process_msg);
    int found = find(array.handles, array.count);
    for (int i = 0; found >= 0 && i < array.count; i++) {
        if (request_readiness(array.handles[i]) != REQUEST_READY)
            continue;
        struct request *request = arg_request_or_null(call, array.handles[i]);
        if (!request)
            break;
        indices[batch.done_count] = i;
        batch_conclude(call, &batch, i, request);
    }
    *outcount = found == FOUND_NONE_ACTIVE ? MPI_UNDEFINED : batch.done_count;
    return batch_finish(call, &batch);
}

int MPI_Waitsome(int count, MPI_Request requests[], int *outcount, int indices[],
                 MPI_Status statuses[])
{
    struct request_array array = {count, requests, requests};
    return complete_some(CALL(), array, requests_wait_any, outcount, indices, statuses);
}

int MPI_Testsome(int count, MPI_Request requests[], int *outcount, int indices[],
                 MPI_Status statuses[])
{
    struct request_array array = {count, requests, requests};
    return complete_some(CALL(), array, requests_test_any, outcount, indices, statuses);
}

int MPI_Request_get_status_some(int count, const MPI_Request requests[], int *outcount,
                                int indices[], MPI_Status statuses[])
{
    struct request_array array = {count, requests, NULL};
    return complete_some(CALL(), array, requests_test_any, outcount, indices, statuses);
}
