/* What this rank is doing. Every part counts its events here, which is all that a running job
 * pays for relief and deadlock detection; msg/query/ reads them once a wait has lasted. */
#ifndef MSG_CORE_ACTIVITY_H
#define MSG_CORE_ACTIVITY_H

#include "base/list.h"
#include "stall/wait_for.h"

struct wait {
    /* Cheap, and called often, with progress between. It must not send or wait. */
    bool (*is_over)(void *state);
    void (*describe)(void *state, struct wait_for *wait_for);
    void *state;
};

/* Background work of an upper layer, such as a nonblocking collective. Hooks cost every progress
 * call something, so add one only while it has work. */
struct hook {
    struct list link;

    /* Optional; returns whether it did anything. It must not wait. It may remove its own hook. */
    bool (*progress)(struct hook *hook);

    /* Optional. Adds whatever would let the work go on: any one of them is taken to be enough for
     * this rank to free others, even while it is blocked. */
    void (*describe)(struct hook *hook, struct wait_for *wait_for);

    bool runs_in_background; /* peers wait for it, and it calls no function of the program's */
    bool has_thread; /* of the library's own, which is at work for as long as the hook is in */
};

/* A thread in msg_wait(). */
struct waiter {
    struct list link;
    const struct wait *wait;
    struct origin origin;
    int64_t since_ns;
    int thread; /* 0 unless the platform is threaded */

    /* While the job is recorded. */
    int64_t booked_ns, blamed_after_ns;
    int blamed;
};

struct activity {
    uint64_t message_count; /* sent and matched */
    uint64_t epoch;         /* moves whenever the rank does something that sends no packet */
    uint64_t busy_calls;    /* progress calls that moved something */
    bool chose;             /* see msg_note_choice() */
    bool finalized;
    const struct rank_map *recent_members; /* of a collective; not held */
    struct list waiters, hooks;
    uint64_t window_message_count; /* the part of `message_count` that rma/ has told of */
};

/* Changes whenever the program gets anything done. */
static inline uint64_t activity_signature(const struct activity *activity)
{
    return activity->message_count + activity->epoch;
}

#endif
