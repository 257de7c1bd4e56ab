/* The one lock around the library. It exists only under MPI_THREAD_MULTIPLE, or beside a thread
 * of the library's that makes progress; until then these calls do nothing. It is recursive, because
 * users' callbacks may call MPI, and a thread gives it up only while it waits, makes progress or
 * runs a user's callback.
 *
 * Most programs that ask for that level call from one thread, so the lock is biased: a thread that
 * has taken it many times in a row goes on to take it with plain stores, since an atomic operation
 * would wait for the last message's cache line. Another thread revokes the bias with membarrier(),
 * which supplies the fence that the biased thread left out. */
#ifndef OS_LOCK_H
#define OS_LOCK_H

#include "os/processor.h"

#include <stdatomic.h>

/* Each belongs to one thread for good, so that one which has lost the bias unawares can spoil no
 * other's depth. */
struct lock_bias {
    uintptr_t thread;
    _Atomic uint32_t depth; /* written only by that thread */
};

/* Never NULL. Both are for the functions below. */
extern struct lock_bias *_Atomic lock_bias;
extern atomic_int lock_queue_length;

/* The calling thread must be the only one in the library, and does not hold the lock after. */
void lock_enable(void);
bool lock_is_enabled(void);

/* The same for a thread of the library's: the program's still call one at a time. */
void lock_enable_for_library(void);
bool lock_is_in_use(void); /* for either reason */

/* Does ahead of time what would make this thread's first turn slow for the others. */
void lock_prepare_to_contend(void);

/* For a thread that holds no level. It never waits. */
bool lock_try_acquire(void);

void lock_acquire(void);
void lock_release(void);

/* Gives up every level that this thread holds, and takes them back. */
int lock_suspend(void);
void lock_resume(int depth);

/* Whether another thread is queueing for the lock. */
static inline bool lock_is_wanted(void)
{
    return atomic_load_explicit(&lock_queue_length, memory_order_relaxed) > 0;
}

/* lock_acquire() with no call. False unless this thread has the bias, and holds no level yet. */
static ALWAYS_INLINE bool lock_try_biased(void)
{
    struct lock_bias *bias = atomic_load_explicit(&lock_bias, memory_order_acquire);
    if (UNLIKELY(bias->thread != processor_thread_pointer() ||
                 atomic_load_explicit(&bias->depth, memory_order_relaxed) != 0))
        return false;
    /* Either revoke_bias() sees this store, or the load sees that of revoke_bias(). */
    atomic_store_explicit(&bias->depth, 1, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    if (LIKELY(atomic_load_explicit(&lock_bias, memory_order_acquire) == bias))
        return true;
    atomic_store_explicit(&bias->depth, 0, memory_order_release);
    return false;
}

/* lock_release() by a thread that holds the lock, with no call if it has the bias. */
static ALWAYS_INLINE void lock_release_held(void)
{
    struct lock_bias *bias = atomic_load_explicit(&lock_bias, memory_order_acquire);
    if (UNLIKELY(bias->thread != processor_thread_pointer())) {
        lock_release();
        return;
    }
    /* Pairs with the load in revoke_bias(). */
    atomic_store_explicit(&bias->depth,
                          atomic_load_explicit(&bias->depth, memory_order_relaxed) - 1,
                          memory_order_release);
}

#endif
