/* How a process of one job reaches a process of another: the callee listens, and the caller dials
 * its address and greets it with the key that is part of that address.
 *
 * Within a host they use an abstract Unix socket, which leaves nothing behind. A TCP port is opened
 * only if callers may be elsewhere. Anybody can find either, but a caller without the key is
 * dropped unheard. No call blocks; the poller must be running. */
#ifndef LINK_SOCKET_LISTENER_H
#define LINK_SOCKET_LISTENER_H

#include "base/error.h"
#include "base/list.h"
#include "link/socket/poller.h"

/* Plain data. */
struct listener_address {
    struct listener_secret {
        uint64_t name; /* of the Unix socket, which every user can see */
        uint64_t key[2];
        uint64_t proof; /* by which a caller can tell the listener from an impostor */
    } secret;
    char ip[46]; /* as text; empty without a TCP port */
    uint16_t port;
};

struct greeting {
    uint64_t key[2];
    struct process_name from;
};

struct caller {
    struct list link;
    struct watched_socket *socket;
    bool is_local;
    int memory; /* a descriptor that came with the greeting, or -1 */
    struct greeting greeting;
    size_t greeted_bytes;
    int64_t since_ns;
};

/* While too many callers are silent, further ones wait in the kernel. Silent ones time out. */
struct listener {
    struct listener_address address;
    struct watched_socket *local, *network;
    struct list silent, greeted; /* callers, oldest first */
    int silent_count;
};

enum error listener_open(struct listener *listener);
enum error listener_open_network(struct listener *listener);
void listener_close(struct listener *listener);

/* Brings `greeted` up to date. */
void listener_collect(struct listener *listener);

/* Takes the caller out of its list and frees it. Its socket and memory become the taker's. */
struct caller caller_take(struct caller *caller);

/* Set the first three, and leave the rest zero. */
struct dial {
    const struct listener_address *to;
    struct process_name from;
    int memory; /* goes with the greeting if the callee is on this host; or -1 */

    bool is_over, is_local;
    struct watched_socket *socket; /* in the end, NULL if it has failed */
    int failure;                   /* an errno */
};

/* Returns whether it is over. A dial that is given up leaves its socket to be closed. */
bool dial_advance(struct dial *dial);

/* An address as text that any file or shell can carry, and back. */
enum { ADDRESS_TEXT_BYTES = 128 };
void address_format(const struct listener_address *address, char text[ADDRESS_TEXT_BYTES]);
bool address_parse(const char *text, struct listener_address *address);

#endif
