/* What Valgrind's Memcheck cannot see for itself: that other processes write this one's memory, and
 * that a message may hold bytes that nobody reads, such as a struct's padding. Outside Valgrind,
 * each of these is a few instructions that do nothing. None is on the path of a short message
 * within a host. */
#ifndef OS_MEMCHECK_H
#define OS_MEMCHECK_H

#include "base/common.h"

bool memcheck_is_running(void);

/* Another process, or an adapter, has written these bytes or may write them at any time. */
void memcheck_define(const void *memory, size_t bytes);

/* For shared memory that only the library uses: whatever is read there counts as initialised, even
 * where this process once stored padding. It must be tracked again before it is unmapped. */
void memcheck_untrack(const void *memory, size_t bytes);
void memcheck_track(const void *memory, size_t bytes);

/* Around a system call that is given a payload, or untracked memory. */
void memcheck_mute(void);
void memcheck_unmute(void);

#endif
