/* Sleeping on a word that other processes share. */
#ifndef OS_FUTEX_H
#define OS_FUTEX_H

#include "os/clock.h"
#include "os/memcheck.h"

#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Returns at once unless the word holds `expected`, and may return early. */
static inline void futex_wait(_Atomic uint32_t *word, uint32_t expected, int64_t timeout_ns)
{
    struct timespec timeout = {timeout_ns / SECOND_NS, timeout_ns % SECOND_NS};
    memcheck_mute();
    syscall(SYS_futex, word, FUTEX_WAIT, expected, &timeout, NULL, 0);
    memcheck_unmute();
}

static inline void futex_wake_all(_Atomic uint32_t *word)
{
    memcheck_mute();
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
    memcheck_unmute();
}

#endif
