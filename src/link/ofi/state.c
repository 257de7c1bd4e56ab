#include "link/ofi/state.h"

#include "base/memory.h"
#include "base/text.h"
#include "job/job.h"
#include "link/ofi/peer_info.h"
#include "link/ofi/provider.h"
#include "os/settings.h"

#include <sys/eventfd.h>

enum { COMPLETIONS_IN_A_POLL = 64 };

/* A put saves two copies, and costs a round trip. */
#define PUT_MINIMUM_BYTES (64 * KIB)

/* A loan saves a copy, and costs a request and a poll. */
#define LOAN_MINIMUM_BYTES (20 * KIB)

struct frame *frame_create(struct fabric *fabric, size_t capacity_bytes, uint64_t access)
{
    /* With room to treat even the last record as a whole `struct packet`. */
    struct frame *frame = memory_aligned(
        offsetof(struct frame, header) + capacity_bytes + PACKET_INLINE_BYTES, CACHE_LINE_BYTES);
    *frame = (struct frame){.capacity_bytes = capacity_bytes};
    int status = access ? endpoint_register(&fabric->endpoint, &frame->header, capacity_bytes,
                                            access, &frame->operation.registration)
                        : 0;
    if (status != 0)
        fatal("libfabric cannot register %s: %s; check the limit on locked memory (ulimit -l)",
              size_text(capacity_bytes).chars, provider_error_text(status));
    return frame;
}

void frame_destroy(struct frame *frame)
{
    endpoint_unregister(&frame->operation.registration);
    free(frame);
}

struct fabric_route *fabric_route_get(struct fabric *fabric, int process)
{
    assert(process >= 0 && process < fabric->route_count);
    if (fabric->routes[process])
        return fabric->routes[process];

    struct peer_info peer;
    peer_info_get(&fabric->endpoint, process, &peer);
    bool has_rma = peer.has_rma && offer_uses_rma(fabric->endpoint.info);
    struct fabric_route *route = memory_allocate(sizeof *route);
    *route = (struct fabric_route){
        .route = {.link = &fabric->link,
                  .process = process,
                  .payload_limit_bytes = fabric->sender.payload_bytes,
                  .piece_bytes = fabric->sender.payload_bytes,
                  .eager_limit_bytes = settings.fabric_eager_limit_bytes,
                  .put_minimum_bytes = PUT_MINIMUM_BYTES,
                  .loan_minimum_bytes = fabric->is_plain_tcp ? LOAN_MINIMUM_BYTES : 0,
                  .has_rma = has_rma,
                  .sees_fill = !has_rma,
                  .packs = true},
        .key = peer.key,
    };
    list_init(&route->unsent);
    list_init(&route->busy_node);
    void *address = peer_info_address(process, &peer);
    if (fi_av_insert(fabric->endpoint.addresses, address, 1, &route->address, 0, NULL) != 1)
        fatal("libfabric cannot use the address of rank %d on %s; choose a network that the hosts "
              "share with WEIR_FABRIC_INTERFACE",
              process, peer.keepalive.host);
    free(address);
    return fabric->routes[process] = route;
}

void fabric_wake_sleepers(struct fabric *fabric)
{
    if (fabric->sleeper_count > 0 && !fabric->has_news)
        eventfd_write(fabric->wake_fd, 1);
    fabric->has_news = true;
    fabric->nap_ns = fabric->napping_since_ns = 0;
}

static COLD void failure_collect(struct fabric *fabric)
{
    struct fi_cq_err_entry entry = {0};
    if (fi_cq_readerr(fabric->endpoint.completions, &entry, 0) != 1)
        return;
    /* A lost acknowledgement has no context. Its peer is gone, as the keepalives will show. */
    struct fabric_operation *operation = entry.op_context;
    if (operation)
        operation->complete(fabric, operation, 0, entry.err ? entry.err : FI_EOTHER);
}

bool fabric_poll(struct fabric *fabric)
{
    struct fi_cq_msg_entry entries[COMPLETIONS_IN_A_POLL];
    ssize_t count = fi_cq_read(fabric->endpoint.completions, entries, COUNT_OF(entries));
    fabric->has_polled = true;
    if (count == -FI_EAGAIN)
        return false;
    if (count == -FI_EAVAIL)
        failure_collect(fabric);
    else if (count < 0)
        fatal("libfabric cannot report completions: %s", provider_error_text((int)count));
    for (ssize_t i = 0; i < count; i++) {
        struct fabric_operation *operation = entries[i].op_context;
        operation->complete(fabric, operation, entries[i].len, 0);
    }
    fabric_wake_sleepers(fabric);
    return true;
}

void fabric_wait(struct pollfd *sources, size_t count, int64_t timeout_ns)
{
    struct timespec limit = {timeout_ns / SECOND_NS, timeout_ns % SECOND_NS};
    ppoll(sources, count, timeout_ns < 0 ? NULL : &limit, NULL);
}

void fabric_request_progress(struct fabric *fabric, bool is_urgent)
{
    struct progress_thread *thread = &fabric->progress_thread;
    thread->saw_commit = true;
    thread->is_urgent |= is_urgent;
    int64_t period_ns = is_urgent ? URGENT_PERIOD_NS : USUAL_PERIOD_NS;
    if (UNLIKELY(thread->period_ns > period_ns)) {
        thread->period_ns = period_ns;
        eventfd_write(thread->wake_fd, 1);
    }
}

void fabric_report_failure(struct fabric *fabric, const struct fabric_route *route, int error)
{
    struct progress_thread *thread = &fabric->progress_thread;
    if (thread->failure)
        return;
    if (abs(error) == FI_ENOMEM)
        fatal("libfabric has no memory for a transmission to rank %d; check the limit on locked "
              "memory (ulimit -l)",
              route->route.process);
    thread->failure = error;
    thread->failed_process = route->route.process;
    fabric_request_progress(fabric, true);
}
