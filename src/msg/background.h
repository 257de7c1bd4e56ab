/* Progress for a rank that computes, in a job that spans hosts, where no peer can fetch its data.
 *
 * A thread starts when the program first leaves work behind that a peer may wait for: a long or
 * held-back send, a long receive, a nonblocking collective or a window. It makes passes under the
 * library's lock while the program is outside MPI, looks less often while they move nothing, and
 * sleeps when no work is left. It answers no query and calls no function of the program's, so to
 * relief and to deadlock detection the rank is still outside MPI. */
#ifndef MSG_BACKGROUND_H
#define MSG_BACKGROUND_H

#include "msg/core/platform.h"

struct msg;

/* From now on, every call into `msg` holds the lock. */
void background_allow(struct msg *msg, struct link *network);

/* The platform's rouse_background(). */
void background_rouse(struct platform *platform);

void background_stop(void);

#endif
