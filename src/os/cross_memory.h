/* Copies between the address spaces of two processes on one host. Containers and security modules
 * may refuse them, so every caller needs another way. */
#ifndef OS_CROSS_MEMORY_H
#define OS_CROSS_MEMORY_H

#include "base/common.h"

/* Where Yama keeps a user's processes from each other's memory, these lift that for some of them.
 * It can make only one exception: for a process and all that are below it. */
void cross_memory_admit_below(int ancestor);
void cross_memory_admit_anybody(void);

/* Adds a process of a connected job, by widening the exception to their nearest common ancestor. */
void cross_memory_admit(int pid);

/* In the copies, `pid` is what isolation_id() gave there. */

/* If `guard` is given, it gets the word at `guard_address`, read after all the data. */
bool cross_memory_read(int pid, void *to, uint64_t address, size_t bytes, uint64_t guard_address,
                       uint64_t *guard);
bool cross_memory_write(int pid, uint64_t address, const void *from, size_t bytes);

#endif
