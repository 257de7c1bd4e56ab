/* The thread that watches the sockets between jobs. It runs only in a process that has had one.
 *
 * Whatever happens on a watched socket wakes the process's sleeping waits, so nobody has to sleep
 * on a socket. The hang-up of a *vital* one ends the job, even while the program computes. */
#ifndef LINK_SOCKET_POLLER_H
#define LINK_SOCKET_POLLER_H

#include "job/process_table.h"

/* The fields after the first belong to the poller's lock. */
struct watched_socket {
    int descriptor;

    /* Optional. It runs in the thread, with the lock, and gets epoll's events. */
    void (*on_event)(struct watched_socket *socket, uint32_t events);
    void *owner;

    bool is_vital;
    struct process_text peer; /* of a vital one */
    int abort_status;         /* of the peer's job, if it has told one; otherwise 0 */
};

/* Both callbacks run in the thread. `lose` must end the job. */
void poller_start(void (*wake)(void), void (*lose)(const char *peer, int abort_status));
void poller_stop(void);

void poller_lock(void);
void poller_unlock(void);

/* For a process that is ending, perhaps in a signal handler. */
bool poller_try_lock(void);

/* The rest must be called without the lock. */

/* Takes over the descriptor. Every call on it must be a nonblocking one. */
struct watched_socket *socket_watch(int descriptor);
void socket_close(struct watched_socket *socket);

/* Also reports what is already there. Room to write is an event only if `writes_much`. */
void socket_hand_over(struct watched_socket *socket, bool writes_much,
                      void (*on_event)(struct watched_socket *socket, uint32_t events),
                      void *owner);

/* `peer` is how a message names the other end; NULL makes the socket not vital. */
void socket_set_vital(struct watched_socket *socket, const char *peer);

/* Asks the kernel, and does not wait. */
bool socket_has_hung_up(const struct watched_socket *socket);

#endif
