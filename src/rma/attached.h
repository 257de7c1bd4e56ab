/* The memory that is attached to a dynamic window: regions in order of address, none overlapping.
 */
#ifndef RMA_ATTACHED_H
#define RMA_ATTACHED_H

#include "base/error.h"

struct attached_region {
    uintptr_t start, end;
};

/* All zeros is an empty set. */
struct attached {
    struct attached_region *regions;
    size_t count, capacity;
};

enum error attached_add(struct attached *attached, const void *base, size_t bytes);
enum error attached_remove(struct attached *attached, const void *base);
void attached_destroy(struct attached *attached);

/* Whether every one of those bytes is attached, in one region or in several that touch. */
bool attached_covers(const struct attached *attached, uintptr_t start, size_t bytes);

#endif
