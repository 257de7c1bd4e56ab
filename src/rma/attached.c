#include "rma/attached.h"

#include "base/memory.h"
#include "os/memcheck.h"

#include <inttypes.h>

/* How many regions start at or below `address`. */
static size_t count_up_to(const struct attached *attached, uintptr_t address)
{
    size_t low = 0, high = attached->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (attached->regions[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

enum error attached_add(struct attached *attached, const void *base, size_t bytes)
{
    struct attached_region added = {(uintptr_t)base, (uintptr_t)base + bytes};
    size_t place = count_up_to(attached, added.start);

    /* An empty region goes before one with the same start, so a search finds the one that counts.
     */
    while (bytes == 0 && place > 0 && attached->regions[place - 1].start == added.start)
        place--;
    for (size_t i = place ? place - 1 : 0;
         i < attached->count && attached->regions[i].start < added.end; i++) {
        const struct attached_region *other = &attached->regions[i];
        if (added.start < other->end)
            return error_set(ERR_RMA_ATTACH,
                             "the %zu bytes at %p overlap the %zu attached at %#" PRIxPTR
                             "; detach those first",
                             bytes, base, (size_t)(other->end - other->start), other->start);
    }
    if (attached->count == attached->capacity) {
        attached->capacity = MAX(2 * attached->capacity, 8);
        attached->regions = memory_resize(attached->regions, attached->capacity, sizeof added);
    }
    struct attached_region *at = &attached->regions[place];
    memmove(at + 1, at, (attached->count++ - place) * sizeof *at);
    *at = added;
    memcheck_define(base, bytes);
    return OK;
}

enum error attached_remove(struct attached *attached, const void *base)
{
    size_t after = count_up_to(attached, (uintptr_t)base);
    if (after == 0 || attached->regions[after - 1].start != (uintptr_t)base)
        return error_set(ERR_BASE, "base is %p, where no attached memory starts", base);
    struct attached_region *at = &attached->regions[after - 1];
    memmove(at, at + 1, (attached->count-- - after) * sizeof *at);
    return OK;
}

void attached_destroy(struct attached *attached)
{
    free(attached->regions);
}

bool attached_covers(const struct attached *attached, uintptr_t start, size_t bytes)
{
    size_t next = count_up_to(attached, start);
    if (next == 0 || bytes > UINTPTR_MAX - start)
        return false;
    uintptr_t reach = attached->regions[next - 1].end;
    while (reach < start + bytes && next < attached->count &&
           attached->regions[next].start <= reach) {
        reach = MAX(reach, attached->regions[next].end);
        next++;
    }
    return reach >= start + bytes;
}
