#include "link/ofi/fabric.h"

#include "base/memory.h"
#include "job/job.h"
#include "link/ofi/bulk.h"
#include "link/ofi/peer_info.h"
#include "link/ofi/progress_thread.h"
#include "link/ofi/receive.h"
#include "link/ofi/selection.h"
#include "link/ofi/send.h"
#include "os/descriptors.h"
#include "os/processor.h"
#include "os/settings.h"
#include "os/threads.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <unistd.h>

/* For providers that cannot wake a sleeper: naps start short, and double while nothing happens. */
#define SHORTEST_NAP_NS (20 * MICROSECOND_NS)
#define LONGEST_NAP_NS (2 * MILLISECOND_NS)

/* Such a provider may move a large message only while it is polled, and shows nothing until the
 * end. A transfer that takes longer than this is probably waiting for its peer. */
#define TRANSFER_PATIENCE_NS (2 * SECOND_NS)

/* Up to here a round trip through two kernels costs more than the receiver's copy out of frames. */
#define TCP_EAGER_LIMIT_BYTES (448 * KIB)

static struct route *fabric_connect(struct link *link, int process)
{
    struct fabric *fabric = fabric_of(link);
    pthread_mutex_lock(&fabric->mutex);
    struct fabric_route *route = fabric_route_get(fabric, process);
    pthread_mutex_unlock(&fabric->mutex);
    return &route->route;
}

static bool fabric_flush(struct link *link)
{
    struct fabric *fabric = fabric_of(link);
    pthread_mutex_lock(&fabric->mutex);
    if (!fabric->has_polled)
        fabric_poll(fabric);
    bool is_pending = fabric_push(fabric);
    fabric->has_polled = false;
    fabric->progress_thread.saw_flush = true;
    fabric->progress_thread.is_urgent = false;
    pthread_mutex_unlock(&fabric->mutex);
    return is_pending;
}

static int64_t nap_choose(struct fabric *fabric)
{
    if (fabric->bulk.active_count == 0)
        return fabric->nap_ns = MIN(MAX(2 * fabric->nap_ns, SHORTEST_NAP_NS), LONGEST_NAP_NS);
    int64_t now_ns = clock_now_ns();
    if (fabric->napping_since_ns == 0)
        fabric->napping_since_ns = now_ns;
    return now_ns - fabric->napping_since_ns < TRANSFER_PATIENCE_NS ? 0 : SHORTEST_NAP_NS;
}

/* False if there is work. Otherwise cuts the timeout to what is safe. */
static bool sleep_prepare(struct fabric *fabric, int64_t *timeout_ns)
{
    struct endpoint *endpoint = &fabric->endpoint;
    if (fabric->has_news || !list_is_empty(&fabric->receiver.arrived))
        return false;
    if (*timeout_ns == 0 || (endpoint->wait_fd >= 0 && !endpoint_prepare_sleep(endpoint)))
        return false;
    if (!endpoint->wakes) {
        int64_t nap_ns = nap_choose(fabric);
        *timeout_ns = *timeout_ns < 0 ? nap_ns : MIN(*timeout_ns, nap_ns);
    }
    return true;
}

/* No attribute says whether arrivals make a provider's descriptor readable, so it is relied on only
 * while the latest completion that came during a sleep did. */
static void waking_judge(struct fabric *fabric, bool has_fired)
{
    if (fabric_poll(fabric))
        fabric->endpoint.wakes = has_fired;
}

void fabric_sleep(struct link *link, int doorbell_fd, int64_t timeout_ns)
{
    struct fabric *fabric = fabric_of(link);
    pthread_mutex_lock(&fabric->mutex);
    if (sleep_prepare(fabric, &timeout_ns)) {
        struct pollfd sources[] = {{.fd = fabric->wake_fd, .events = POLLIN},
                                   {.fd = fabric->endpoint.wait_fd, .events = POLLIN},
                                   {.fd = doorbell_fd, .events = POLLIN}};
        fabric->sleeper_count++;
        pthread_mutex_unlock(&fabric->mutex);
        if (timeout_ns == 0)
            processor_yield();
        fabric_wait(sources, COUNT_OF(sources), timeout_ns);
        pthread_mutex_lock(&fabric->mutex);
        eventfd_t count;
        if (--fabric->sleeper_count == 0 && fabric->has_news)
            eventfd_read(fabric->wake_fd, &count);
        if (!fabric->has_news) /* another thread's poll proves nothing */
            waking_judge(fabric, sources[1].revents != 0);
    }
    /* The last sleeper to leave clears the news, so that none can miss it. */
    if (fabric->sleeper_count == 0)
        fabric->has_news = false;
    pthread_mutex_unlock(&fabric->mutex);
}

