/* Finds bound ranks whose threads queue for their CPUs while others of the job's are idle. A rank
 * that nobody asked to bind is given those too. If somebody did ask, they are told, once. */
#ifndef TOOLS_MPIEXEC_THREAD_WATCH_H
#define TOOLS_MPIEXEC_THREAD_WATCH_H

#include "tools/mpiexec/plan.h"

struct watched_rank {
    int pid; /* 0 once it has ended */
    int crowded_looks;
};

/* Looks at a proxy's ranks if that is due, and returns when it next is. */
int64_t thread_watch_attend(const struct launch_plan *plan, struct watched_rank *ranks,
                            int first_rank, int count);

#endif
