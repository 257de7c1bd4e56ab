/* The link to the processes of other jobs, with a connection for each. A process has one.
 *
 * It stands in front of the job's own network link, if there is one, and passes that one's packets
 * on. So the engine polls two links whatever it has joined, and pays nothing until it has. Only the
 * connections that have lately had packets are polled. The poller must be running. */
#ifndef LINK_SOCKET_SOCKET_LINK_H
#define LINK_SOCKET_SOCKET_LINK_H

#include "base/error.h"
#include "link/link.h"
#include "link/socket/poller.h"

/* `on_end` is called from peek(), once the peer has closed and all its packets have been read. */
struct link *socket_link_open(struct link *network, void (*on_end)(int process));

/* A route holds its packets back until it has been attached; see connection_attach(). */
void socket_link_add(int process);
enum error socket_link_attach(int process, struct watched_socket *socket, int memory,
                              bool has_dialled);

/* See socket_set_vital(). It does nothing to a route that is not attached. */
void socket_link_set_vital(int process, bool is_vital);

/* Closes the connection and frees the route. */
void socket_link_remove(int process);

/* Closes the connection, and leaves the route as it was before it was attached. */
void socket_link_detach(int process);

/* Stops polling the connections that have had no packet since the last call. */
void socket_link_leave_quiet(void);

/* After the doorbell has been armed: has every peer ring it, for a packet or for room. */
void socket_link_prepare_sleep(void);

/* Wakes a peer on this host. */
void socket_link_wake(int process);

/* See connection_tell_abort(). The process must then end. */
void socket_link_tell_abort(int status);

#endif
