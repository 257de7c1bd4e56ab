/* Copies between the address spaces of two processes on one host. Containers and security modules
 * may refuse them, so every caller needs another way. */
#ifndef OS_CROSS_MEMORY_H
#define OS_CROSS_MEMORY_H

#include "base/common.h"

/* Lets other processes of this user copy to and from this one, where Yama would forbid it. */
void cross_memory_allow(void);

/* If `guard` is given, it gets the word at `guard_address`, read after all the data. */
bool cross_memory_read(int pid, void *to, uint64_t address, size_t bytes, uint64_t guard_address,
                       uint64_t *guard);
bool cross_memory_write(int pid, uint64_t address, const void *from, size_t bytes);

#endif
