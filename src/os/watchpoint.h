/* Hardware watchpoints on the calling thread, through perf_event_open(2). They raise no signal and
 * see no system call: the kernel only notes where the thread was. A processor has about four, and a
 * container or kernel.perf_event_paranoid may refuse them all. */
#ifndef OS_WATCHPOINT_H
#define OS_WATCHPOINT_H

#include "base/common.h"

/* Each hit costs a trap, so a watchpoint turns itself off after this many. */
enum { WATCHPOINT_HIT_LIMIT = 64 };

struct watchpoint {
    int descriptor;
    struct perf_event_mmap_page *ring;
};

/* How many of the first of those bytes one watchpoint can cover. `bytes` is not 0. */
size_t watchpoint_fit(const void *address, size_t bytes);

/* It sees stores, and loads if asked. False if there is none to be had. */
bool watchpoint_open(struct watchpoint *watchpoint, const void *address, size_t bytes,
                     bool sees_loads);
void watchpoint_close(struct watchpoint *watchpoint);

/* Takes the hits since the last call, and returns their count. Each is an address just past the
 * start of the instruction, as a return address is. There is no system call. */
int watchpoint_take(struct watchpoint *watchpoint, uintptr_t hits[WATCHPOINT_HIT_LIMIT]);

#endif
