/* The state of the fabric link, and what all its parts do with it. Each part uses only those before
 * it:
 *
 *   state.c            frames, routes, completions, and waking the threads
 *   send.c             packing packets into frames, and the window
 *   receive.c          posted buffers, order, acknowledgements
 *   bulk.c             large messages and windows, straight between the users' buffers
 *   progress_thread.c  the thread that works while the program is away
 *   fabric.c           opening, closing and sleep
 *
 * `mutex` guards the state and every libfabric call. The link_ops take it, and so does the progress
 * thread; the parts' other functions expect it to be held. */
#ifndef LINK_OFI_STATE_H
#define LINK_OFI_STATE_H

#include "base/list.h"
#include "link/ofi/endpoint.h"
#include "link/ofi/keepalive.h"
#include "link/ofi/wire.h"
#include "os/clock.h"

#include <pthread.h>

/* The provider fills them in turn, so all together should fit in the second-level cache. */
enum { RECEIVE_FRAME_COUNT = 8 };

enum { EXPOSURE_COUNT = 128 };

/* A program that sends a few messages and then computes should not have them held up. One that has
 * sent this many without a pause is likely to go on. */
enum { BURST_PACKETS = 16 };

struct fabric;

/* Something posted to the provider. Its address is the context, whose start the provider owns. */
struct fabric_operation {
    struct fi_context2 context;
    /* `error` is 0 or libfabric's. `bytes` is what a receive got. */
    void (*complete)(struct fabric *fabric, struct fabric_operation *operation, size_t bytes,
                     int error);
    struct registration registration;
    struct list node;
    struct fabric_route *route;
};

struct frame {
    struct fabric_operation operation;
    size_t capacity_bytes;
    const void *loan; /* if set, the last record's payload, which is not in the frame */
    size_t loan_bytes;
    /* Puts the first payload at the start of a line. */
    _Alignas(CACHE_LINE_BYTES) char gap[2 * CACHE_LINE_BYTES - sizeof(struct wire_header) -
                                        WIRE_RECORD_HEADER_BYTES];
    struct wire_header header; /* the records follow */
};

struct fabric_route {
    struct route route;
    fi_addr_t address;
    struct wire_key key;

    struct list unsent;    /* frames; packets join the last */
    struct list busy_node; /* in sender.busy while a frame or an acknowledgement is unsent */
    int frame_count;       /* unsent, or posted and not complete */
    int loan_count;        /* of those, the ones with a loan */
    int burst_count;       /* packets committed with no pause between them */
    int64_t active_ns;     /* the latest commit, or the end of a later transmission */
    int64_t held_since_ns; /* 0 unless packets are waiting for company */

    uint64_t sent_count, acknowledged_count; /* our frames */
    uint64_t consumed_count, reported_count; /* the peer's */
};

struct fabric_sender {
    struct list busy;   /* routes */
    struct list posted; /* frames */
    struct list vacant; /* frames */
    int pooled_count;   /* full-size frames that exist */
    uint64_t window;    /* the most frames that a peer may have yet to acknowledge */
    size_t claimed_bytes;
    uint32_t frame_bytes, payload_bytes; /* the most that this provider is given at once */
};

struct fabric_receiver {
    struct frame *frames[RECEIVE_FRAME_COUNT];
    struct list unposted; /* frames that the provider had no room for */
    struct list arrived;  /* valid frames, in the order of completion */
    struct list early;    /* frames that completed before their predecessors */
    int posted_count;
    int busy_countdown;  /* frames until only a few need be posted again */
    size_t copied_bytes; /* in frames that were moved to the heap */
    bool has_warned;

    /* Only peek() and release() touch these, so they need no mutex. */
    struct frame *current;
    size_t offset;
    bool is_drained;
};

struct fabric_bulk {
    struct bulk *exposed[EXPOSURE_COUNT];
    struct list unposted, posted; /* transfers */
    struct list open;             /* windows */
    size_t open_bytes;
    int active_count; /* transfers and exposures that are not done */
};

/* A round takes the rank's CPU for some 10 microseconds. */
#define URGENT_PERIOD_NS (500 * MICROSECOND_NS)
#define USUAL_PERIOD_NS (4 * MILLISECOND_NS)
#define STALLED_PERIOD_NS (32 * MILLISECOND_NS)

struct progress_thread {
    pthread_t thread;
    bool is_running;
    atomic_bool must_stop;
    int wake_fd;
    int64_t period_ns;
    bool is_urgent, saw_commit, saw_flush; /* since its last round */

    struct keepalive keepalive; /* the thread's own, once it runs */
    int watched;
    int failed_process, failure; /* the first transmission that failed, if `failure` is not 0 */
};

struct fabric {
    struct link link;
    pthread_mutex_t mutex;
    struct endpoint endpoint;
    struct wire_key key;
    struct fabric_route **routes; /* by process; NULL before first contact */
    int route_count;              /* the job's size */
    struct fabric_sender sender;
    struct fabric_receiver receiver;
    struct fabric_bulk bulk;
    struct progress_thread progress_thread;
    bool is_plain_tcp; /* the kernel copies, and buffers what finds no receive */
    bool is_finishing;
    bool has_polled; /* since the last flush() */

    bool has_news; /* something has changed since fabric_sleep() last returned */
    int sleeper_count, wake_fd;
    int64_t nap_ns, napping_since_ns; /* 0 after news */
};

static inline struct fabric *fabric_of(const struct link *link)
{
    return CONTAINER_OF(link, struct fabric, link);
}

static inline struct fabric_route *fabric_route_of(struct route *route)
{
    return CONTAINER_OF(route, struct fabric_route, route);
}

static inline struct frame *frame_of(struct list *node)
{
    return CONTAINER_OF(node, struct frame, operation.node);
}

static inline struct packet_view frame_view(struct frame *frame, size_t offset)
{
    char *record = (char *)&frame->header + offset;
    return (struct packet_view){(struct packet *)record, record + WIRE_RECORD_HEADER_BYTES};
}

/* Making a route asks the launcher, which the progress thread must not do. */
struct fabric_route *fabric_route_get(struct fabric *fabric, int process);

/* Runs the completions. Returns whether there were any. */
bool fabric_poll(struct fabric *fabric);

/* Keeps the program from sleeping through a change. */
void fabric_wake_sleepers(struct fabric *fabric);

/* poll(), in nanoseconds, of which fewer than none means no limit. Needs no mutex. */
void fabric_wait(struct pollfd *sources, size_t count, int64_t timeout_ns);

/* `access` is FI_SEND or FI_RECV, or 0 for a frame that the provider will not see. */
struct frame *frame_create(struct fabric *fabric, size_t capacity_bytes, uint64_t access);
void frame_destroy(struct frame *frame);

/* Asks the progress thread for a round, in case the program does not come back: very soon,
 * or in milliseconds. */
void fabric_request_progress(struct fabric *fabric, bool is_urgent);
/* A transmission to `route` failed for good. The job will end. */
COLD void fabric_report_failure(struct fabric *fabric, const struct fabric_route *route, int error);

#endif
