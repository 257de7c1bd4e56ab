/* What this process may use of the host's processors, and hints to them. */
#ifndef OS_PROCESSOR_H
#define OS_PROCESSOR_H

#include "base/common.h"
#include "os/system_call.h"

enum { PROCESSOR_MASK_WORDS = 64 };

/* A bit for each processor that this process may run on. */
void processor_read_affinity(uint64_t mask[PROCESSOR_MASK_WORDS]);

/* How many processors' worth of time its control group allows; INT_MAX if there is no quota. */
int processor_quota(void);

/* The size of a core's second-level cache, or a usual one if the system does not say. */
size_t processor_own_cache_bytes(void);

/* For the body of a spin loop. */
static inline void processor_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* Differs between the living threads of a process, and is never 0. */
static inline uintptr_t processor_thread_pointer(void)
{
#if defined(__x86_64__)
    uintptr_t pointer;
    __asm__("mov %%fs:0, %0" : "=r"(pointer)); /* gcc has the builtin here only since 11 */
    return pointer;
#else
    return (uintptr_t)__builtin_thread_pointer();
#endif
}

/* Lets another process run. Unlike sched_yield(), it touches no further page. */
static inline void processor_yield(void)
{
    system_call(SYS_sched_yield, 0, 0, 0, 0);
}

/* Starts to take ownership of a cache line that is about to be written. */
static inline void processor_prefetch_for_write(const void *line)
{
#if defined(__x86_64__)
    __asm__("prefetchw %0" : : "m"(*(const char *)line));
#else
    __builtin_prefetch(line, 1);
#endif
}

#endif
