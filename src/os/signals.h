/* Keeping the program's signals for the program's own threads. A thread starts with its creator's
 * mask, so whatever may start one, in Weir or in a library that it loads, goes between these calls.
 * Otherwise a signal that the program later blocks, to sigwait() for it, would kill the rank. */
#ifndef OS_SIGNALS_H
#define OS_SIGNALS_H

#include "base/common.h"

#include <pthread.h>
#include <signal.h>

/* Returns the mask to restore. Faults stay open: a blocked one kills without calling a handler. */
static inline sigset_t signals_block(void)
{
    const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    return before;
}

static inline void signals_restore(const sigset_t *mask)
{
    pthread_sigmask(SIG_SETMASK, mask, NULL);
}

/* "SEGV" for SIGSEGV, and "RT" for any real-time signal. glibc has this only from 2.32 on. */
const char *signals_abbreviation(int signal);

#endif
