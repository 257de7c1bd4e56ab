/* Messages that nobody will receive, because their context has ended or the rank has finalized. */
#ifndef MSG_PROTOCOL_UNRECEIVED_H
#define MSG_PROTOCOL_UNRECEIVED_H

#include "msg/engine/engine.h"

/* Destroys the message, notes it for the warning at the end, and releases its sender, unless the
 * send is synchronous. `context` may be NULL. */
void unreceived_discard(struct message *message, const struct context *context);

/* The same, for unexpected_discard(). One that is being cancelled is left for its sender's
 * decision. */
void unreceived_discard_queued(struct message *message, void *context);

/* Discards every standard send from now on, but see context_keep_while_finalizing(). */
void unreceived_discard_all(struct msg *msg);

#endif
