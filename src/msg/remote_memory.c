#include "msg/remote_memory.h"

#include "msg/engine/request.h"
#include "msg/engine/request_pool.h"

/* Each pass of progress asks after every one. */
enum { REMOTE_ACCESS_LIMIT = 128 };

static struct route *rma_route(struct msg *msg, int process)
{
    struct route *route = peer_of(msg, process)->channel.route;
    return route->has_rma ? route : NULL;
}

struct open_memory msg_open_memory(struct msg *msg, int process, void *memory, size_t bytes,
                                   struct remote_key *key)
{
    const struct route *route = rma_route(msg, process);
    struct region region = {0};
    void *opening =
        route ? route->link->ops->open_memory(route->link, memory, bytes, &region) : NULL;
    *key = (struct remote_key){region.address, region.key, opening != NULL};
    return (struct open_memory){opening ? route->link : NULL, opening};
}

void msg_close_memory(struct open_memory memory)
{
    if (memory.link)
        memory.link->ops->close_memory(memory.link, memory.opening);
}

static void access_describe(const struct request *access, struct wait_for *wait_for)
{
    wait_for_reply(wait_for, access->process);
}

static const struct request_kind access_kind = {.describe = access_describe};

struct request *msg_start_remote_access(const struct envelope *peer, const struct remote_key *key,
                                        size_t offset, const struct buffer *data, bool writes)
{
    struct msg *msg = peer->context->msg;
    struct route *route = key->is_open ? rma_route(msg, envelope_process(peer)) : NULL;
    if (!route || msg->remote_accesses.count == REMOTE_ACCESS_LIMIT)
        return NULL;
    const struct link_ops *ops = route->link->ops;
    struct region region = {key->address + offset, key->key};
    void *token;
    if ((writes ? ops->put(route, data->base, data->bytes, &region, &token)
                : ops->fetch(route, data->base, data->bytes, &region, &token)) == TRANSFER_REFUSED)
        return NULL;
    struct request *access = request_take(msg, &access_kind, peer->context);
    access->process = route->process;
    access->send.token = token;
    access->outcome.bytes = data->bytes;
    list_append(&msg->remote_accesses.requests, &access->queue);
    msg->remote_accesses.count++;
    return access;
}

bool remote_accesses_poll(struct msg *msg)
{
    int count = msg->remote_accesses.count;
    LIST_FOR_EACH_SAFE (at, &msg->remote_accesses.requests) {
        struct request *access = CONTAINER_OF(at, struct request, queue);
        struct route *route = msg->peers[access->process]->channel.route;
        if (!route->link->ops->put_is_done(route, access->send.token))
            continue;
        list_remove(at);
        msg->remote_accesses.count--;
        msg->activity.message_count++;
        request_complete(access);
    }
    return msg->remote_accesses.count != count;
}