void fabric_await_traffic(struct link *link, int wake_fd, int64_t timeout_ns)
{
    struct fabric *fabric = fabric_of(link);
    struct endpoint *endpoint = &fabric->endpoint;
    pthread_mutex_lock(&fabric->mutex);
    if (list_is_empty(&fabric->receiver.arrived) &&
        (endpoint->wait_fd < 0 || endpoint_prepare_sleep(endpoint))) {
        /* It naps even during a transfer, since the program needs the same cores. */
        if (!endpoint->wakes)
            timeout_ns = MIN(timeout_ns, MAX(nap_choose(fabric), SHORTEST_NAP_NS));
        struct pollfd sources[] = {{.fd = endpoint->wait_fd, .events = POLLIN},
                                   {.fd = wake_fd, .events = POLLIN}};
        pthread_mutex_unlock(&fabric->mutex);
        fabric_wait(sources, COUNT_OF(sources), timeout_ns);
        pthread_mutex_lock(&fabric->mutex);
        waking_judge(fabric, sources[0].revents != 0);
    }
    pthread_mutex_unlock(&fabric->mutex);
}

void fabric_finish(struct link *link)
{
    struct fabric *fabric = fabric_of(link);
    pthread_mutex_lock(&fabric->mutex);
    fabric->is_finishing = true;
    fabric_receiver_discard(fabric);
    fabric_request_progress(fabric, true);
    pthread_mutex_unlock(&fabric->mutex);
    while (fabric_flush(link))
        fabric_sleep(link, -1, MILLISECOND_NS);
}

static void fabric_destroy(struct fabric *fabric)
{
    endpoint_close(&fabric->endpoint);
    keepalive_close(&fabric->progress_thread.keepalive);
    close(fabric->wake_fd);
    close(fabric->progress_thread.wake_fd);
    pthread_mutex_destroy(&fabric->mutex);
    free(fabric);
}

static void fabric_close(struct link *link)
{
    struct fabric *fabric = fabric_of(link);
    progress_thread_stop(fabric);
    fabric_receiver_discard(fabric);
    endpoint_stop(&fabric->endpoint);
    fabric_bulk_close(fabric);
    fabric_sender_close(fabric);
    fabric_receiver_close(fabric);
    for (int process = 0; process < fabric->route_count; process++)
        free(fabric->routes[process]);
    free(fabric->routes);
    fabric_destroy(fabric);
    threads_disown_ended();
}

static const struct link_ops fabric_ops = {
    .connect = fabric_connect,
    .claim = fabric_claim,
    .commit = fabric_commit,
    .lend = fabric_lend,
    .has_loans = fabric_has_loans,
    .peek = fabric_peek,
    .release = fabric_release,
    .flush = fabric_flush,
    .expose = fabric_expose,
    .put = fabric_put,
    .put_is_done = fabric_put_is_done,
    .unexpose = fabric_unexpose,
    .open_memory = fabric_open_memory,
    .close_memory = fabric_close_memory,
    .fetch = fabric_fetch,
    .close = fabric_close,
};

enum error fabric_open(struct link **link)
{
    struct fabric *fabric = memory_allocate(sizeof *fabric);
    *fabric = (struct fabric){
        .link.ops = &fabric_ops,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .progress_thread = {.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                            .keepalive = {.listener = -1, .socket = -1}},
        .wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
    };
    descriptors_make_room(2 * (size_t)job.size); /* TCP has up to two for each peer */
    struct thread_set threads_before = threads_list();

    enum error error = OK;
    if (fabric->wake_fd < 0 || fabric->progress_thread.wake_fd < 0 ||
        getrandom(&fabric->key, sizeof fabric->key, 0) != sizeof fabric->key)
        error = error_set(ERR_OTHER, "cannot prepare the network: %s", strerror(errno));
    if (error || (error = selection_open(&fabric->endpoint)) ||
        (error =
             peer_info_put(&fabric->endpoint, fabric->key, &fabric->progress_thread.keepalive))) {
        free(threads_before.ids);
        fabric_destroy(fabric);
        return error;
    }

    fabric->is_plain_tcp = endpoint_is_plain_tcp(&fabric->endpoint);
    if (fabric->is_plain_tcp && !setting_is_given("WEIR_FABRIC_EAGER_LIMIT"))
        settings.fabric_eager_limit_bytes = TCP_EAGER_LIMIT_BYTES;
    fabric->route_count = job.size;
    fabric->routes = memory_zeroed((size_t)fabric->route_count, sizeof(struct fabric_route *));
    fabric_bulk_open(fabric);
    fabric_sender_open(fabric);
    fabric_receiver_open(fabric);
    threads_adopt_new(threads_before);
    *link = &fabric->link;
    return OK;
}

/* The processes watch each other in a ring that visits one host after another. */
static int process_to_watch(void)
{
    if (job.host_rank + 1 < job.host_size)
        return job_process_at(job.host, job.host_rank + 1);
    return job_process_at((job.host + 1) % job.host_count, 0);
}

void fabric_start(struct link *link)
{
    struct fabric *fabric = fabric_of(link);
    struct peer_info peer;
    fabric->progress_thread.watched = process_to_watch();
    peer_info_get(&fabric->endpoint, fabric->progress_thread.watched, &peer);
    keepalive_watch(&fabric->progress_thread.keepalive, &peer.keepalive, settings.peer_timeout_ns);
    progress_thread_start(fabric);
}
