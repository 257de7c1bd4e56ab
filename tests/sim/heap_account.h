/* Books the heap to simulated ranks. The linker's --wrap brings malloc() and its like here. */
#ifndef TESTS_SIM_HEAP_ACCOUNT_H
#define TESTS_SIM_HEAP_ACCOUNT_H

#include "base/common.h"

struct heap_account {
    int64_t bytes, peak_bytes;
};

/* Pays for all that is allocated, and is credited with all that is freed. May be NULL. */
extern struct heap_account *heap_payer;

/* These are booked to nobody. */
void *__real_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t item_bytes);
void *__real_reallocarray(void *old, size_t count, size_t item_bytes);
void __real_free(void *block);

#endif
