#include "os/lock.h"

#include "os/futex.h"

#include <linux/membarrier.h>
#include <pthread.h>

enum {
    /* Revoking takes microseconds, which this many cheaper turns repay. */
    TURNS_BEFORE_BIAS = 256,
    BIAS_COUNT = 64, /* later threads always use the mutex */
    REVOKE_SPINS = 256,
};

/* A thread that lets go without having seen the revocation wakes nobody. */
#define REVOKE_NAP_NS (200 * MICROSECOND_NS)

static struct lock_bias nobody;
struct lock_bias *_Atomic lock_bias = &nobody;
static struct lock_bias *_Atomic latest_bias = &nobody; /* revoked or not */
atomic_int lock_queue_length;

static bool enabled, serves_program;
static pthread_mutex_t mutex = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
static _Thread_local int mutex_depth;

/* Written under the mutex. */
static struct lock_bias biases[BIAS_COUNT];
static uintptr_t latest_thread;
static unsigned turns;
static bool can_revoke;

static long membarrier(int command)
{
    return system_call(SYS_membarrier, command, 0, 0, 0);
}

void lock_enable_for_library(void)
{
    if (enabled)
        return;
    long commands = membarrier(MEMBARRIER_CMD_QUERY);
    can_revoke = commands > 0 && (commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED);
    enabled = true;
}

void lock_enable(void)
{
    lock_enable_for_library();
    serves_program = true;
}

bool lock_is_enabled(void)
{
    return serves_program;
}

bool lock_is_in_use(void)
{
    return enabled;
}

void lock_prepare_to_contend(void)
{
    membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
}

/* Registering takes milliseconds in a process with threads, so it waits until a second thread
 * calls. If a filter has since forbidden the call, a pause serves: no store takes that long. */
static void fence_all_threads(void)
{
    if (membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED) == 0)
        return;
    lock_prepare_to_contend();
    can_revoke = membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED) == 0;
    for (int64_t until_ns = clock_now_ns() + MILLISECOND_NS;
         !can_revoke && clock_now_ns() < until_ns;)
        processor_yield();
}

static COLD void revoke_bias(struct lock_bias *bias)
{
    atomic_store(&lock_bias, &nobody);
    atomic_fetch_add_explicit(&lock_queue_length, 1, memory_order_relaxed);
    fence_all_threads();
    /* Pairs with the stores that lower the depth. */
    uint32_t depth;
    for (int spins = 0; (depth = atomic_load_explicit(&bias->depth, memory_order_acquire));) {
        if (spins++ < REVOKE_SPINS)
            processor_relax();
        else
            futex_wait(&bias->depth, depth, REVOKE_NAP_NS);
    }
    atomic_fetch_sub_explicit(&lock_queue_length, 1, memory_order_relaxed);
}

static void take_mutex(int depth)
{
    if (pthread_mutex_trylock(&mutex) != 0) {
        atomic_fetch_add_explicit(&lock_queue_length, 1, memory_order_relaxed);
        pthread_mutex_lock(&mutex);
        atomic_fetch_sub_explicit(&lock_queue_length, 1, memory_order_relaxed);
    }
    struct lock_bias *bias = atomic_load_explicit(&lock_bias, memory_order_relaxed);
    if (bias != &nobody)
        revoke_bias(bias);
    mutex_depth = depth;
}

/* A new thread may have the pointer of one that has ended, and then takes over its entry. */
static COLD void grant_bias(uintptr_t thread)
{
    for (struct lock_bias *bias = biases; bias < biases + BIAS_COUNT; bias++) {
        if (!bias->thread)
            bias->thread = thread;
        if (bias->thread == thread) {
            /* Pair with the loads of these: whoever sees the entry sees its thread. */
            atomic_store_explicit(&latest_bias, bias, memory_order_release);
            atomic_store_explicit(&lock_bias, bias, memory_order_release);
            return;
        }
    }
}

static void give_mutex(void)
{
    uintptr_t thread = processor_thread_pointer();
    turns = thread == latest_thread && !lock_is_wanted() ? turns + 1 : 0;
    latest_thread = thread;
    if (turns == TURNS_BEFORE_BIAS && can_revoke)
        grant_bias(thread);
    mutex_depth = 0;
    pthread_mutex_unlock(&mutex);
}

/* How many levels this thread holds by the bias, which may be under revocation. */
static int biased_depth(void)
{
    const struct lock_bias *bias = atomic_load_explicit(&latest_bias, memory_order_acquire);
    return bias->thread == processor_thread_pointer()
               ? (int)atomic_load_explicit(&bias->depth, memory_order_relaxed)
               : 0;
}

/* For a thread that holds the lock by the bias, until which no other can be granted that. */
static void set_biased_depth(int depth)
{
    struct lock_bias *bias = atomic_load_explicit(&latest_bias, memory_order_relaxed);
    atomic_store_explicit(&bias->depth, (uint32_t)depth, memory_order_release);
    if (depth == 0 && lock_is_wanted())
        futex_wake_all(&bias->depth);
}

void lock_acquire(void)
{
    if (!enabled || lock_try_biased())
        return;
    if (biased_depth() > 0)
        set_biased_depth(biased_depth() + 1);
    else if (mutex_depth > 0)
        mutex_depth++;
    else
        take_mutex(1);
}

bool lock_try_acquire(void)
{
    if (pthread_mutex_trylock(&mutex) != 0)
        return false;
    struct lock_bias *bias = atomic_load_explicit(&lock_bias, memory_order_relaxed);
    if (bias != &nobody && atomic_load_explicit(&bias->depth, memory_order_relaxed) == 0) {
        atomic_store(&lock_bias, &nobody);
        fence_all_threads();
    }
    /* Pairs with the stores that lower the depth. Its thread may have got in before the fence. */
    if (atomic_load_explicit(&bias->depth, memory_order_acquire) == 0 &&
        atomic_load_explicit(&lock_bias, memory_order_relaxed) == &nobody) {
        mutex_depth = 1;
        return true;
    }
    atomic_store_explicit(&lock_bias, bias, memory_order_release);
    pthread_mutex_unlock(&mutex);
    return false;
}

NOINLINE void lock_release(void)
{
    if (biased_depth() > 0)
        set_biased_depth(biased_depth() - 1);
    else if (mutex_depth == 1)
        give_mutex();
    else if (mutex_depth > 1)
        mutex_depth--;
}

int lock_suspend(void)
{
    if (!enabled)
        return 0;
    int held = biased_depth();
    if (held > 0)
        set_biased_depth(0);
    else if ((held = mutex_depth) > 0)
        give_mutex();
    return held;
}

void lock_resume(int held)
{
    if (held == 0)
        return;
    if (lock_try_biased())
        set_biased_depth(held);
    else
        take_mutex(held);
}
