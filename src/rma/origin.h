/* The origin's side of active messages: sending them, and waiting for their replies.
 *
 * Active messages are blocking sends, so msg/'s credits hold a flood back. Replies are counted
 * here, and an origin that awaits too many waits: a quarter of the budget for all windows together,
 * and for each target its share of that, so that all origins together cannot fill a target either.
 */
#ifndef RMA_ORIGIN_H
#define RMA_ORIGIN_H

#include "rma/active_message.h"
#include "rma/operation.h"

/* Each returns with the origin's buffers perhaps still in use. */
void origin_access(struct rma_operation *access);
/* For a put or get with no gaps, which then counts as a message with a reply. False if refused. */
bool origin_access_by_rma(struct rma_operation *access);
void origin_swap(struct window *window, struct target *target, int64_t offset, const void *value,
                 const void *expected, void *old, size_t bytes);

/* Each waits for the active messages sent so far to `target`, or to everybody if that is NULL:
 * until their buffers are free, or until the target has carried them out. Each then reports any
 * refusal. */
enum error origin_flush_local(struct window *window, struct target *target);
enum error origin_flush(struct window *window, struct target *target);

/* Whether there is nothing to wait for or report. */
static inline bool origin_is_idle(const struct window *window)
{
    return !window->is_served || (list_is_empty(&window->unconfirmed) &&
                                  list_is_empty(&window->replies) && window->refuser == UNDEFINED);
}

/* Refused if the lock is in the way, or if others wait for it. */
struct lock_answer origin_try_lock(struct window *window, struct target *target,
                                   enum lock_mode mode);

/* Waits until the target grants its lock. `word` is from the refusal, and names whom for. */
void origin_lock(struct window *window, struct target *target, enum lock_mode mode, uint64_t word);

/* Also flushes. Needs origin_flush_local() after, to know that it is done. */
void origin_start_unlock(struct window *window, struct target *target);

/* Forgets the replies that are awaited. */
void origin_stop(void);

#endif
