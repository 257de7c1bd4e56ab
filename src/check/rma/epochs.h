/* The life of a window and its epochs, for api/ to report. Unless it says otherwise, each of these
 * comes just before the library does the same, and bears a call that is about to fail. */
#ifndef CHECK_RMA_EPOCHS_H
#define CHECK_RMA_EPOCHS_H

#include "check/rma/state.h"

/* After the window has been made. Collective. */
void check_rma_created(struct window *window);

/* The program has asked where a member's memory is mapped. */
void check_rma_shared(struct window *window);

/* Collective, once nothing can fail. */
void check_rma_free(struct window *window);

/* The second comes after the fence, and is collective. */
void check_rma_fence(struct window *window, unsigned assertions);
void check_rma_fenced(struct window *window);

void check_rma_post(struct window *window, const struct rank_map *origins, unsigned assertions);
void check_rma_start(struct window *window, const struct rank_map *targets, unsigned assertions);
void check_rma_complete(struct window *window);

/* After the exposure has ended. */
void check_rma_waited(struct window *window);

/* `target` is RANK_ANY for all. */
void check_rma_lock(struct window *window, int target, bool is_exclusive, unsigned assertions);
void check_rma_unlock(struct window *window, int target);
void check_rma_flush(struct window *window, int target, bool is_local);

/* Stages of check.c. */
void check_rma_begin(void);
void check_rma_finalize(void);

#endif
