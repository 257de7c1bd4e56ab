/* The packets to and from one peer: their counts, and the short control packets that steer the
 * protocols. Sending one of those never fails: if the link is full it is queued.
 * Each answers a request that some program holds, or a notice of which a peer has only one
 * outstanding, and that bounds the queue. The exception is the FIN for a freed synchronous send; a
 * run of those takes one entry. */
#ifndef MSG_CORE_CHANNEL_H
#define MSG_CORE_CHANNEL_H

#include "base/list.h"
#include "link/route.h"
#include "msg/core/protocol.h"

struct channel {
    struct route *route;
    uint64_t packets_out, packets_in; /* queries, answers and notes aside */
    unsigned unanswered_count;        /* of messages sent at once since a packet last came */
    int process;
    struct list controls; /* that found the link full; they go ahead of all data */
    struct list queries;  /* and answers, which go behind it, or they could starve a slow sender */
    struct list busy;     /* in `busy_channels` */
    struct list *busy_channels;
};

void channel_init(struct channel *channel, struct route *route, int process,
                  struct list *busy_channels);
void channel_destroy(struct channel *channel);

static ALWAYS_INLINE void channel_commit(struct channel *channel)
{
    route_commit(channel->route);
    channel->packets_out++;
}

static ALWAYS_INLINE void channel_count_unanswered(struct channel *channel)
{
    route_note_run(channel->route, ++channel->unanswered_count);
}

static ALWAYS_INLINE void channel_count_arrival(struct channel *channel, unsigned kind)
{
    channel->packets_in += kind < PACKET_QUERY;
    channel->unanswered_count = 0;
}

/* Has progress write to the peer, until the link has taken everything. */
static inline void channel_schedule(struct channel *channel)
{
    if (list_is_empty(&channel->busy))
        list_append(channel->busy_channels, &channel->busy);
}

struct control_packet {
    enum packet_kind kind;
    uint8_t flags;
    uint32_t id;
    struct header header;
    const void *payload;
    size_t bytes;
};

void control_send(struct channel *channel, const struct control_packet *control);

/* Not for queries and answers. */
bool control_has_queued(const struct channel *channel, enum packet_kind kind);

/* Each returns whether its queue is empty now. */
bool control_flush(struct channel *channel);
bool control_flush_queries(struct channel *channel);

#endif
