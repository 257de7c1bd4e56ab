/* Ports: where the root of one group waits for the root of another. A port's name is the address of
 * its listener, key included, so only those who have been given the name can connect. */
#ifndef DYNAMIC_PORT_H
#define DYNAMIC_PORT_H

#include "msg/msg.h"

struct port {
    struct list link;
    struct listener listener;
    char name[ADDRESS_TEXT_BYTES];
    int references; /* its owner's, and those of calls that wait at it */
    bool is_closed;
};

/* Unless it `needs_network`, only this host can reach it. */
enum error port_open(bool needs_network, struct port **port);

/* One that this process has opened. Blanks after a name do not matter, here or below. */
enum error port_find(const char *name, struct port **port);

/* Clients that are waiting fail, and so do calls that are waiting for one. */
void port_close(struct port *port);
void ports_stop(void);

/* The two ends of a meeting. Each gives the other `terms`, of `bytes`, and gets the other's in
 * their place, and a socket to it. Until then, either may give up without harm to the other. */
struct meeting {
    struct outside_wait wait;

    /* The server gives up when this socket hangs up, or the first to call at this port. Either may
     * be NULL. */
    const struct watched_socket *lifeline;
    struct port *lifeline_port;

    void *terms;
    size_t bytes;
    struct watched_socket *socket;
    bool is_local;
};

enum error port_accept(struct port *port, struct meeting *meeting);
enum error port_connect(const char *name, struct meeting *meeting);

#endif
