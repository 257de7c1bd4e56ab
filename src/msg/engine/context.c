#include "msg/engine/context.h"

#include "msg/engine/engine.h"
#include "msg/match/unexpected.h"

#include <stdio.h>

/* A fresh id is the taker's process number over a count of its own. */
enum { FRESH_COUNT_BITS = 40 };

/* That is unique only within a job. One that may go to another has the job's random id mixed in, so
 * that two are the same with a chance of 2^-59, and is greater than any that has not. */
static uint64_t job_salt(const struct platform *platform)
{
    return platform->processes ? (platform->processes->own_id >> 5 << 3) | UINT64_C(1) << 62 : 0;
}

uint64_t context_fresh_ids(struct msg *msg)
{
    uint64_t count = CONTEXT_FIRST_FRESH_ID + CONTEXT_ID_BLOCK * msg->contexts.fresh_id_count++;
    if (count >> FRESH_COUNT_BITS)
        fatal("this rank has made 2^37 communicators, windows and files, which is the limit");
    return ((uint64_t)msg->platform->process << FRESH_COUNT_BITS | count) ^ job_salt(msg->platform);
}

NOINLINE struct context *context_of(struct msg *msg, uint64_t id)
{
    struct context *context = map_get(&msg->contexts.by_id, id);
    if (context)
        return context;
    context = memory_zeroed(1, sizeof *context);
    context->msg = msg;
    context->id = id;
    match_queues_init(&context->queues, &msg->matcher);
    list_append(&msg->contexts.all, &context->link);
    map_set(&msg->contexts.by_id, id, context);
    return context;
}

struct context *context_open(struct msg *msg, uint64_t id, enum context_use use,
                             struct rank_map *peers, int own_rank)
{
    struct context *context = context_of(msg, id);
    assert(!context->peers);
    context->peers = rank_map_hold(peers);
    if (UNLIKELY(msg->platform->hold_group))
        msg->platform->hold_group(peers, 1);
    context->own_rank = own_rank;
    context->use = use;
    context->queues.wildcards_stand = use == CONTEXT_INTERNAL;
    context->synchronous = msg->settings->strict && use != CONTEXT_INTERNAL;
    return context_hold(context);
}

void context_keep_while_finalizing(struct context *context)
{
    context->is_kept = true;
}

void context_close(struct context *context)
{
    context->scope = NULL;
    if (--context->references == 0)
        context_destroy(context);
}

NOINLINE void context_destroy(struct context *context)
{
    struct msg *msg = context->msg;
    unexpected_discard(&context->queues, 0, msg->contexts.discard, context);
    LIST_FOR_EACH (at, &msg->contacted) {
        struct peer *peer = CONTAINER_OF(at, struct peer, contacted);
        if (peer->recent_context == context)
            peer->recent_context = NULL;
    }
    if (msg->activity.recent_members == context->peers)
        msg->activity.recent_members = NULL;
    if (context->peers && UNLIKELY(msg->platform->hold_group))
        msg->platform->hold_group(context->peers, -1);
    if (context->peers)
        rank_map_release(context->peers);
    match_queues_destroy(&context->queues);
    map_remove(&msg->contexts.by_id, context->id);
    list_remove(&context->link);
    free(context);
}

void context_set_name(struct context *context, const char *name)
{
    snprintf(context->name, sizeof context->name, "%s", name);
}

void context_set_scope(struct context *context, struct error_scope *scope)
{
    context->scope = scope;
}

struct error_scope *context_scope(const struct context *context)
{
    return context->scope;
}

uint64_t context_id(const struct context *context)
{
    return context->id;
}

bool context_has_requests(const struct context *context)
{
    return context->references > 1;
}
