#include "os/lock.h"

#include <pthread.h>
#include <stdatomic.h>

static bool enabled;
static pthread_mutex_t mutex = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
static atomic_int queueing;
static _Thread_local int depth;

void lock_enable(void)
{
    enabled = true;
}

bool lock_is_enabled(void)
{
    return enabled;
}

static void take(void)
{
    if (pthread_mutex_trylock(&mutex) == 0)
        return;
    atomic_fetch_add_explicit(&queueing, 1, memory_order_relaxed);
    pthread_mutex_lock(&mutex);
    atomic_fetch_sub_explicit(&queueing, 1, memory_order_relaxed);
}

void lock_acquire(void)
{
    if (enabled && depth++ == 0)
        take();
}

void lock_release(void)
{
    if (depth > 0 && --depth == 0)
        pthread_mutex_unlock(&mutex);
}

int lock_suspend(void)
{
    int held = depth;
    depth = 0;
    if (held > 0)
        pthread_mutex_unlock(&mutex);
    return held;
}

void lock_resume(int held)
{
    if (held > 0)
        take();
    depth = held;
}

bool lock_is_wanted(void)
{
    return atomic_load_explicit(&queueing, memory_order_relaxed) > 0;
}
