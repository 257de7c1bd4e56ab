#include "link/ofi/progress_thread.h"

#include "job/job.h"
#include "link/ofi/bulk.h"
#include "link/ofi/provider.h"
#include "link/ofi/receive.h"
#include "link/ofi/send.h"
#include "os/library_thread.h"

#include <arpa/inet.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define NEVER INT64_MAX

/* A launcher that saw the rank end knows why, and with what status, so it gets the first word. */
#define GRACE_NS (2 * SECOND_NS)

bool fabric_push(struct fabric *fabric)
{
    fabric_receiver_post(fabric);
    fabric_bulk_push(fabric);
    return fabric_sender_push(fabric);
}

/* Returns the time until the next round. */
static int64_t round_make(struct fabric *fabric)
{
    struct progress_thread *self = &fabric->progress_thread;
    bool has_moved = false;
    /* A program that is making progress by itself needs no help. */
    if (self->is_urgent || !self->saw_flush) {
        fabric_receiver_make_room(fabric);
        has_moved = fabric_poll(fabric);
    }
    bool is_pending = fabric_push(fabric) || fabric->bulk.active_count > 0 || fabric->is_finishing;

    int64_t period_ns = NEVER;
    if (self->is_urgent || (is_pending && has_moved))
        period_ns = URGENT_PERIOD_NS;
    else if (self->saw_commit)
        period_ns = MIN(self->period_ns, USUAL_PERIOD_NS / 2) * 2;
    else if (is_pending)
        period_ns = MIN(self->period_ns, STALLED_PERIOD_NS / 2) * 2;
    self->is_urgent = self->saw_commit = self->saw_flush = false;
    return period_ns;
}

/* The launcher may have been lost too, so the end is also passed round the ring of keepalives. */
static _Noreturn void job_end(struct progress_thread *self, int failed_process, int failure)
{
    struct keepalive *keepalive = &self->keepalive;
    keepalive_release(keepalive);
    if (keepalive->state == KEEPALIVE_RELEASED) {
        /* The rank that began it has given the reason, and has asked the launcher to end us. */
        fabric_wait(NULL, 0, GRACE_NS);
        _exit(1);
    }

    const char *host = keepalive->watched.host;
    int seconds = (int)(keepalive->timeout_ns / SECOND_NS);
    if (keepalive->state == KEEPALIVE_CUT)
        fatal("rank %d on %s is lost: it ended without finishing MPI_Finalize", self->watched,
              host);
    if (keepalive->state == KEEPALIVE_SILENT)
        fatal(
            "host %s, with rank %d, is lost: it has stopped answering (WEIR_PEER_TIMEOUT is %d s)",
            host, self->watched, seconds);
    if (failure)
        fatal("rank %d is lost: a transmission between it and this rank failed: %s", failed_process,
              provider_error_text(failure));

    const union socket_address *address = &keepalive->watched.address;
    bool is_v6 = address->any.sa_family == AF_INET6;
    char number[INET6_ADDRSTRLEN];
    inet_ntop(address->any.sa_family,
              is_v6 ? (const void *)&address->v6.sin6_addr : &address->v4.sin_addr, number,
              sizeof number);
    fatal("cannot reach rank %d on %s, at %s, within %d s; if the hosts share another network, "
          "name it in WEIR_FABRIC_INTERFACE",
          self->watched, host, number, seconds);
}

/* What the thread knows without the mutex. */
struct rounds {
    int64_t next_ns;
    int64_t retry_ns;         /* how long to wait after finding the mutex taken */
    int64_t trouble_since_ns; /* 0: none */
    int failed_process, failure;
    bool is_finishing, has_warned;
};

static int64_t later_by(int64_t now_ns, int64_t period_ns)
{
    return period_ns == NEVER ? NEVER : now_ns + period_ns;
}

