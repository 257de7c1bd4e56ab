/* A target's own loads and stores of its window, where they can be known.
 *
 * A store shows where the memory is not what an origin found or left there. That names no line, and
 * misses loads; so a few bytes, where an origin is expected, are watched as well (touch.h). */
#ifndef CHECK_RMA_OWN_MEMORY_H
#define CHECK_RMA_OWN_MEMORY_H

#include "check/rma/state.h"

/* What holds for all the accesses that are judged together. */
struct judgement {
    const struct check_site *site; /* the call that does it */
    bool is_exposure;              /* they are of the epoch that MPI_Win_post() began */
    bool is_complete;              /* no write is missing from them */
    bool locks_order;
};

/* No origin may be at work on the window during any of these. */

void own_memory_follow(struct checked_window *checked);
void own_memory_forget(struct checked_window *checked);

/* `accesses` are sorted by their first bytes. */
void own_memory_judge(struct checked_window *checked, const struct access_list *accesses,
                      const struct judgement *judgement);

/* Whether the snapshot shows a change that is not that of one of those accesses, and where.
 * Common practice is to deny stores even where gets have filled the window, so those do not count.
 */
bool own_memory_was_stored(const struct checked_window *checked, const struct access_list *accesses,
                           int64_t *offset);

#endif
