#include "heap_account.h"

#include <malloc.h>

/* Link-time optimisation does not know of --wrap. */
#define WRAPPER __attribute__((used))

struct heap_account *heap_payer;

static void *book(void *block, int sign)
{
    if (heap_payer && block) {
        heap_payer->bytes += sign * (int64_t)malloc_usable_size(block);
        heap_payer->peak_bytes = MAX(heap_payer->peak_bytes, heap_payer->bytes);
    }
    return block;
}

WRAPPER void *__wrap_malloc(size_t bytes)
{
    return book(__real_malloc(bytes), 1);
}

WRAPPER void *__wrap_calloc(size_t count, size_t item_bytes)
{
    return book(__real_calloc(count, item_bytes), 1);
}

WRAPPER void *__wrap_reallocarray(void *old, size_t count, size_t item_bytes)
{
    return book(__real_reallocarray(book(old, -1), count, item_bytes), 1);
}

WRAPPER void __wrap_free(void *block)
{
    __real_free(book(block, -1));
}
