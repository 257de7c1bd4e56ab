#include "msg/outside.h"

#include "job/job.h"
#include "msg/lifecycle.h"
#include "msg/wait.h"
#include "os/clock.h"
#include "os/settings.h"

#include <errno.h>
#include <sys/socket.h>

struct outside_state {
    struct outside_wait wait;
    bool (*is_ready)(void *state);
    void *state;
    bool was_ready;
};

static bool outside_is_over(void *argument)
{
    struct outside_state *self = argument;
    self->was_ready = self->was_ready || self->is_ready(self->state);
    return self->was_ready || clock_now_ns() >= self->wait.deadline_ns;
}

static void outside_describe(void *argument, struct wait_for *wait_for)
{
    wait_for_outsider(wait_for);
    wait_for_set_arguments(wait_for, "%s", ((struct outside_state *)argument)->wait.what);
}

bool outside_await(struct outside_wait wait, bool (*is_ready)(void *state), void *state)
{
    struct outside_state self = {wait, is_ready, state, false};
    const struct wait whole = {outside_is_over, outside_describe, &self};
    if (wait.deadline_ns == NO_DEADLINE_BUT_A_NOTICE && settings.on_deadlock != DEADLOCK_IGNORE) {
        self.wait.deadline_ns = clock_now_ns() + settings.suspect_after_ns;
        msg_wait(process_msg, &whole);
        if (!self.was_ready)
            notice("rank %d still waits in %s: %s. The job goes on", job.rank, call_origin.name,
                   wait.what);
        self.wait.deadline_ns = NO_DEADLINE;
    }
    msg_wait(process_msg, &whole);
    return self.was_ready;
}

static bool dial_is_ready(void *dial)
{
    return dial_advance(dial);
}

int outside_dial(struct outside_wait wait, struct dial *dial)
{
    if (outside_await(wait, dial_is_ready, dial))
        return dial->failure;
    if (dial->socket)
        socket_close(dial->socket);
    dial->socket = NULL;
    return ETIMEDOUT;
}

struct socket_transfer {
    int descriptor;
    bool is_send;
    char *at;
    size_t left_bytes;
    int failure;
};

static bool transfer_advance(void *argument)
{
    struct socket_transfer *self = argument;
    while (self->left_bytes > 0) {
        ssize_t moved =
            self->is_send
                ? send(self->descriptor, self->at, self->left_bytes, MSG_DONTWAIT | MSG_NOSIGNAL)
                : recv(self->descriptor, self->at, self->left_bytes, MSG_DONTWAIT);
        if (moved < 0 && errno == EAGAIN)
            return false;
        if (moved <= 0) {
            self->failure = moved == 0 || errno == EPIPE ? ECONNRESET : errno;
            break;
        }
        self->at += moved;
        self->left_bytes -= (size_t)moved;
    }
    return true;
}

static int transfer(struct outside_wait wait, struct socket_transfer *self)
{
    return outside_await(wait, transfer_advance, self) ? self->failure : ETIMEDOUT;
}

int outside_send(struct outside_wait wait, const struct watched_socket *socket, const void *from,
                 size_t bytes)
{
    return transfer(wait,
                    &(struct socket_transfer){socket->descriptor, true, (char *)from, bytes, 0});
}

int outside_receive(struct outside_wait wait, const struct watched_socket *socket, void *to,
                    size_t bytes)
{
    return transfer(wait, &(struct socket_transfer){socket->descriptor, false, to, bytes, 0});
}
