/* Making an intercommunicator of two groups that have none in common: their roots meet at a port,
 * trade their members' contacts, and then every member connects to the other group's.
 *
 * If a root fails to meet the other, its whole group gets its error. After the meeting, the loss of
 * either job ends the other. A result has its parent's error handler and session. */
#ifndef DYNAMIC_CONNECT_H
#define DYNAMIC_CONNECT_H

#include "comm/comm.h"
#include "dynamic/port.h"

struct group_join {
    struct comm *local;
    int root;
    enum kinship kinship; /* of the other group */

    /* Only the root needs these. If `error` is set, as by its own arguments, it does not meet. */
    enum error error;
    enum error (*meet)(void *state, struct meeting *meeting);
    void *state;
};

/* Collective over both groups. */
enum error comm_join_groups(const struct group_join *join, struct comm **inter);

/* The port's name and the hints count only at the root. The hint "timeout" bounds the wait. */
struct port_use {
    struct comm *local;
    int root;
    enum error error;
    const char *name;
    const struct info *hints;
};

enum error comm_accept(const struct port_use *use, struct comm **inter);
enum error comm_connect(const struct port_use *use, struct comm **inter);

/* With the process at the other end of a stream socket, which is left open and with nothing unread.
 */
enum error comm_join_over_socket(int descriptor, struct comm **inter);

#endif
