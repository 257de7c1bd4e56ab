/* Allocation for the library's own bookkeeping. A rank that cannot get it cannot keep MPI's
 * promises to its peers, so failure ends the job with a message. Release with free(). */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include "base/common.h"

#include <stdlib.h>
#include <string.h>

void *memory_allocate(size_t bytes) __attribute__((malloc, returns_nonnull));
/* For memory that is about to be written all over: its pages come at once, not a fault each. */
void *memory_resident(size_t bytes);
void memory_populate(void *memory, size_t bytes);

void *memory_aligned(size_t bytes, size_t alignment) __attribute__((malloc, returns_nonnull));
void *memory_zeroed(size_t count, size_t item_bytes) __attribute__((malloc, returns_nonnull));
void *memory_resize(void *old, size_t count, size_t item_bytes) __attribute__((returns_nonnull));
/* Makes an array of `old_count` items longer. The new ones are zeros. */
void *memory_extend(void *old, size_t old_count, size_t count, size_t item_bytes);
void *memory_duplicate(const void *from, size_t bytes) __attribute__((returns_nonnull));
char *string_duplicate(const char *from) __attribute__((returns_nonnull));

/* memcpy() for up to 32 bytes: two overlapping moves and no call. Null pointers are fine when there
 * is nothing to copy. */
static ALWAYS_INLINE void memory_copy_short(void *to, const void *from, size_t bytes)
{
    char *out = to;
    const char *in = from;
    if (LIKELY(bytes - 8 <= 8)) {
        memcpy(out, in, 8);
        memcpy(out + bytes - 8, in + bytes - 8, 8);
    } else if (bytes > 16) {
        memcpy(out, in, 16);
        memcpy(out + bytes - 16, in + bytes - 16, 16);
    } else if (bytes >= 4) {
        memcpy(out, in, 4);
        memcpy(out + bytes - 4, in + bytes - 4, 4);
    } else if (bytes > 0) {
        out[0] = in[0];
        out[bytes / 2] = in[bytes / 2];
        out[bytes - 1] = in[bytes - 1];
    }
}

/* The same for any length, where it is often tiny. */
static ALWAYS_INLINE void memory_copy(void *to, const void *from, size_t bytes)
{
    if (bytes - 8 > 8 && bytes > 32)
        memcpy(to, from, bytes);
    else
        memory_copy_short(to, from, bytes);
}

#endif
