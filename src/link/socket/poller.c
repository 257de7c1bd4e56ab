#include "link/socket/poller.h"

#include "base/error.h"
#include "base/map.h"
#include "base/memory.h"
#include "os/library_thread.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { EVENTS_AT_ONCE = 64, READ_EVENTS = EPOLLIN | EPOLLPRI | EPOLLRDHUP };

/* The lost job's launcher knows why it ended, and gets the first word. If the job was aborted, the
 * rank that did so may also be slower to tell its status than the others are to die. */
enum { GRACE_MS = 500, GRACE_AFTER_STATUS_MS = 100 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static struct {
    bool is_running;
    pthread_t thread;
    int events, stop;
    void (*wake)(void);
    void (*lose)(const char *peer, int abort_status);
    struct map sockets; /* by descriptor, since an event may outlive its socket */

    /* The thread's own. */
    struct process_text lost;
    int abort_status;
} poller;

void poller_lock(void)
{
    pthread_mutex_lock(&mutex);
}

void poller_unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

bool poller_try_lock(void)
{
    return pthread_mutex_trylock(&mutex) == 0;
}

bool socket_has_hung_up(const struct watched_socket *socket)
{
    return poll(&(struct pollfd){socket->descriptor, POLLRDHUP, 0}, 1, 0) > 0;
}

static void attend(struct watched_socket *socket, uint32_t events)
{
    if (socket->on_event)
        socket->on_event(socket, events);
    if (!socket->is_vital)
        return;
    if (socket->abort_status)
        poller.abort_status = socket->abort_status;
    if (!poller.lost.chars[0] && (events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) &&
        socket_has_hung_up(socket))
        poller.lost = socket->peer;
}

/* False once the thread is to stop. */
static bool serve(int timeout_ms)
{
    struct epoll_event events[EVENTS_AT_ONCE];
    int count = epoll_wait(poller.events, events, EVENTS_AT_ONCE, timeout_ms);
    bool goes_on = true;
    poller_lock();
    for (int at = 0; at < count; at++) {
        struct watched_socket *socket = map_get(&poller.sockets, (uint64_t)events[at].data.fd);
        if (socket)
            attend(socket, events[at].events);
        goes_on &= events[at].data.fd != poller.stop;
    }
    poller_unlock();
    /* Pairs with doorbell_arm(): a wait either sees the news, or is seen to be asleep. */
    atomic_thread_fence(memory_order_seq_cst);
    poller.wake();
    return goes_on;
}

static void *poller_run(void *unused)
{
    while (!poller.lost.chars[0])
        if (!serve(-1))
            return unused;
    for (int waited_ms = 0; waited_ms < GRACE_MS; waited_ms += GRACE_AFTER_STATUS_MS) {
        poll(NULL, 0, GRACE_AFTER_STATUS_MS);
        serve(0);
        if (poller.abort_status)
            break;
    }
    poller.lose(poller.lost.chars, poller.abort_status);
    return unused;
}

static void subscribe(int operation, int descriptor, uint32_t events)
{
    struct epoll_event event = {events | EPOLLET, {.fd = descriptor}};
    if (epoll_ctl(poller.events, operation, descriptor, &event) != 0)
        fatal("cannot watch a socket to another job: %m");
}

void poller_start(void (*wake)(void), void (*lose)(const char *peer, int abort_status))
{
    if (poller.is_running)
        return;
    poller.wake = wake;
    poller.lose = lose;
    poller.events = epoll_create1(EPOLL_CLOEXEC);
    poller.stop = eventfd(0, EFD_CLOEXEC);
    if (poller.events < 0 || poller.stop < 0)
        fatal("cannot watch the sockets to other jobs: %m; check `ulimit -n`");
    subscribe(EPOLL_CTL_ADD, poller.stop, EPOLLIN);

    int status = library_thread_start(&poller.thread, "weir-poller", poller_run, NULL);
    if (status != 0)
        fatal("cannot start the thread that watches other jobs: %s", strerror(status));
    poller.is_running = true;
}

void poller_stop(void)
{
    if (!poller.is_running)
        return;
    eventfd_write(poller.stop, 1);
    library_thread_join(poller.thread);
    close(poller.events);
    close(poller.stop);
    map_destroy(&poller.sockets);
    memset(&poller, 0, sizeof poller);
}

struct watched_socket *socket_watch(int descriptor)
{
    struct watched_socket *socket = memory_zeroed(1, sizeof *socket);
    socket->descriptor = descriptor;
    poller_lock();
    map_set(&poller.sockets, (uint64_t)descriptor, socket);
    poller_unlock();
    subscribe(EPOLL_CTL_ADD, descriptor, READ_EVENTS | EPOLLOUT);
    return socket;
}

void socket_close(struct watched_socket *socket)
{
    /* A forked process may keep the socket open, and closing would then not end its events. */
    epoll_ctl(poller.events, EPOLL_CTL_DEL, socket->descriptor, NULL);
    poller_lock();
    map_remove(&poller.sockets, (uint64_t)socket->descriptor);
    poller_unlock();
    close(socket->descriptor);
    free(socket);
}

void socket_hand_over(struct watched_socket *socket, bool writes_much,
                      void (*on_event)(struct watched_socket *socket, uint32_t events), void *owner)
{
    poller_lock();
    socket->on_event = on_event;
    socket->owner = owner;
    poller_unlock();
    subscribe(EPOLL_CTL_MOD, socket->descriptor, READ_EVENTS | (writes_much ? EPOLLOUT : 0));
}

void socket_set_vital(struct watched_socket *socket, const char *peer)
{
    poller_lock();
    bool was_vital = socket->is_vital;
    socket->is_vital = peer != NULL;
    snprintf(socket->peer.chars, sizeof socket->peer.chars, "%s", peer ? peer : "");
    poller_unlock();
    /* The hang-up may have been reported already, and this has it reported again. */
    if (peer && !was_vital && socket_has_hung_up(socket))
        subscribe(EPOLL_CTL_MOD, socket->descriptor, READ_EVENTS);
}
