/* Where requests come from and go. A request never moves, so its index finds it for good. */
#ifndef MSG_ENGINE_REQUEST_POOL_H
#define MSG_ENGINE_REQUEST_POOL_H

#include "msg/engine/context.h"
#include "msg/engine/engine.h"

enum { REQUEST_CHUNK_SHIFT = 8, REQUEST_CHUNK_COUNT = 1 << REQUEST_CHUNK_SHIFT };

void request_pool_init(struct msg *msg);
void request_pool_destroy(struct msg *msg);
COLD void request_pool_grow(struct msg *msg);

/* Any request ever made, whatever its state; NULL past the end. */
static inline struct request *request_pool_at(const struct msg *msg, uint32_t index)
{
    if (UNLIKELY(index >= msg->requests.count))
        return NULL;
    return &msg->requests.chunks[index >> REQUEST_CHUNK_SHIFT][index % REQUEST_CHUNK_COUNT];
}

static ALWAYS_INLINE struct request *request_take(struct msg *msg, const struct request_kind *kind,
                                                  struct context *context)
{
    if (UNLIKELY(!msg->requests.vacant))
        request_pool_grow(msg);
    struct request *request = msg->requests.vacant;
    msg->requests.vacant = request->state;
    request->kind = kind;
    request->context = context ? context_hold(context) : NULL;
    request->complete = request->inactive = request->freed = false;
    request->live = true;
    request->outcome = OUTCOME_EMPTY;
    request->site = call_origin.site;
    request->on_complete = NULL;
    request->state = NULL;
    return request;
}

/* Returns the request to the pool, with no word to its kind. */
static ALWAYS_INLINE void request_give_back(struct request *request)
{
    struct request_pool *pool = &request->msg->requests;
    struct context *context = request->context;
    request->live = false;
    request->state = pool->vacant;
    pool->vacant = request;
    if (context && UNLIKELY(--context->references == 0))
        context_destroy(context);
}

/* Keeps the data's layout for as long as the request moves it. Field by field: the caller has just
 * stored them, and a wider load would wait until those stores are done. */
static ALWAYS_INLINE void request_hold_data(struct request *request, const struct buffer *data)
{
    request->data.base = data->base;
    request->data.bytes = data->bytes;
    request->data.type = data->type;
    if (UNLIKELY(data->type))
        datatype_hold(data->type);
}

static ALWAYS_INLINE void request_release_data(struct request *request)
{
    if (UNLIKELY(request->data.type))
        datatype_release(request->data.type);
}

#endif
