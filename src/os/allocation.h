/* What can be learned of the program's memory from an address alone. */
#ifndef OS_ALLOCATION_H
#define OS_ALLOCATION_H

#include "base/common.h"

/* Whether the bytes at `low` and before `high` can be read. True where the kernel will not say. */
bool memory_ends_are_readable(uintptr_t low, uintptr_t high);

struct allocation {
    uintptr_t start;
    size_t bytes; /* what malloc_usable_size() would give, which may be more than was asked for */
};

/* The live block of glibc's malloc() that has that byte. It is found among the first 65,536 of the
 * main thread's heap, and in a mapping, up to 2 MiB from its start. */
bool allocation_find(uintptr_t address, struct allocation *found);

#endif
