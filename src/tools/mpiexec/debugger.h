/* The MPIR process acquisition interface, through which a parallel debugger finds the ranks. */
#ifndef TOOLS_MPIEXEC_DEBUGGER_H
#define TOOLS_MPIEXEC_DEBUGGER_H

#include "tools/mpiexec/plan.h"

/* `pid` speaks PMI for the rank, so it is the MPI program and not its wrapper. When the last rank
 * is known, a debugger stops mpiexec in here, which holds them all in MPI_Init. */
void debugger_note_rank(const struct launch_plan *plan, int rank, int pid);

#endif
