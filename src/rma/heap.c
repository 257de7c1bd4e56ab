#include "rma/heap.h"

#include <sys/mman.h>

enum {
    SMALLEST_SHIFT = 12, /* a page on most machines, and the alignment that every block has */
    LARGEST_SHIFT = 40,
    KEPT_SHIFT = 22, /* up to here, a freed block keeps its pages, which are dear to fault in */
};

struct pool {
    struct shared_name name;
    char *memory;
    uint64_t vacant; /* a bit for each block */
};

static struct pool pools[LARGEST_SHIFT + 1];

/* Untouched blocks cost only address space, but a job may have a limit on that too. */
static unsigned block_count(unsigned shift)
{
    return (unsigned)MAX(MIN(64 * MIB >> shift, 64), shift <= 30 ? 4 : 1);
}

static bool pool_open(struct pool *pool, unsigned shift)
{
    void *memory;
    unsigned count = block_count(shift);
    if (shared_create("weir-alloc-mem", (size_t)count << shift, &pool->name, &memory) != OK)
        return false;
    pool->memory = memory;
    pool->vacant = UINT64_MAX >> (64 - count);
    return true;
}

void *heap_allocate(size_t bytes, size_t alignment)
{
    if (bytes > (size_t)1 << LARGEST_SHIFT || alignment > (size_t)1 << SMALLEST_SHIFT)
        return NULL;
    unsigned shift = SMALLEST_SHIFT;
    while ((size_t)1 << shift < bytes)
        shift++;
    struct pool *pool = &pools[shift];
    if ((!pool->memory && !pool_open(pool, shift)) || !pool->vacant)
        return NULL;
    size_t block = (size_t)__builtin_ctzll(pool->vacant);
    pool->vacant &= pool->vacant - 1;
    return pool->memory + (block << shift);
}

static struct pool *pool_of(const void *memory, uint64_t *offset)
{
    for (struct pool *pool = pools + SMALLEST_SHIFT; pool <= pools + LARGEST_SHIFT; pool++) {
        *offset = (uintptr_t)memory - (uintptr_t)pool->memory;
        if (pool->memory && *offset < pool->name.bytes)
            return pool;
    }
    return NULL;
}

enum heap_verdict heap_free(void *block)
{
    uint64_t offset;
    struct pool *pool = pool_of(block, &offset);
    if (!pool)
        return HEAP_FOREIGN;
    unsigned shift = (unsigned)(pool - pools);
    uint64_t bytes = UINT64_C(1) << shift, bit = UINT64_C(1) << (offset >> shift);
    if (offset % bytes != 0 || pool->vacant & bit)
        return HEAP_NO_BLOCK;
    pool->vacant |= bit;
    if (shift > KEPT_SHIFT)
        (void)madvise(block, bytes, MADV_REMOVE);
    return HEAP_FREED;
}

void heap_locate(const void *memory, size_t bytes, struct heap_place *place)
{
    uint64_t offset;
    const struct pool *pool = pool_of(memory, &offset);
    if (pool && bytes > 0 && bytes <= pool->name.bytes - offset)
        *place = (struct heap_place){pool->name, offset};
}
