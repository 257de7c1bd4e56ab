/* The locks on one rank's part of a window. They lie in memory that all the window's ranks
 * on that host share, whatever the kind of window. Those ranks use them directly, and the owner
 * uses them on behalf of everybody else, so that both ways exclude each other. */
#ifndef RMA_LOCKS_H
#define RMA_LOCKS_H

#include "os/processor.h"

#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>

enum lock_mode { LOCK_MODE_NONE, LOCK_MODE_SHARED, LOCK_MODE_EXCLUSIVE };

/* Memory is striped by its place within a page, which is the same wherever it is mapped. */
enum {
    STRIPE_COUNT = 8,
    STRIPE_BYTES = 4096 / STRIPE_COUNT,
    ALL_STRIPES = (1 << STRIPE_COUNT) - 1
};

struct target_locks {
    /* The lock of MPI_Win_lock(): the sum of lock_share() over its holders. */
    alignas(CACHE_LINE_BYTES) _Atomic uint64_t lock;
    _Atomic uint32_t waiters; /* each adds itself, and a holder that sees any must wake the host */
    uint64_t padding_bytes;   /* before the owner's part; it writes this once, while creating */

    /* An atomic operation holds those of the stripes that it touches, for one fragment at most and
     * never across a wait. A mutex costs no more than one atomic instruction, and serves every type
     * and operation alike. */
    struct {
        alignas(CACHE_LINE_BYTES) atomic_bool is_held;
    } accumulate_mutexes[STRIPE_COUNT];
};

/* From the lowest bit: a count of holders, the exclusive bit, and the sum of the holders' ranks.
 * The sum is how a report can name a sole holder. */
enum { LOCK_EXCLUSIVE_BIT = 1 << 24, LOCK_RANK_SHIFT = 25 };

static inline uint64_t lock_share(enum lock_mode mode, int rank)
{
    uint64_t exclusive = mode == LOCK_MODE_EXCLUSIVE ? LOCK_EXCLUSIVE_BIT : 0;
    return (uint64_t)rank << LOCK_RANK_SHIFT | exclusive | 1;
}

static inline int lock_holder_count(uint64_t word)
{
    return (int)(word & (LOCK_EXCLUSIVE_BIT - 1));
}

static inline int lock_sole_holder(uint64_t word)
{
    return (int)(word >> LOCK_RANK_SHIFT);
}

static inline bool lock_admits(uint64_t word, enum lock_mode mode)
{
    return mode == LOCK_MODE_EXCLUSIVE ? word == 0 : !(word & LOCK_EXCLUSIVE_BIT);
}

/* On failure, `*word` is the lock as it stood in the way. */
static inline bool target_try_lock(struct target_locks *locks, enum lock_mode mode, int rank,
                                   uint64_t *word)
{
    /* Pairs with target_unlock(): the last holder's stores are visible. */
    *word = atomic_load(&locks->lock);
    while (lock_admits(*word, mode))
        if (atomic_compare_exchange_weak(&locks->lock, word, *word + lock_share(mode, rank)))
            return true;
    return false;
}

/* Returns whether anybody waits. A waiter counts itself before it reads the lock, and this reads
 * the count after it changes the lock, so one of the two sees the other. */
static inline bool target_unlock(struct target_locks *locks, enum lock_mode mode, int rank)
{
    atomic_fetch_sub(&locks->lock, lock_share(mode, rank));
    return atomic_load(&locks->waiters) != 0;
}

/* A bit for each stripe that those bytes touch. */
static ALWAYS_INLINE unsigned stripes_of(const void *at, size_t bytes)
{
    size_t first = (uintptr_t)at / STRIPE_BYTES % STRIPE_COUNT;
    size_t end_bytes = (uintptr_t)at % STRIPE_BYTES + bytes;
    if (LIKELY(end_bytes <= STRIPE_BYTES))
        return 1U << first;
    size_t count = MIN((end_bytes + STRIPE_BYTES - 1) / STRIPE_BYTES, STRIPE_COUNT);
    unsigned run = ((1U << count) - 1) << first;
    return (run | run >> STRIPE_COUNT) & ALL_STRIPES;
}

/* In rising order, so that no two holders wait for each other. */
static ALWAYS_INLINE void accumulate_lock(struct target_locks *locks, unsigned stripes)
{
    /* A holder that takes longer than this has probably lost its CPU. */
    enum { PATIENT_SPINS = 200 };

    for (unsigned later = stripes & (stripes - 1); UNLIKELY(later); later &= later - 1)
        processor_prefetch_for_write(&locks->accumulate_mutexes[__builtin_ctz(later)]);
    for (; stripes; stripes &= stripes - 1) {
        atomic_bool *is_held = &locks->accumulate_mutexes[__builtin_ctz(stripes)].is_held;
        /* Pairs with accumulate_unlock(). */
        while (UNLIKELY(atomic_exchange_explicit(is_held, true, memory_order_acquire)))
            for (uint64_t spins = 0; atomic_load_explicit(is_held, memory_order_relaxed);)
                if (spins++ < PATIENT_SPINS)
                    processor_relax();
                else
                    sched_yield();
    }
}

static ALWAYS_INLINE void accumulate_unlock(struct target_locks *locks, unsigned stripes)
{
    for (; stripes; stripes &= stripes - 1)
        atomic_store_explicit(&locks->accumulate_mutexes[__builtin_ctz(stripes)].is_held, false,
                              memory_order_release);
}

#endif
