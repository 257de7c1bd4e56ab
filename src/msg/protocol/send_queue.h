/* The sending side: a send's way through the backlog, the link and the receiver's answers. */
#ifndef MSG_PROTOCOL_SEND_QUEUE_H
#define MSG_PROTOCOL_SEND_QUEUE_H

#include "msg/engine/engine.h"
#include "msg/protocol/send_stage.h"
#include "os/line_copy.h"

static ALWAYS_INLINE void packet_address(struct packet *packet, enum packet_kind kind,
                                         unsigned flags, uint32_t id, const struct context *context,
                                         int tag)
{
    packet->kind = (uint8_t)kind;
    packet->flags = (uint8_t)flags;
    packet->id = id;
    packet->header = (struct header){context->id, context->own_rank, tag};
}

static ALWAYS_INLINE void packet_fill(const struct route *route, struct packet_view view,
                                      const struct buffer *data, size_t offset, size_t bytes)
{
    if (bytes > PACKET_INLINE_BYTES && route->overwrites && !data->type)
        line_copy_over(route->overwrites, view.payload, data->base + offset, bytes);
    else
        buffer_read(data, offset, view.payload, bytes);
}

/* A binding may have wrapped its kind in a copy. */
static inline bool request_is_send(const struct request *request)
{
    return request->live && request->kind->describe == request->msg->sends.kind->describe;
}

/* Puts a send with these packet flags in the backlog, and writes what it can. */
struct request *send_enqueue(struct peer *peer, const struct envelope *to,
                             const struct buffer *data, unsigned flags);

/* Takes a SEND_QUEUED send out of the backlog's count. The caller ends it. */
void send_withdraw(struct peer *peer);

/* Writes what the peer's link and credit allow. Returns false if only the link holds it up. */
bool send_pump(struct peer *peer);

/* Ends a send that is in none of its peer's lists. */
void send_end(struct request *send);

/* Completes a send for the program, while it goes on from `copy`, which is freed at its end. */
void send_outlive(struct request *send, struct buffer copy);

/* Books the time for which the peer has held sends back, if it is doing so. */
void send_book_stall(struct peer *peer, int64_t now_ns);

/* Ends the sends that were waiting for the remote link's flush(). */
void send_end_unflushed(struct msg *msg);

/* The send that a packet from `peer` names, or NULL if there is none. */
struct request *send_named(struct peer *peer, uint32_t id);

bool send_on_cts(struct peer *peer, struct packet_view view);
bool send_on_fin(struct peer *peer, struct packet_view view);
bool send_on_credit(struct peer *peer, struct packet_view view);
bool send_on_recall(struct peer *peer, struct packet_view view);

static ALWAYS_INLINE void send_count(struct peer *peer, size_t bytes)
{
    peer->msg->activity.message_count++;
    peer->sends.messages++;
    peer->sends.message_bytes += bytes;
}

#endif
