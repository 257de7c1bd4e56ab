/* The shortest path for a barrier, and for small reductions and broadcasts: a flat shared area,
 * with the data in the slots. What counts is the time from seeing the others' slots to publishing
 * the next one, so whatever can be is done while the lines cross between cores. */
#ifndef COLL_SHM_FAST_PATH_H
#define COLL_SHM_FAST_PATH_H

#include "coll/collective.h"

struct coll_comm;

/* These do what collective_run() does, and fall back on it. */
enum error collective_barrier(struct coll_comm *comm);
enum error collective_allreduce(struct coll_comm *comm, const struct reduction *reduction);
enum error collective_reduce(struct coll_comm *comm, const struct reduction *reduction, int root);
enum error collective_bcast(struct coll_comm *comm, const struct buffer *data, int root);

#endif
