/* The first program of a rank that Hydra or PRRTE starts for MPI_Comm_spawn. job/launch_request.h
 * describes its arguments. */
#ifndef TOOLS_MPIEXEC_SPAWNED_H
#define TOOLS_MPIEXEC_SPAWNED_H

#include "job/launch_request.h"

/* `words` are those after SPAWNED_FLAG. */
_Noreturn void spawned_become_rank(char *const *words);

#endif
