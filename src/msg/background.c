#include "msg/background.h"

#include "link/ofi/fabric.h"
#include "msg/engine/engine.h"
#include "msg/progress.h"
#include "os/clock.h"
#include "os/library_thread.h"
#include "os/lock.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* A look takes the rank's processor for some 10 microseconds. */
#define SHORTEST_PERIOD_NS (500 * MICROSECOND_NS)
#define LONGEST_PERIOD_NS (8 * MILLISECOND_NS)

static struct {
    struct msg *msg;
    struct link *network;
    pthread_t thread;
    bool is_running;
    int wake_fd;
    atomic_bool must_stop;
} self;

enum look { LOOK_KEPT_OUT, LOOK_NOTHING_MOVED, LOOK_MOVED, LOOK_NOT_NEEDED };

static enum look look(void)
{
    if (!lock_try_acquire())
        return LOOK_KEPT_OUT;
    enum look result = LOOK_NOT_NEEDED;
    if (!msg_background_rests(self.msg)) {
        result = LOOK_NOTHING_MOVED;
        while (!lock_is_wanted() && msg_progress_in_background(self.msg))
            result = LOOK_MOVED;
    }
    lock_release();
    return result;
}

static void *run(void *unused)
{
    lock_prepare_to_contend();
    int64_t period_ns = SHORTEST_PERIOD_NS;
    for (enum look last = LOOK_KEPT_OUT; !self.must_stop; last = look()) {
        period_ns = last == LOOK_MOVED ? SHORTEST_PERIOD_NS : MIN(2 * period_ns, LONGEST_PERIOD_NS);
        struct pollfd wake = {.fd = self.wake_fd, .events = POLLIN};
        if (last == LOOK_NOT_NEEDED)
            poll(&wake, 1, -1);
        eventfd_t count;
        eventfd_read(self.wake_fd, &count);
        if (self.must_stop)
            break;
        /* While the program is in MPI, the traffic is its own to see to. */
        if (last == LOOK_MOVED || last == LOOK_NOTHING_MOVED)
            fabric_await_traffic(self.network, self.wake_fd, period_ns);
        else
            ppoll(&wake, 1, &(struct timespec){.tv_nsec = period_ns}, NULL);
    }
    return unused;
}

static bool start(void)
{
    self.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (self.wake_fd < 0)
        return false;
    self.is_running = library_thread_start(&self.thread, "weir-progress", run, NULL) == 0;
    if (!self.is_running)
        close(self.wake_fd);
    return self.is_running;
}

void background_allow(struct msg *msg, struct link *network)
{
    if (self.msg)
        return;
    self.msg = msg;
    self.network = network;
    msg->progress.background = BACKGROUND_IDLE;
}

void background_rouse(struct platform *platform)
{
    if (self.is_running)
        eventfd_write(self.wake_fd, 1);
    else if (!start())
        notice("rank %d cannot start a thread, so its transfers advance only in MPI calls",
               platform->process);
}

void background_stop(void)
{
    if (self.is_running) {
        self.must_stop = true;
        eventfd_write(self.wake_fd, 1);
        library_thread_join(self.thread);
        close(self.wake_fd);
    }
    if (self.msg)
        self.msg->progress.background = BACKGROUND_NONE;
    self.msg = NULL;
    self.is_running = false;
    self.must_stop = false;
}
