/* Gathers, scatters and allgathers. Large blocks travel straight between the users' buffers. Small
 * ones are packed into a row, host by host, so that one message can carry many. */
#ifndef COLL_GATHER_H
#define COLL_GATHER_H

#include "coll/schedule.h"

plan_function plan_gather, plan_scatter, plan_allgather;

/* Whether blocks of that size go straight between the root and each rank, in one packet. */
bool rooted_is_short(struct coll_comm *comm, size_t block_bytes);

/* A blocking gather or scatter of such blocks, which lie in a row at the root's `all`. It sends the
 * same messages as the plan, and needs a schedule only if one has to wait. */
enum error rooted_run_short(struct coll_comm *comm, enum collective_kind kind, int root, char *all,
                            struct buffer own);

#endif
