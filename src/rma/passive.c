#include "rma/passive.h"

#include "job/job.h"
#include "os/clock.h"
#include "os/lock.h"
#include "rma/epoch.h"

/* Waiting for a lock on this host. */

struct holder_wait {
    const struct window *window;
    const struct target *target;
    uint64_t word;
};

/* Any change ends the wait, so that what it describes is never a former holder. */
static bool holders_have_changed(void *state)
{
    const struct holder_wait *wait = state;
    return atomic_load(&wait->target->locks->lock) != wait->word;
}

static void holders_describe(void *state, struct wait_for *wait_for)
{
    const struct holder_wait *wait = state;
    int count = lock_holder_count(wait->word);
    wait_for_set_arguments(wait_for, "target %d", wait->target->rank);
    if (count == 1) {
        int holder = window_process(wait->window, lock_sole_holder(wait->word));
        wait_for_set_remark(wait_for, "%s holds the lock",
                            process_table_text(&job.processes, holder).chars);
        wait_for_process(wait_for, holder);
    } else {
        wait_for_set_remark(wait_for, "%d ranks share the lock", count);
        wait_for_member(wait_for, wait->window->comm->local);
    }
}

/* Returns whether the pause goes on. `*end_ns` is 0 at first. */
static bool pause_for_waiters(struct target *target, int64_t *end_ns)
{
    int64_t now_ns = clock_now_ns();
    if (!*end_ns)
        *end_ns = backoff_begin(&target->backoff, now_ns);
    if (now_ns >= *end_ns)
        return false;
    msg_progress(process_msg);
    if (msg_is_oversubscribed(process_msg) || *end_ns - now_ns > BACKOFF_LEAST_NS) {
        int depth = lock_suspend();
        sched_yield();
        lock_resume(depth);
    }
    return true;
}

/* A rank that locks in a loop would always beat a waiter that has to wake first. */
static void let_waiters_pass(struct target *target, enum lock_mode mode)
{
    const struct target_locks *locks = target->locks;
    int64_t end_ns = 0;
    while (atomic_load(&locks->waiters) && lock_admits(atomic_load(&locks->lock), mode))
        if (!pause_for_waiters(target, &end_ns))
            return;
    target->backoff.pause_count = 0;
}

static NOINLINE void contend(const struct window *window, struct target *target,
                             enum lock_mode mode)
{
    struct target_locks *locks = target->locks;
    struct holder_wait state = {window, target, 0};
    let_waiters_pass(target, mode);
    atomic_fetch_add(&locks->waiters, 1);
    while (!target_try_lock(locks, mode, window->rank, &state.word))
        msg_wait(process_msg, &(struct wait){holders_have_changed, holders_describe, &state});
    atomic_fetch_sub(&locks->waiters, 1);
}

/* One target's lock. */

/* A target refuses a lock that it could grant only because others wait for it. */
static NOINLINE void acquire_by_message(struct window *window, struct target *target,
                                        enum lock_mode mode)
{
    struct lock_answer answer;
    int64_t end_ns = 0;
    bool is_awaited;
    do {
        answer = origin_try_lock(window, target, mode);
        is_awaited = answer.status != LOCK_GRANTED && lock_admits(answer.word, mode);
    } while (is_awaited && pause_for_waiters(target, &end_ns));
    if (!is_awaited)
        target->backoff.pause_count = 0;
    if (answer.status != LOCK_GRANTED)
        origin_lock(window, target, mode, answer.word);
}

static void acquire(struct window *window, struct target *target, enum lock_mode mode)
{
    struct target_locks *locks = target->locks;
    uint64_t word;
    target->hold = HOLD_ASKING;
    target->mode = (uint8_t)mode;
    if (!locks)
        acquire_by_message(window, target, mode);
    else if (atomic_load_explicit(&locks->waiters, memory_order_relaxed) ||
             !target_try_lock(locks, mode, window->rank, &word))
        contend(window, target, mode);
    else
        target->backoff.pause_count = 0;
    target->hold = HOLD_TAKEN;
}

