/* One-sided operations, as their origin records them. */
#ifndef CHECK_RMA_ORIGIN_H
#define CHECK_RMA_ORIGIN_H

#include "check/array.h"
#include "check/rma/state.h"
#include "rma/operation.h"

/* Starts the operation by calling `start`, and checks it. A compare-and-swap has the operation
 * OP_COMPARE_AND_SWAP of conflict.h. */
enum error check_rma_operation(const struct check_site *site, struct rma_operation *operation,
                               enum error (*start)(struct rma_operation *operation, void *state),
                               void *state);

/* One of the origin's buffers, and the target's description of the same data. */
void check_rma_types(const struct check_site *site, const struct typed_array *origin,
                     const struct datatype *target_type, size_t bytes);

/* The present call is about to complete the operations on one target, or on all with RANK_ANY. */
void origin_complete(struct checked_window *checked, int target, bool is_local);

/* Sends a target the accesses that it can judge now, in packets like `model`. Those of active
 * epochs go only if the epoch has ended. Returns how many packets. */
int origin_hand_over(struct checked_window *checked, struct window_peer *peer, bool ends_epoch,
                     struct check_packet model);

#endif
