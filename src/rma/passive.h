/* Passive-target synchronization: locks and flushes.
 *
 * A lock is held when the call that asks for it returns, except that MPI_Win_lock_all() leaves
 * other hosts until the first operation on each. A lock that is free is granted even if others
 * wait, but only after a pause (backoff.h). */
#ifndef RMA_PASSIVE_H
#define RMA_PASSIVE_H

#include "rma/origin.h"
#include "rma/spin.h"

/* `is_nocheck` is MPI_MODE_NOCHECK: nobody will want a conflicting lock, so none is taken. */
enum error passive_lock(struct window *window, struct target *target, enum lock_mode mode,
                        bool is_nocheck);
enum error passive_lock_all(struct window *window, bool is_nocheck);

enum error passive_unlock(struct window *window, struct target *target);
enum error passive_unlock_all(struct window *window);

void passive_lock_late(struct window *window, struct target *target);

/* Call before an operation on a target that is not direct. */
static inline void passive_prepare(struct window *window, struct target *target)
{
    if (window->epoch == EPOCH_LOCK_ALL && target->hold < HOLD_TAKEN && !window->is_nocheck)
        passive_lock_late(window, target);
}

/* Completes this rank's operations at `target`, or at every rank if that is NULL. */
static ALWAYS_INLINE enum error passive_flush(struct window *window, struct target *target)
{
    /* Without this, a later load could pass the stores of a direct put. */
    atomic_thread_fence(memory_order_seq_cst);
    window->burst = 0;
    window_poll(window);
    return LIKELY(origin_is_idle(window)) ? OK : origin_flush(window, target);
}

/* Frees the buffers of those operations. */
static ALWAYS_INLINE enum error passive_flush_local(struct window *window, struct target *target)
{
    atomic_thread_fence(memory_order_acquire);
    window_poll(window);
    if (LIKELY(origin_is_idle(window))) {
        window->burst = 0;
        return OK;
    }
    return origin_flush_local(window, target);
}

#endif
