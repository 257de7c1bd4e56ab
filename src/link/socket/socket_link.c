#include "link/socket/socket_link.h"

#include "base/list.h"
#include "base/map.h"
#include "base/memory.h"
#include "job/job.h"
#include "link/socket/connection.h"
#include "os/settings.h"

#include <poll.h>

enum { PACKETS_IN_A_TURN = 16, LOCK_TRIES = 50 };

struct socket_route {
    struct route route;
    struct connection connection;
    struct list attached, signalled; /* in the lists of those names, under the poller's lock */
    struct list polled, blocked;
    unsigned packets, packets_at_sweep;
};

static struct {
    struct link link;
    struct link *network; /* may be NULL */
    void (*on_end)(int process);
    struct map routes; /* by process */
    struct list attached, signalled, polled, blocked;
    _Atomic bool has_signalled;
    struct socket_route *current; /* whose packet was peeked; NULL for the network's */
    bool network_goes_first;
} self;

static struct socket_route *route_of(int process)
{
    return map_get(&self.routes, (uint64_t)process);
}

static struct route *socket_connect(struct link *link, int process)
{
    (void)link;
    if (process < job.size)
        return self.network->ops->connect(self.network, process);
    if (!route_of(process))
        fatal("cannot communicate with %s, which has been disconnected",
              process_table_text(&job.processes, process).chars);
    return &route_of(process)->route;
}

/* Writing. */

static struct packet_view socket_claim(struct route *route, size_t bytes)
{
    struct socket_route *to = CONTAINER_OF(route, struct socket_route, route);
    struct packet_view view = connection_claim(&to->connection, bytes);
    if (!view.packet && list_is_empty(&to->blocked))
        list_append(&self.blocked, &to->blocked);
    return view;
}

static void socket_commit(struct route *route)
{
    connection_commit(&CONTAINER_OF(route, struct socket_route, route)->connection);
}

static bool socket_flush(struct link *link)
{
    (void)link;
    return self.network && self.network->ops->flush(self.network);
}

/* Reading. */

static void on_event(struct watched_socket *socket, uint32_t events)
{
    struct socket_route *route = socket->owner;
    connection_on_event(&route->connection, events);
    if (list_is_empty(&route->signalled))
        list_append(&self.signalled, &route->signalled);
    atomic_store(&self.has_signalled, true);
}

static void poll_signalled(void)
{
    if (!atomic_load(&self.has_signalled))
        return;
    poller_lock();
    atomic_store(&self.has_signalled, false);
    LIST_FOR_EACH_SAFE (at, &self.signalled) {
        struct socket_route *route = CONTAINER_OF(at, struct socket_route, signalled);
        list_detach(at);
        if (list_is_empty(&route->polled))
            list_append(&self.polled, &route->polled);
    }
    poller_unlock();
}

static struct packet_view peek_connections(void)
{
    poll_signalled();
    LIST_FOR_EACH_SAFE (at, &self.polled) {
        struct socket_route *from = CONTAINER_OF(at, struct socket_route, polled);
        struct packet_view view = connection_peek(&from->connection);
        if (view.packet) {
            view.packet->from = from->route.process;
            self.current = from;
            return view;
        }
        if (from->connection.has_ended) {
            list_detach(at);
            self.on_end(from->route.process);
        }
    }
    return (struct packet_view){0};
}

static struct packet_view socket_peek(struct link *link)
{
    (void)link;
    self.current = NULL;
    struct packet_view view = {0};
    if (self.network && self.network_goes_first)
        view = self.network->ops->peek(self.network);
    if (!view.packet)
        view = peek_connections();
    if (!view.packet && self.network && !self.network_goes_first)
        view = self.network->ops->peek(self.network);
    return view;
}

static void socket_release(struct link *link)
{
    (void)link;
    struct socket_route *from = self.current;
    self.network_goes_first = from != NULL;
    if (!from) {
        self.network->ops->release(self.network);
        return;
    }
    connection_release(&from->connection);
    /* It keeps its turn for a while, and then goes behind the others. */
    list_remove(&from->polled);
    list_append(++from->packets % PACKETS_IN_A_TURN ? self.polled.next : &self.polled,
                &from->polled);
}

