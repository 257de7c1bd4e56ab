/* Whether the memory that the program gives to a window is there for as long as the window is. */
#ifndef CHECK_RMA_LIFETIME_H
#define CHECK_RMA_LIFETIME_H

#include "check/rma/state.h"

/* The present call gives it. */
void check_rma_new_memory(const void *base, size_t bytes);

/* The present call is MPI_Free_mem(). */
void check_rma_free_memory(const void *base);

/* Call this before anything that allocates, which could take the memory if it has been freed.
 * The window is not `is_in_use` if the call frees it. */
void lifetime_check(struct checked_window *checked, bool is_in_use);

#endif
