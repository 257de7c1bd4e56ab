/* What a rank says when it crashes, aborts or is terminated. Of the ranks of a host that fail at
 * one place only the first speaks, and none speaks of being ended because another has failed.
 *
 * A signal gets a handler only if the program has left it alone, and the rank still dies of it. */
#ifndef WATCH_FAILURE_H
#define WATCH_FAILURE_H

#include "stall/wait_for.h"
#include "watch/segment.h"

void failure_watch_start(const struct monitor_segment *segment);
void failure_watch_stop(void);

/* After the start. The handlers of crashes stay after the stop. */
void failure_handle_signals(void);

/* Prints the reason with the calling thread's stack, from that MPI call. It works at
 * any time, also in a signal handler and with a ruined heap. */
void failure_tell(const char *reason, struct origin call);

#endif
