#include "msg/core/channel.h"

#include "base/memory.h"

struct queued_control {
    struct list link;
    struct control_packet control;
    uint32_t count; /* of packets, whose ids rise by one */
    char payload[];
};

static bool try_to_write(struct channel *channel, const struct control_packet *control)
{
    struct packet_view view = route_claim(channel->route, control->bytes);
    if (!view.packet)
        return false;
    view.packet->kind = (uint8_t)control->kind;
    view.packet->flags = control->flags;
    view.packet->id = control->id;
    view.packet->header = control->header;
    memory_copy(view.payload, control->payload, control->bytes);
    route_commit(channel->route);
    return true;
}

/* A sender that has freed its synchronous sends may be owed a FIN for each of millions. */
static bool extend_last(struct channel *channel, const struct control_packet *control)
{
    struct queued_control *last =
        CONTAINER_OF(channel->controls.previous, struct queued_control, link);
    if (control->kind != PACKET_FIN || list_is_empty(&channel->controls) ||
        last->control.kind != PACKET_FIN || last->control.flags != control->flags ||
        last->control.id + last->count != control->id)
        return false;
    last->count++;
    return true;
}

NOINLINE void control_send(struct channel *channel, const struct control_packet *control)
{
    channel->packets_out += control->kind < PACKET_QUERY;
    bool yields = control->kind == PACKET_QUERY || control->kind == PACKET_ANSWER ||
                  control->kind == PACKET_RELAY;
    if (list_is_empty(yields ? &channel->busy : &channel->controls) &&
        try_to_write(channel, control))
        return;
    if (extend_last(channel, control))
        return;
    struct queued_control *queued = memory_allocate(sizeof *queued + control->bytes);
    queued->count = 1;
    queued->control = *control;
    queued->control.payload = queued->payload;
    memory_copy(queued->payload, control->payload, control->bytes);
    list_append(yields ? &channel->queries : &channel->controls, &queued->link);
    channel_schedule(channel);
}

bool control_has_queued(const struct channel *channel, enum packet_kind kind)
{
    LIST_FOR_EACH (at, &channel->controls)
        if (CONTAINER_OF(at, struct queued_control, link)->control.kind == kind)
            return true;
    return false;
}

static bool flush(struct channel *channel, struct list *queue)
{
    LIST_FOR_EACH_SAFE (at, queue) {
        struct queued_control *queued = CONTAINER_OF(at, struct queued_control, link);
        for (; queued->count > 0; queued->count--, queued->control.id++)
            if (!try_to_write(channel, &queued->control))
                return false;
        list_remove(at);
        free(queued);
    }
    return true;
}

bool control_flush(struct channel *channel)
{
    return flush(channel, &channel->controls);
}

bool control_flush_queries(struct channel *channel)
{
    return flush(channel, &channel->queries);
}

void channel_init(struct channel *channel, struct route *route, int process,
                  struct list *busy_channels)
{
    *channel = (struct channel){.route = route, .process = process, .busy_channels = busy_channels};
    list_init(&channel->controls);
    list_init(&channel->queries);
    list_init(&channel->busy);
}

void channel_destroy(struct channel *channel)
{
    struct list *queues[] = {&channel->controls, &channel->queries};
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        LIST_FOR_EACH_SAFE (at, queues[i])
            free(CONTAINER_OF(at, struct queued_control, link));
}