static void stop_polling(bool only_quiet)
{
    poll_signalled();
    LIST_FOR_EACH_SAFE (at, &self.polled) {
        struct socket_route *route = CONTAINER_OF(at, struct socket_route, polled);
        bool is_quiet = route->packets_at_sweep == route->packets;
        route->packets_at_sweep = route->packets;
        if ((is_quiet || !only_quiet) && connection_stop_polling(&route->connection))
            list_detach(at);
    }
}

void socket_link_leave_quiet(void)
{
    stop_polling(true);
}

void socket_link_prepare_sleep(void)
{
    stop_polling(false);
    LIST_FOR_EACH_SAFE (at, &self.blocked) {
        connection_ask_for_room(&CONTAINER_OF(at, struct socket_route, blocked)->connection);
        list_detach(at);
    }
}

void socket_link_wake(int process)
{
    if (route_of(process))
        connection_wake_peer(&route_of(process)->connection);
}

/* This very thread may hold the lock, if it is in a signal handler. The lock is kept, so that the
 * poller does not complain of the peers that end in turn. */
void socket_link_tell_abort(int status)
{
    for (int tries = 0; tries < LOCK_TRIES; tries++, poll(NULL, 0, 1)) {
        if (!poller_try_lock())
            continue;
        LIST_FOR_EACH (at, &self.attached)
            connection_tell_abort(&CONTAINER_OF(at, struct socket_route, attached)->connection,
                                  status);
        return;
    }
}

/* Routes. */

void socket_link_add(int process)
{
    struct socket_route *to = memory_zeroed(1, sizeof *to);
    to->route = (struct route){
        .link = &self.link,
        .process = process,
        .payload_limit_bytes = CONNECTION_PAYLOAD_BYTES,
        .piece_bytes = CONNECTION_PIECE_BYTES,
        .eager_limit_bytes = job_host_of(process) == job.host ? settings.shm_eager_limit_bytes
                                                              : settings.fabric_eager_limit_bytes,
        .put_minimum_bytes = SIZE_MAX,
        .get_minimum_bytes = SIZE_MAX,
    };
    struct list *links[] = {&to->attached, &to->signalled, &to->polled, &to->blocked};
    for (size_t i = 0; i < COUNT_OF(links); i++)
        list_init(links[i]);
    map_set(&self.routes, (uint64_t)process, to);
}

enum error socket_link_attach(int process, struct watched_socket *socket, int memory,
                              bool has_dialled)
{
    struct socket_route *route = route_of(process);
    enum error error = connection_attach(&route->connection, socket, memory, has_dialled);
    if (error)
        return error;
    poller_lock();
    list_append(&self.attached, &route->attached);
    poller_unlock();
    socket_hand_over(socket, memory < 0, on_event, route);
    list_append(&self.polled, &route->polled);
    return OK;
}

void socket_link_set_vital(int process, bool is_vital)
{
    struct watched_socket *socket = route_of(process)->connection.socket;
    if (socket)
        socket_set_vital(socket,
                         is_vital ? process_table_text(&job.processes, process).chars : NULL);
}

static void route_detach(struct socket_route *route)
{
    poller_lock();
    if (route->connection.socket)
        route->connection.socket->on_event = NULL;
    list_detach(&route->attached);
    list_detach(&route->signalled);
    poller_unlock();
    list_detach(&route->polled);
    list_detach(&route->blocked);
    connection_close(&route->connection);
}

void socket_link_detach(int process)
{
    route_detach(route_of(process));
}

void socket_link_remove(int process)
{
    socket_link_detach(process);
    free(route_of(process));
    map_remove(&self.routes, (uint64_t)process);
}

static void socket_link_close(struct link *link)
{
    (void)link;
    for (size_t at = 0; at < self.routes.capacity; at++) {
        struct socket_route *route = self.routes.entries[at].value;
        if (route)
            route_detach(route);
        free(route);
    }
    map_destroy(&self.routes);
    memset(&self, 0, sizeof self);
}

struct link *socket_link_open(struct link *network, void (*on_end)(int process))
{
    static const struct link_ops ops = {
        .connect = socket_connect,
        .claim = socket_claim,
        .commit = socket_commit,
        .peek = socket_peek,
        .release = socket_release,
        .flush = socket_flush,
        .close = socket_link_close,
    };
    struct list *lists[] = {&self.attached, &self.signalled, &self.polled, &self.blocked};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        list_init(lists[i]);
    self.network = network;
    self.on_end = on_end;
    self.link.ops = &ops;
    return &self.link;
}
