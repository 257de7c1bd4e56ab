/* Copies to and from memory that another core has just used, or is about to. */
#ifndef OS_LINE_COPY_H
#define OS_LINE_COPY_H

#include "base/memory.h"

/* Below this, memcpy() is a loop of vector moves itself. */
enum { LINE_COPY_LEAST_BYTES = 2048 };

void line_copy_long(void *to, const void *from, size_t bytes);

static ALWAYS_INLINE void line_copy(void *to, const void *from, size_t bytes)
{
    if (LIKELY(bytes < LINE_COPY_LEAST_BYTES))
        memory_copy(to, from, bytes);
    else
        line_copy_long(to, from, bytes);
}

/* Whether this processor hands data to another core faster through main memory than by writing
 * over lines that the other has in its cache. */
bool line_copy_gains_from_memory(void);

/* Writes straight to main memory. `to` starts a cache line. */
void line_copy_to_memory(void *to, const void *from, size_t bytes);

#endif