/* If this rank uses the target's locks, its operations must be complete there. */
static void release(struct window *window, struct target *target)
{
    if (target->hold == HOLD_TAKEN && target->locks)
        window_release(window, target, target->mode, window->rank);
    else if (target->hold == HOLD_TAKEN)
        origin_start_unlock(window, target);
    target->hold = HOLD_NONE;
}

enum error passive_lock(struct window *window, struct target *target, enum lock_mode mode,
                        bool is_nocheck)
{
    if (window->epoch != EPOCH_LOCK && !epoch_may_open(window))
        return epoch_refuse(window);
    if (target->hold != HOLD_NONE)
        return error_set(ERR_RMA_SYNC, "rank %d is locked already; call MPI_Win_unlock first",
                         target->rank);
    window->epoch = EPOCH_LOCK;
    window->lock_count++;
    if (is_nocheck) {
        atomic_thread_fence(memory_order_seq_cst);
        target->hold = HOLD_ASSUMED;
    } else {
        acquire(window, target, mode);
    }
    target->is_open = true;
    return OK;
}

enum error passive_unlock(struct window *window, struct target *target)
{
    if (window->epoch == EPOCH_LOCK_ALL)
        return epoch_refuse(window);
    if (window->epoch != EPOCH_LOCK || !target->is_open)
        return error_set(ERR_RMA_SYNC, "rank %d is not locked; call MPI_Win_lock first",
                         target->rank);
    enum error error = OK;
    target->is_open = false;
    if (target->hold == HOLD_TAKEN && !target->locks) {
        /* The active message that unlocks also flushes, which saves a round trip. */
        release(window, target);
        error = origin_flush_local(window, target);
    } else {
        if (target->hold == HOLD_ASSUMED || !origin_is_idle(window))
            error = passive_flush(window, target);
        release(window, target);
    }
    window->burst = 0;
    if (--window->lock_count == 0)
        window->epoch = EPOCH_NONE;
    window_poll(window);
    return error;
}

/* Every target's. */

enum error passive_lock_all(struct window *window, bool is_nocheck)
{
    if (!epoch_may_open(window))
        return epoch_refuse(window);
    window->epoch = EPOCH_LOCK_ALL;
    window->is_nocheck = is_nocheck;
    atomic_thread_fence(memory_order_seq_cst);

    /* The program may go on to load and store wherever memory is mapped. */
    for (int i = 0; i < window->node_size && !is_nocheck; i++) {
        struct target *target = &window->targets[window->node_ranks[i]];
        if (target->locks || window->flavor == WINDOW_SHARED)
            acquire(window, target, LOCK_MODE_SHARED);
    }
    return OK;
}

static bool other_thread_has_asked(void *state)
{
    return ((const struct target *)state)->hold != HOLD_ASKING;
}

static void other_thread_describe(void *state, struct wait_for *wait_for)
{
    wait_for_set_arguments(wait_for, "target %d", ((const struct target *)state)->rank);
    wait_for_unknown(wait_for);
}

void passive_lock_late(struct window *window, struct target *target)
{
    if (target->hold == HOLD_NONE)
        acquire(window, target, LOCK_MODE_SHARED);
    else
        msg_wait(process_msg,
                 &(struct wait){other_thread_has_asked, other_thread_describe, target});
}

enum error passive_unlock_all(struct window *window)
{
    if (window->epoch != EPOCH_LOCK_ALL)
        return error_set(ERR_RMA_SYNC, "the window is not locked by MPI_Win_lock_all");
    enum error error = passive_flush(window, NULL);
    for (int rank = 0; rank < window->size && !window->is_nocheck; rank++)
        release(window, &window->targets[rank]);
    window->epoch = EPOCH_NONE;
    return origin_is_idle(window) || origin_flush_local(window, NULL) == OK ? error : ERR_RMA_RANGE;
}
