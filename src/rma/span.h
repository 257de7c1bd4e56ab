/* Spans: runs of whole pages, cut from arenas. Free neighbours are always merged.
 *
 * A shared page is dear to fault in, so freed spans keep theirs, up to SPAN_CACHE_BYTES in all.
 * Past that, the spans freed longest ago give them back, and an arena goes with its last page. */
#ifndef RMA_SPAN_H
#define RMA_SPAN_H

#include "rma/arena.h"

#define SPAN_PAGE_BYTES (4 * KIB)

/* The most that glibc's malloc() leaves untrimmed. */
#define SPAN_CACHE_BYTES (64 * MIB)

struct heap_span {
    struct list in_bin; /* first, or Valgrind would call a free span possibly lost */
    char *start;
    size_t bytes;
    struct arena *arena;
    struct heap_span *before, *after; /* in the arena */

    /* Of a free span. Outside the warm range it has no pages. */
    bool is_free;
    char *warm_start, *warm_end;
    struct list in_cache;
};

/* `bytes` is a multiple of SPAN_PAGE_BYTES. NULL, with the error set, if there is no memory. */
struct heap_span *span_allocate(size_t bytes, bool is_zeroed);
void span_free(struct heap_span *span);

#endif
