/* What can be learned of the program's memory from an address alone. */
#ifndef OS_ALLOCATION_H
#define OS_ALLOCATION_H

#include "base/common.h"

/* Whether the bytes at `low` and before `high` can be read. True where the kernel will not say. */
bool memory_ends_are_readable(uintptr_t low, uintptr_t high);

#endif
