/* Relief: buffering past a sender's share, for programs that cannot finish without it.
 *
 * A grant of relief is a number of bytes that the sender may still get rid of: into memory while
 * the budget has room, and then into the spill. Grants double while the need lasts. They come from
 * survey.c, when nothing else can run, or from the backstop here, after seconds of waiting. */
#ifndef MSG_RELIEF_H
#define MSG_RELIEF_H

#include "msg/engine.h"

void relief_grant(struct peer *peer, bool proven);

/* Spends what is left of the grant. `wanted_bytes` would fill the peer's window. */
void relief_continue(struct peer *peer, int64_t wanted_bytes);

/* Runs every few milliseconds, with the time that this rank has spent in MPI since. */
void relief_backstop(struct msg *msg, int64_t elapsed_ns);

/* Has the sender warn its user, once, that `bytes` more are going to disk. */
void relief_tell_sender(struct peer *peer, size_t bytes);
bool relief_on_notice(struct peer *peer, struct parcel parcel);

/* Tries relief again if the spill has refused some. Returns whether senders stay stuck for that. */
bool relief_is_exhausted(struct msg *msg);

/* Why the spill refused, and the remedy. */
void relief_explain_failure(const struct msg *msg, char *text, size_t text_bytes);

#endif
