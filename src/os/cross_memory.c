#include "os/cross_memory.h"

#include "os/ancestors.h"
#include "os/isolation.h"
#include "os/memcheck.h"

#include <sys/prctl.h>
#include <sys/uio.h>
#include <unistd.h>

/* The kernel moves under 2 GiB in a call. */
#define STEP_BYTES GIB

enum { NOBODY = 0, ANYBODY = -1 };

static int admitted = NOBODY;

void cross_memory_admit_below(int ancestor)
{
    admitted = ancestor;
    prctl(PR_SET_PTRACER, (unsigned long)ancestor, 0, 0, 0);
}

void cross_memory_admit_anybody(void)
{
    admitted = ANYBODY;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
}

void cross_memory_admit(int pid)
{
    if (admitted == ANYBODY || !isolation_is_number(pid))
        return;
    int ancestor = admitted == NOBODY ? getpid() : admitted;
    while (ancestor > 0 && !ancestors_include(pid, ancestor))
        ancestor = ancestors_parent(ancestor);
    if (ancestor > 0)
        cross_memory_admit_below(ancestor);
}

static struct iovec remote_span(uint64_t address, size_t bytes)
{
    return (struct iovec){(void *)(uintptr_t)address, bytes};
}

bool cross_memory_read(int pid, void *to, uint64_t address, size_t bytes, uint64_t guard_address,
                       uint64_t *guard)
{
    if (!isolation_is_number(pid))
        return false;
    for (size_t done = 0, step; done < bytes; done += step) {
        step = MIN(bytes - done, STEP_BYTES);
        size_t guard_bytes = guard && done + step == bytes ? sizeof *guard : 0;
        struct iovec here[] = {{(char *)to + done, step}, {guard, guard_bytes}};
        struct iovec there[] = {remote_span(address + done, step),
                                remote_span(guard_address, guard_bytes)};
        if (process_vm_readv(pid, here, 2, there, 2, 0) != (ssize_t)(step + guard_bytes))
            return false;
    }
    return true;
}

bool cross_memory_write(int pid, uint64_t address, const void *from, size_t bytes)
{
    if (!isolation_is_number(pid))
        return false;
    for (size_t done = 0, step; done < bytes; done += step) {
        step = MIN(bytes - done, STEP_BYTES);
        struct iovec here = {(char *)from + done, step};
        struct iovec there = remote_span(address + done, step);
        memcheck_mute();
        ssize_t written = process_vm_writev(pid, &here, 1, &there, 1, 0);
        memcheck_unmute();
        if (written != (ssize_t)step)
            return false;
    }
    return true;
}
