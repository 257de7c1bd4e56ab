#include "os/allocation.h"

#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

/* NOLINTBEGIN(performance-no-int-to-ptr): these addresses may belong to no object */

bool memory_ends_are_readable(uintptr_t low, uintptr_t high)
{
    char ends[2];
    struct iovec here = {ends, sizeof ends}, there[] = {{(void *)low, 1}, {(void *)(high - 1), 1}};
    ssize_t bytes = process_vm_readv(getpid(), &here, 1, there, COUNT_OF(there), 0);
    return bytes == sizeof ends || (bytes < 0 && errno != EFAULT);
}

/* NOLINTEND(performance-no-int-to-ptr) */
