/* A number that all the ranks of a communicator can add to: the shared file pointer.
 *
 * It lives in the memory of rank 0, not in a file, so it needs no file locks and leaves nothing
 * behind. Ranks on that host map it. The others ask rank 0, which answers whenever it is in MPI. */
#ifndef IO_COUNTER_H
#define IO_COUNTER_H

#include "comm/comm.h"

#include <stdatomic.h>

struct counter {
    struct comm *comm;
    _Atomic int64_t *value; /* NULL in a rank that must ask */
    _Atomic int64_t unmapped_value;
    struct request *listening; /* in rank 0, if any rank must ask */
    int64_t asked;
};

/* Collective. It starts at rank 0's `value`, and must not move in memory. */
void counter_open(struct counter *counter, struct comm *comm, int64_t value);

/* Local, once no rank will add to it again. */
void counter_close(struct counter *counter);

/* Returns the value from before. */
int64_t counter_add(struct counter *counter, int64_t amount);

/* For rank 0, while no rank is adding. */
void counter_set(struct counter *counter, int64_t value);

#endif
