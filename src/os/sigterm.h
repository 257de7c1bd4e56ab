/* A handler for SIGTERM that would bury the reason for a job's end. */
#ifndef OS_SIGTERM_H
#define OS_SIGTERM_H

#include "base/common.h"

/* Whether it is PETSc's own, which prints an error on each rank and calls MPI_Abort. False if the
 * program may have had PETSc call another. */
bool sigterm_only_complains(void);

#endif
