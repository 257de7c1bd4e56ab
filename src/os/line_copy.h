/* Copies to and from memory that another core has just used, or is about to.
 *
 * The best instructions for that differ between processors, and with the distance between the two
 * cores, which a virtual machine is not told. So each kind of copy has two methods, and now and
 * then a real copy is made half by each, and timed. Either method gives the same bytes. */
#ifndef OS_LINE_COPY_H
#define OS_LINE_COPY_H

#include "base/memory.h"

#include <stdatomic.h>

/* Below this, memcpy() is a loop of vector moves itself. */
enum { LINE_COPY_LEAST_BYTES = 2048 };

/* What the trials of one kind of copy have shown. All zeros is a start. Threads may lose each
 * other's updates, which does no harm. */
struct copy_trials {
    atomic_int lead; /* of the second method: a running mean of the time that it saved */
    atomic_uint count, countdown;
};

void line_copy_long_in(void *to, const void *from, size_t bytes);
void line_copy_long_out(void *to, const void *from, size_t bytes);

/* A long copy may go through this many parts at once. */
enum { LINE_COPY_PARTS = 4 };

static inline size_t line_copy_part_bytes(size_t bytes)
{
    size_t part = bytes / LINE_COPY_PARTS / CACHE_LINE_BYTES * CACHE_LINE_BYTES;
    /* Or they would all compete for the same sets of the first-level cache. */
    return part % (2 * KIB) == 0 ? part - 5 * (size_t)CACHE_LINE_BYTES : part;
}

/* Gives line_copy_out() a start, while the caller finds out where the data goes. */
static inline void line_copy_prefetch(const char *from, size_t bytes)
{
    enum { START_BYTES = 4 * CACHE_LINE_BYTES };
    if (bytes < LINE_COPY_LEAST_BYTES)
        return;
    size_t part = line_copy_part_bytes(bytes);
    for (size_t at = 0; at < START_BYTES; at += CACHE_LINE_BYTES)
        for (size_t i = 0; i < LINE_COPY_PARTS; i++)
            __builtin_prefetch(from + i * part + at);
}

/* Into such memory. */
static ALWAYS_INLINE void line_copy_in(void *to, const void *from, size_t bytes)
{
    if (LIKELY(bytes < LINE_COPY_LEAST_BYTES))
        memory_copy(to, from, bytes);
    else
        line_copy_long_in(to, from, bytes);
}

/* Out of it. */
static ALWAYS_INLINE void line_copy_out(void *to, const void *from, size_t bytes)
{
    if (LIKELY(bytes < LINE_COPY_LEAST_BYTES))
        memory_copy(to, from, bytes);
    else
        line_copy_long_out(to, from, bytes);
}

/* Into lines that the reader still has in its cache, by way of main memory if that is faster
 * than taking them back. `to` starts a line, and `trials` are for that reader alone. */
void line_copy_over(struct copy_trials *trials, void *to, const void *from, size_t bytes);

/* Whether the kernel, which copies by the string instruction, is known to read another core's lines
 * faster than vector moves do. Only line_copy_out() finds out. */
bool line_copy_favours_kernel(void);

#endif
