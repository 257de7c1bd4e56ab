/* Two-phase I/O, or collective buffering: aggregators merge the small extents of many ranks into
 * large transfers.
 *
 * The ranks first vote on whether that pays; if not, each moves its own data. Otherwise they go
 * through the file in rounds. A round covers one domain for each aggregator, from the lowest
 * position that any rank has yet to move. Every rank has one extent list out at a time, and an
 * aggregator takes in one at a time, so memory is bounded whatever the number of ranks or of
 * extents.
 *
 * A file's collective accesses run one after another, in the background, in the order in which they
 * started. They advance only while the rank is in MPI. So in a nonblocking one, a rank that has no
 * use for merging gives its data to the worker at once, and votes when that is done. */
#ifndef IO_TWO_PHASE_H
#define IO_TWO_PHASE_H

#include "io/transfer.h"

/* Whether the file's collective accesses need two_phase_start(). It is the same in all ranks. */
bool two_phase_is_possible(const struct file *file);

/* The outcome has the bytes that moved. The transfer is copied and its type held. */
struct request *two_phase_start(struct file *file, const struct transfer *transfer, bool blocks);

/* Waits until none is left, which frees the file's communicator for other collectives. */
void two_phase_finish_all(struct file *file);

#endif
