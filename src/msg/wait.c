#include "msg/wait.h"

#include "msg/attend.h"
#include "msg/engine/engine.h"
#include "msg/engine/request.h"
#include "msg/progress.h"
#include "msg/publish.h"
#include "os/clock.h"
#include "os/lock.h"
#include "os/processor.h"
#include "watch/recorder.h"

/* Waking costs tens of microseconds, so a rank with a processor of its own stays awake for long
 * enough to hide that. It offers the processor meanwhile, in case other jobs share the host. */
#define SPIN_NS (50 * MICROSECOND_NS)
#define AWAKE_NS (10 * MILLISECOND_NS)

/* On an oversubscribed host, the rank that is waited for probably needs this very processor. */
enum { QUICK_YIELDS = 8, OVERSUBSCRIBED_YIELDS = 32 };

/* See link/shm/doorbell.h. */
#define LINGER_NS (3 * MICROSECOND_NS)

enum { POLLS_PER_LOOK = 8, POLLS_PER_RARE_LOOK = 128 };

static bool look_once_more(struct msg *msg, const struct wait *wait, int64_t now_ns)
{
    do {
        if (msg_progress(msg) || wait->is_over(wait->state))
            return true;
    } while (msg_now_ns(msg) - now_ns < LINGER_NS);
    return msg->queries.has_news;
}

static void nap(struct msg *msg, const struct wait *wait, int64_t now_ns, int64_t timeout_ns)
{
    struct platform *platform = msg->platform;
    uint32_t ticket = platform->arm(platform);
    if (!look_once_more(msg, wait, now_ns)) {
        msg->progress.sleeper_count++;
        platform->sleep(platform, ticket, timeout_ns);
        msg->progress.sleeper_count--;
        msg_tick_soon(msg);
    }
    platform->disarm(platform);
}

static bool yield_pays(struct platform *platform, int yields)
{
    return yields < OVERSUBSCRIBED_YIELDS && !platform->many_are_parked(platform);
}

static NOINLINE void wait_slowly(struct msg *msg, const struct wait *wait)
{
    struct platform *platform = msg->platform;
    int64_t since_ns = msg_now_ns(msg);
    struct waiter waiter = {.wait = wait,
                            .origin = call_origin,
                            .since_ns = since_ns,
                            .booked_ns = since_ns,
                            .blamed = UNDEFINED};
    uint64_t busy_calls = msg->activity.busy_calls;
    int yields = 0;
    idle_add_waiter(&msg->idle, &waiter);
    for (;;) {
        bool moved = msg_progress(msg);
        if (wait->is_over(wait->state))
            break;
        int64_t now_ns = msg_now_ns(msg);
        if (recorder_profile)
            publish_waited(&waiter, now_ns, false);
        int64_t timeout_ns = attend_to_wait(msg, &waiter, now_ns);
        int64_t quiet_ns = idle_quiet_ns(&msg->idle, now_ns);
        if (busy_calls != msg->activity.busy_calls)
            yields = 0;
        busy_calls = msg->activity.busy_calls;

        if (moved || timeout_ns == 0)
            platform->give_way(platform, false);
        else if (quiet_ns < AWAKE_NS &&
                 (!platform->oversubscribed || yield_pays(platform, yields++)))
            platform->give_way(platform, platform->oversubscribed || quiet_ns > SPIN_NS);
        else
            nap(msg, wait, now_ns, timeout_ns);
        call_origin = waiter.origin; /* other threads may have been in */
    }
    if (recorder_profile)
        publish_waited(&waiter, msg_now_ns(msg), true);
    idle_remove_waiter(&msg->idle, &waiter);
    if (list_is_empty(&msg->activity.waiters))
        publish_running(msg);
    if (msg->progress.background == BACKGROUND_HELD)
        msg_want_background(msg);
}

static ALWAYS_INLINE bool spin_quickly(struct msg *msg, const struct wait *wait)
{
    for (int spins = msg->progress.quick_spins; spins >= 0; spins--) {
        bool moved = msg_progress(msg);
        if (wait->is_over(wait->state))
            return true;
        if (UNLIKELY(lock_is_wanted()))
            break;
        if (!moved)
            processor_relax();
    }
    return false;
}

/* Each turn on a shared processor starts with cold caches, so it touches as little as it can. */
static NOINLINE bool yield_quickly(struct msg *msg, const struct wait *wait)
{
    for (int yields = 0; yields < QUICK_YIELDS; yields++) {
        bool moved = msg_progress(msg);
        if (wait->is_over(wait->state))
            return true;
        if (moved)
            continue;
        if (!yield_pays(msg->platform, yields))
            return false;
        msg->platform->give_way(msg->platform, true);
        if (wait->is_over(wait->state))
            return true;
    }
    return false;
}

bool msg_may_yield(const struct msg *msg)
{
    return msg->platform->oversubscribed && !msg->platform->threaded && !recorder_profile;
}

static ALWAYS_INLINE bool is_over_at_once(struct msg *msg, const struct wait *wait)
{
    if (!wait->is_over(wait->state))
        return false;
    /* Progress may move what the wait has found, so it looks again. */
    return !msg_progress_is_due(msg) || (msg_progress(msg), wait->is_over(wait->state));
}

NOINLINE void msg_wait(struct msg *msg, const struct wait *wait)
{
    if (is_over_at_once(msg, wait))
        return;
    if (msg_may_yield(msg) ? yield_quickly(msg, wait) : spin_quickly(msg, wait))
        msg->activity.epoch++;
    else
        wait_slowly(msg, wait);
}

static NOINLINE void give_way_after_poll(struct platform *platform)
{
    struct origin origin = call_origin;
    /* A sample that yielded at each poll would take long, and find every cache cold. */
    platform->give_way(platform, platform->oversubscribed && !work_is_sampling());
    call_origin = origin;
}

/* Reading the clock costs more than the rest of a poll, so it is rare unless a peer is waiting. */
static bool poll_is_due_a_look(struct msg *msg)
{
    uint64_t count = ++msg->progress.failed_polls;
    return msg->progress.has_paused || msg->idle.is_gathering ||
           (count % POLLS_PER_LOOK == 0 &&
            (count % POLLS_PER_RARE_LOOK == 0 || attention_is_wanted(msg)));
}

bool msg_poll(struct msg *msg, const struct wait *wait)
{
    if (is_over_at_once(msg, wait))
        return true;
    bool moved = msg_progress_unless_idle(msg);
    if (moved && wait->is_over(wait->state))
        return true;
    msg->activity.chose = true;
    if (UNLIKELY(poll_is_due_a_look(msg))) {
        msg->progress.has_paused = false;
        attend_to_poll(msg, wait);
    }
    struct platform *platform = msg->platform;
    if (!moved && UNLIKELY(platform->oversubscribed || (platform->threaded && lock_is_wanted())))
        give_way_after_poll(platform);
    return false;
}

static bool is_complete(void *request)
{
    return ((struct request *)request)->complete;
}

static void describe(void *request, struct wait_for *wait_for)
{
    request_describe(request, wait_for);
}

void request_wait(struct request *request)
{
    if (!request->complete)
        msg_wait(request->msg, &(struct wait){is_complete, describe, request});
}

NOINLINE enum error request_finish(struct request *request, struct outcome *outcome)
{
    request_wait(request);
    enum error error = request_result(request);
    if (outcome)
        *outcome = request->outcome;
    enum error retire_error = request_retire(request);
    return error ? error : retire_error;
}
