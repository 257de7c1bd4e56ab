/* What a rank does once a wait, or a loop of polls, has failed to end quickly: it absorbs, tells
 * tools, answers queries, checks for relief, and looks for a deadlock. */
#ifndef MSG_ATTEND_H
#define MSG_ATTEND_H

#include "msg/engine/request.h"

struct wait;
struct waiter;

/* Call when the wait has just been found not to be over. Returns how long the thread may sleep. */
int64_t attend_to_wait(struct msg *msg, const struct waiter *waiter, int64_t now_ns);

/* The same for a poll that failed. */
void attend_to_poll(struct msg *msg, const struct wait *wait);

/* Whether a peer waits for this rank to absorb, relieve or answer. */
bool attention_is_wanted(const struct msg *msg);

/* For a call that reads a window, as a program may do in a loop until a flag changes. Returns
 * whether such calls come so seldom that the very next one should come here too. */
bool attend_to_spin(struct msg *msg, const struct wait *spin);

/* A window has sent or received a message of its own. */
void attend_to_window_message(struct msg *msg);

/* The program is about to cancel it, which it may likewise do in a loop. */
void attend_to_cancel(struct request *request);

#endif
