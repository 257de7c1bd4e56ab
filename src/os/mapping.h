/* Whether memory that the program names is there, asked without touching it. */
#ifndef OS_MAPPING_H
#define OS_MAPPING_H

#include "base/common.h"

/* Whether all its pages are mapped. */
bool mapping_covers(const void *memory, size_t bytes);

/* Whether it lies in this thread's stack, below the caller's frame. */
bool mapping_is_dead_stack(const void *memory);

#endif
