/* Starting a receive. The usual one is copied straight out of the link, and needs no request. */
#ifndef MSG_RECEIVE_H
#define MSG_RECEIVE_H

#include "msg/core/request_state.h"
#include "msg/engine/context.h"

/* Fails with ERR_TRUNCATE, or with ERR_TYPE if a user's message ends within an element. */
enum error msg_receive(const struct envelope *from, const struct buffer *data,
                       struct outcome *outcome);
struct request *msg_start_receive(const struct envelope *from, const struct buffer *data);

/* For a message that msg_probe() has taken. */
struct message;
struct request *msg_start_receive_taken(struct context *context, struct message *taken,
                                        const struct buffer *data);

/* msg_start_receive() from one rank, of less than BACKGROUND_LEAST_BYTES, where that takes no more
 * than posting it. Otherwise NULL. */
struct request *msg_post_receive(const struct envelope *from, const struct buffer *data);

/* For a caller that is about to wait: NULL if the message came whole within a few microseconds, and
 * then there is no error. It makes no other progress. */
struct request *msg_receive_or_start(const struct envelope *from, const struct buffer *data,
                                     struct outcome *outcome);

/* A blocking receive from one rank with one tag, into plain memory that a packet could fill. If the
 * message is not the next on that rank's private ring within a few microseconds, this does
 * nothing and gives false. Otherwise it sets `data->bytes` to what came. */
bool msg_receive_short(const struct envelope *from, struct buffer *data);

#endif
