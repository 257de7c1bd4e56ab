/* Runs a job on this host, and decides when and how it ends. The first cause is the one reported,
 * after all of the ranks' output. The job's name is mpiexec's process number. */
#ifndef TOOLS_MPIEXEC_SUPERVISOR_H
#define TOOLS_MPIEXEC_SUPERVISOR_H

#include "tools/mpiexec/plan.h"

/* As many as the library allows: see link/shm/host.h. */
enum { HOST_RANK_LIMIT = 4096 };

/* Returns mpiexec's exit status, once no rank is left. See leftovers.h for their children. */
int supervisor_run(const struct launch_plan *plan);

#endif
