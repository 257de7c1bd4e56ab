/* Waiting for what no process of a job can be asked about: a socket, or a job that is starting.
 * Progress goes on meanwhile, and the wait is never taken for a deadlock. */
#ifndef MSG_OUTSIDE_H
#define MSG_OUTSIDE_H

#include "link/socket/listener.h"

/* With the second, the wait is named once it has lasted as long as a suspected deadlock must. */
#define NO_DEADLINE INT64_MAX
#define NO_DEADLINE_BUT_A_NOTICE (INT64_MAX - 1)

struct outside_wait {
    const char *what; /* as `weir ps` shows it, such as "no client has connected" */
    int64_t deadline_ns;
};

/* `is_ready` is called often, and after every event on a watched socket. False if time ran out. */
bool outside_await(struct outside_wait wait, bool (*is_ready)(void *state), void *state);

/* Each gives 0 or an errno: ETIMEDOUT at the deadline, and ECONNRESET if the peer has closed. */
int outside_dial(struct outside_wait wait, struct dial *dial);
int outside_send(struct outside_wait wait, const struct watched_socket *socket, const void *from,
                 size_t bytes);
int outside_receive(struct outside_wait wait, const struct watched_socket *socket, void *to,
                    size_t bytes);

#endif
