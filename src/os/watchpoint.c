#include "os/watchpoint.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* x86 traps after the instruction, and other processors before it. */
#if defined(__x86_64__)
enum { HIT_OFFSET = 0 };
#else
enum { HIT_OFFSET = 1 };
#endif

/* A page for the header, and one that all the hits fit, so that the ring never wraps. */
static size_t page_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

size_t watchpoint_fit(const void *address, size_t bytes)
{
    size_t fit = HW_BREAKPOINT_LEN_8;
    while (fit > bytes || (uintptr_t)address % fit != 0)
        fit /= 2;
    return fit;
}

bool watchpoint_open(struct watchpoint *watchpoint, const void *address, size_t bytes,
                     bool sees_loads)
{
    static bool is_refused;
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_BREAKPOINT,
        .size = sizeof attributes,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_IP,
        .disabled = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .bp_type = sees_loads ? HW_BREAKPOINT_RW : HW_BREAKPOINT_W,
        .bp_addr = (uintptr_t)address,
        .bp_len = bytes,
    };
    if (is_refused)
        return false;
    int descriptor =
        (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (descriptor < 0) {
        is_refused = errno != ENOSPC;
        return false;
    }
    void *ring = mmap(NULL, 2 * page_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (ring == MAP_FAILED) {
        close(descriptor);
        return false;
    }
    ioctl(descriptor, PERF_EVENT_IOC_REFRESH, WATCHPOINT_HIT_LIMIT);
    *watchpoint = (struct watchpoint){descriptor, ring};
    return true;
}

void watchpoint_close(struct watchpoint *watchpoint)
{
    if (!watchpoint->ring)
        return;
    ioctl(watchpoint->descriptor, PERF_EVENT_IOC_DISABLE, 0); /* a forked child may have it too */
    munmap(watchpoint->ring, 2 * page_bytes());
    close(watchpoint->descriptor);
    watchpoint->ring = NULL;
}

int watchpoint_take(struct watchpoint *watchpoint, uintptr_t hits[WATCHPOINT_HIT_LIMIT])
{
    struct perf_event_mmap_page *ring = watchpoint->ring;
    if (!ring)
        return 0;
    /* Pairs with the kernel's store, after it has written a record. */
    uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
    int count = 0;
    struct {
        struct perf_event_header header;
        uint64_t address;
    } record;
    for (uint64_t at = ring->data_tail; at < head && at + sizeof record <= ring->data_size;
         at += record.header.size) {
        memcpy(&record, (const char *)ring + ring->data_offset + at, sizeof record);
        if (record.header.type == PERF_RECORD_SAMPLE && count < WATCHPOINT_HIT_LIMIT)
            hits[count++] = (uintptr_t)record.address + HIT_OFFSET;
    }
    ring->data_tail = head;
    return count;
}
