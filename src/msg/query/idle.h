/* Whether this rank is getting anywhere, for how long it has not, and what it is waiting for. All
 * the work on stalls starts here, and only once a wait has failed to end quickly. */
#ifndef MSG_QUERY_IDLE_H
#define MSG_QUERY_IDLE_H

#include "msg/core/activity.h"
#include "msg/core/platform.h"
#include "stall/record.h"

struct idle_state {
    int64_t now_ns;
    int64_t waited_ns;           /* since the program last got anything done */
    int64_t quiet_ns;            /* since even a packet moved */
    const struct waiter *waiter; /* NULL if this thread is polling */

    /* As `quiet_ns`, but spinning on a window, and serving those who do, count for nothing. */
    int64_t stalled_ns;
    const struct wait *spin; /* if this thread is reading a window, or cancelling */
};

static inline int64_t idle_stood_still_ns(const struct idle_state *state)
{
    return MAX(state->waited_ns, state->stalled_ns);
}

/* Only idle.c writes it. */
struct idle {
    struct activity *activity;
    struct platform *platform;
    uint64_t signature, busy_calls;
    int64_t changed_ns, moved_ns;
    uint64_t own_message_count, window_message_count;
    int64_t advanced_ns, windows_used_until_ns, spins_until_ns;
    int64_t chose_until_ns;

    /* What a loop of polls waits for. The last description serves while the next is gathered. */
    bool knows_polls, is_gathering;
    int poll_count;
    int64_t gathered_ns, gathered_processor_ns, polls_until_ns;
    struct polled_wait {
        struct origin origin;
        struct wait_for wait_for;
    } known, gathering;
};

void idle_init(struct idle *idle, struct activity *activity, struct platform *platform);

void idle_add_waiter(struct idle *idle, struct waiter *waiter);
void idle_remove_waiter(struct idle *idle, struct waiter *waiter);

/* Call when a wait or a poll has just been found not to be over. */
struct idle_state idle_update(struct idle *idle, const struct waiter *waiter, int64_t now_ns);

/* The same for a call that a program may be spinning on, which describes itself as `spin`. */
struct idle_state idle_update_spin(struct idle *idle, const struct wait *spin, int64_t now_ns);

/* Whether this thread's wait is only a step of a loop that spins, which speaks for the rank. */
bool idle_is_within_spin(const struct idle *idle, const struct idle_state *state);

static inline int64_t idle_quiet_ns(const struct idle *idle, int64_t now_ns)
{
    return now_ns - idle->moved_ns;
}

/* Gathers what a loop of failed polls waits for, until it `knows_polls`. That costs a
 * description for each poll, so it starts late unless it `is_wanted`. */
void idle_note_poll(struct idle *idle, const struct wait *wait, int64_t now_ns, bool is_wanted);

/* What the whole rank needs. False if the wait of some thread is over. */
bool idle_describe(struct idle *idle, const struct idle_state *state, bool telling,
                   struct wait_for *wait_for);

/* Adds to a record what the other threads are doing, and whether the rank has lately chosen. */
void idle_add_activity(struct idle *idle, int64_t now_ns, struct wait_record *record);

/* Cuts a record's idle time to that in which no thread of the program, or of a hook, has worked. */
void idle_deduct_work(struct idle *idle, int64_t now_ns, struct wait_record *record);

/* See msg_note_choice(). A choice dates from the first call of this after it. */
bool idle_chose_lately(struct idle *idle, int64_t now_ns);

#endif
