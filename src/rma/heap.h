/* Memory for MPI_Alloc_mem() that other processes of the host can map, so that a window created
 * over it is as fast as an allocated one.
 *
 * Each power of two has one shared pool of at most 64 blocks, made on first use. That bounds the
 * file descriptors that the heap keeps; past it, the caller falls back on ordinary memory. */
#ifndef RMA_HEAP_H
#define RMA_HEAP_H

#include "os/shared.h"

/* Plain data: attach `name`, and add `offset`. */
struct heap_place {
    struct shared_name name;
    uint64_t offset;
};

/* NULL if the heap has no such block. `alignment` is a power of two. */
void *heap_allocate(size_t bytes, size_t alignment);

enum heap_verdict { HEAP_FREED, HEAP_FOREIGN, HEAP_NO_BLOCK };

/* HEAP_NO_BLOCK: the address is in the heap, but no allocated block starts there. */
enum heap_verdict heap_free(void *block);

/* Leaves `place` alone unless the heap holds all those bytes. */
void heap_locate(const void *memory, size_t bytes, struct heap_place *place);

#endif
