#include "base/memory.h"

#include "base/error.h"

#include <sys/mman.h>

static void *checked(void *memory, size_t count, size_t item_bytes)
{
    if (!memory)
        fatal("out of memory: could not allocate %.0f bytes; give the job more memory, or check "
              "`ulimit -v`",
              (double)count * (double)item_bytes);
    return memory;
}

void *memory_allocate(size_t bytes)
{
    return checked(malloc(MAX(bytes, 1)), 1, bytes);
}

void *memory_aligned(size_t bytes, size_t alignment)
{
    return checked(aligned_alloc(alignment, round_up(MAX(bytes, 1), alignment)), 1, bytes);
}

void *memory_zeroed(size_t count, size_t item_bytes)
{
    return checked(calloc(MAX(count, 1), MAX(item_bytes, 1)), count, item_bytes);
}

void *memory_resize(void *old, size_t count, size_t item_bytes)
{
    return checked(reallocarray(old, MAX(count, 1), MAX(item_bytes, 1)), count, item_bytes);
}

void *memory_extend(void *old, size_t old_count, size_t count, size_t item_bytes)
{
    char *items = memory_resize(old, count, item_bytes);
    memset(items + old_count * item_bytes, 0, (count - old_count) * item_bytes);
    return items;
}

void *memory_duplicate(const void *from, size_t bytes)
{
    void *copy = memory_allocate(bytes);
    memory_copy(copy, from, bytes);
    return copy;
}

char *string_duplicate(const char *from)
{
    return memory_duplicate(from, strlen(from) + 1);
}

void memory_populate(void *memory, size_t bytes)
{
    enum { POPULATE_WRITE = 23 }; /* MADV_POPULATE_WRITE, which headers before Linux 5.14 lack */
    enum { PAGE_BYTES = 4096, WORTH_A_CALL_BYTES = 8 * PAGE_BYTES };
    size_t skipped = -(uintptr_t)memory % PAGE_BYTES;
    if (bytes >= WORTH_A_CALL_BYTES)
        madvise((char *)memory + skipped, bytes - skipped, POPULATE_WRITE); /* only a hint */
}

void *memory_resident(size_t bytes)
{
    void *memory = memory_allocate(bytes);
    memory_populate(memory, bytes);
    return memory;
}