static void rounds_advance(struct fabric *fabric, struct rounds *rounds, int64_t now_ns)
{
    /* Never wait for the mutex: its holder may be waiting for a launcher on the lost host. */
    if (pthread_mutex_trylock(&fabric->mutex) != 0) {
        rounds->next_ns = now_ns + rounds->retry_ns;
        return;
    }
    struct progress_thread *self = &fabric->progress_thread;
    if (now_ns >= rounds->next_ns) {
        self->period_ns = round_make(fabric);
        rounds->next_ns = NEVER;
    }
    rounds->next_ns = MIN(rounds->next_ns, later_by(now_ns, self->period_ns));
    rounds->retry_ns = MIN(self->period_ns, USUAL_PERIOD_NS);
    rounds->failed_process = self->failed_process;
    rounds->failure = self->failure;
    rounds->is_finishing = fabric->is_finishing;
    pthread_mutex_unlock(&fabric->mutex);
}

/* When to end the job. */
static int64_t rounds_deadline(const struct progress_thread *self, struct rounds *rounds,
                               int64_t now_ns)
{
    const struct keepalive *keepalive = &self->keepalive;
    if (keepalive->state == KEEPALIVE_SILENT || keepalive->state == KEEPALIVE_RELEASED)
        return now_ns;
    if (keepalive->state == KEEPALIVE_UNREACHABLE) {
        if (!keepalive->watched.by_host_name)
            return now_ns;
        /* The fabric itself may be fine. */
        if (!rounds->has_warned)
            notice("rank %d cannot reach %s over TCP, so only the launcher would notice its loss",
                   job.rank, keepalive->watched.host);
        rounds->has_warned = true;
    }
    if (keepalive->state != KEEPALIVE_CUT && !rounds->failure)
        return NEVER;
    if (rounds->trouble_since_ns == 0)
        rounds->trouble_since_ns = now_ns;
    /* At the end, the first ranks to leave the closing fence close their connections in good faith.
     */
    return rounds->trouble_since_ns + (rounds->is_finishing
                                           ? keepalive->timeout_ns
                                           : MIN(GRACE_NS, keepalive->timeout_ns / 2));
}

static void *progress_thread_run(void *argument)
{
    struct fabric *fabric = argument;
    struct progress_thread *self = &fabric->progress_thread;
    struct rounds rounds = {.next_ns = NEVER, .retry_ns = URGENT_PERIOD_NS};

    while (!atomic_load(&self->must_stop)) {
        int64_t now_ns = clock_now_ns();
        rounds_advance(fabric, &rounds, now_ns);
        int64_t end_ns = rounds_deadline(self, &rounds, now_ns);
        if (now_ns >= end_ns)
            job_end(self, rounds.failed_process, rounds.failure);

        struct pollfd sources[2] = {{.fd = self->wake_fd, .events = POLLIN}};
        int64_t wake_ns = keepalive_prepare(&self->keepalive, &sources[1]);
        wake_ns = MIN(wake_ns, MIN(rounds.next_ns, end_ns));
        fabric_wait(sources, COUNT_OF(sources), wake_ns == NEVER ? -1 : MAX(wake_ns - now_ns, 0));
        eventfd_t count;
        if (sources[0].revents && eventfd_read(self->wake_fd, &count) == 0)
            rounds.retry_ns = URGENT_PERIOD_NS;
        keepalive_update(&self->keepalive, sources[1].revents);
    }
    return NULL;
}

void progress_thread_start(struct fabric *fabric)
{
    struct progress_thread *self = &fabric->progress_thread;
    self->period_ns = NEVER;

    int status = library_thread_start(&self->thread, "weir-courier", progress_thread_run, fabric);
    if (status != 0)
        fatal("cannot start the network's thread: %s", strerror(status));
    self->is_running = true;
}

void progress_thread_stop(struct fabric *fabric)
{
    struct progress_thread *self = &fabric->progress_thread;
    if (!self->is_running)
        return;
    atomic_store(&self->must_stop, true);
    eventfd_write(self->wake_fd, 1);
    library_thread_join(self->thread);
}
