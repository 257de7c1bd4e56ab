#include "msg/engine/request.h"

#include "msg/engine/request_pool.h"

struct request *request_create(struct msg *msg, const struct request_kind *kind,
                               struct context *context, void *state)
{
    struct request *request = request_take(msg, kind, context);
    request->state = state;
    request->complete = request->inactive = kind->start != NULL;
    return request;
}

struct request *request_at(struct msg *msg, uint32_t index)
{
    struct request *request = request_pool_at(msg, index);
    return request && request->live && !request->freed ? request : NULL;
}

struct request *request_freed_at(struct msg *msg, uint32_t index)
{
    struct request *request = request_pool_at(msg, index);
    return request && request->live && request->freed ? request : NULL;
}

static ALWAYS_INLINE enum error release(struct request *request)
{
    enum error error = UNLIKELY(request->kind->destroy) ? request->kind->destroy(request) : OK;
    request_give_back(request);
    return error;
}

/* Releasing may close a context, which must not happen under the code that is matching in it. Where
 * it cannot, a freed send goes at once: a program that only starts and frees them runs no
 * callbacks.
 */
static NOINLINE void follow_up(struct request *request)
{
    if (request->kind->abandon && !request->on_complete && request->context &&
        request->context->references > 1) {
        release(request);
        return;
    }
    request->callback_due = true;
    list_append(&request->msg->requests.callbacks, &request->queue);
}

void request_complete(struct request *request)
{
    struct msg *msg = request->msg;
    request->complete = true;
    msg->requests.any_completed = true;
    msg->activity.epoch++;
    if (UNLIKELY(request->on_complete || request->freed))
        follow_up(request);
    msg_wake_sleepers(msg);
}

static void run_callback(struct request *request)
{
    list_remove(&request->queue);
    request->callback_due = false;
    bool freed = request->freed;
    if (request->on_complete)
        request->on_complete(request);
    if (freed)
        release(request);
}

void request_run_callbacks(struct msg *msg)
{
    while (!list_is_empty(&msg->requests.callbacks))
        run_callback(CONTAINER_OF(msg->requests.callbacks.next, struct request, queue));
}

enum error request_result(struct request *request)
{
    if (UNLIKELY(request->kind->result))
        return request->kind->result(request);
    if (UNLIKELY(request->outcome.error) && request->kind->explain)
        return request->kind->explain(request);
    return request->outcome.error;
}

enum error request_retire(struct request *request)
{
    if (LIKELY(!request->kind->start))
        return request_free(request);
    request->inactive = true;
    return OK;
}

const struct outcome *request_retire_plainly(struct msg *msg, uint32_t index)
{
    struct request *request = request_pool_at(msg, index);
    if (index == REQUEST_SENT_INDEX)
        return &request->outcome;
    if (!request || !request->complete || !request->live || request->freed ||
        UNLIKELY(!request->kind->is_plain || !request->context || request->outcome.error ||
                 request->callback_due || request->outlived || request->context->references == 1))
        return NULL;
    request_give_back(request);
    return &request->outcome;
}

enum error request_start(struct request *request)
{
    if (request->callback_due)
        run_callback(request);
    request->complete = request->inactive = false;
    request->outcome = OUTCOME_EMPTY;
    request->site = call_origin.site;
    enum error error = request->kind->start(request);
    if (error)
        request->complete = request->inactive = true;
    return error;
}

enum error request_cancel(struct request *request)
{
    if (request->complete)
        return OK;
    if (!request->kind->cancel)
        return error_set(ERR_REQUEST, "this kind of request cannot be cancelled; wait for it");
    return request->kind->cancel(request);
}

static NOINLINE enum error free_later(struct request *request)
{
    request->freed = true;
    if (request->kind->abandon && !request->complete)
        request->kind->abandon(request);
    return OK;
}

enum error request_free(struct request *request)
{
    if (request->index == REQUEST_SENT_INDEX)
        return OK;
    if (LIKELY(request->complete && !request->callback_due && !request->outlived))
        return release(request);
    return free_later(request);
}

void request_describe(const struct request *request, struct wait_for *wait_for)
{
    if (request->complete)
        return;
    if (!request->kind->is_point_to_point)
        wait_for_background_work(wait_for);
    request->kind->describe(request, wait_for);
}
