/* Packets between two processes of different jobs, which have a socket to themselves.
 *
 * A packet is a *record*: the head of a `struct packet`, and then its payload. Between hosts,
 * records go through the socket. Within a host they go through a pair of rings in shared memory,
 * and the socket only carries a byte to a reader that has stopped polling, or a writer that waits
 * for room. When the ring or the socket is full, claiming fails. */
#ifndef LINK_SOCKET_CONNECTION_H
#define LINK_SOCKET_CONNECTION_H

#include "base/error.h"
#include "link/link.h"
#include "link/socket/poller.h"

enum { CONNECTION_PAYLOAD_BYTES = 24 * KIB, CONNECTION_PIECE_BYTES = 16 * KIB };

struct connection {
    struct watched_socket *socket; /* NULL until it is attached, and nothing moves until then */
    _Atomic bool has_hung_up;
    bool has_ended; /* and every packet has been read */
    size_t claimed_bytes, peeked_bytes;

    /* Within a host. Positions count bytes, and do not wrap. */
    struct pair_ring *rings, *out, *in;
    uint64_t written, write_limit, consumed, read_limit;

    /* Between hosts. The poller's lock guards `output`, since its thread sends what is left. */
    struct socket_buffer {
        char *bytes;
        size_t start, end;
    } input, output;
};

/* The memory for a connection within a host. The side that dials makes it, and sends it along. */
enum error connection_make_memory(int *memory);

/* Takes over the socket. `memory` is -1 between hosts, and otherwise is left open. */
enum error connection_attach(struct connection *connection, struct watched_socket *socket,
                             int memory, bool has_dialled);

/* Leaves it as it was at first, all zeros. */
void connection_close(struct connection *connection);

/* As in struct link_ops. */
struct packet_view connection_claim(struct connection *connection, size_t bytes);
void connection_commit(struct connection *connection);
struct packet_view connection_peek(struct connection *connection);
void connection_release(struct connection *connection);

/* After a true answer, the next packet makes an event on the socket. False if one may be there. */
bool connection_stop_polling(struct connection *connection);

/* Has the peer make an event when there is room to write. */
void connection_ask_for_room(struct connection *connection);

/* Makes an event at a peer on this host, unless it is polling. */
void connection_wake_peer(struct connection *connection);

/* For the poller's thread. */
void connection_on_event(struct connection *connection, uint32_t events);

/* Tells the peer the status with which this job is being aborted. Safe in a signal handler. */
void connection_tell_abort(const struct connection *connection, int status);

#endif
