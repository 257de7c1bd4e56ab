/* Stands between the library and the kernel, so that a test can count reads and writes, and can
 * hold one up at the worst moment. */
#ifndef TESTS_MPI_IO_INTERCEPT_H
#define TESTS_MPI_IO_INTERCEPT_H

#include "scratch.h"

#include <stdatomic.h>
#include <sys/syscall.h>

static struct {
    atomic_long reads, writes, bytes;
    void (*_Atomic after_call)(void); /* in whichever thread made it */
} intercepted;

static inline ssize_t intercept(long result, atomic_long *count)
{
    void (*after_call)(void) = intercepted.after_call;
    if (after_call && result >= 0)
        after_call();
    ++*count;
    intercepted.bytes += result;
    return result;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,misc-definitions-in-headers) */
__attribute__((visibility("default"))) ssize_t pread(int file, void *data, size_t bytes, off_t at)
{
    return intercept(syscall(SYS_pread64, file, data, bytes, at), &intercepted.reads);
}

__attribute__((visibility("default"))) ssize_t pwrite(int file, const void *data, size_t bytes,
                                                      off_t at)
{
    return intercept(syscall(SYS_pwrite64, file, data, bytes, at), &intercepted.writes);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name,misc-definitions-in-headers) */

static inline void intercept_afresh(void (*after_call)(void))
{
    intercepted.reads = intercepted.writes = intercepted.bytes = 0;
    intercepted.after_call = after_call;
}

#endif
