/* What the checks do around every MPI call. */
#ifndef CHECK_CALLS_H
#define CHECK_CALLS_H

#include "base/common.h"

/* These run under the library's lock. A call that does not need MPI is open to any thread. */
void check_call_enter(const char *call, const void *return_address, bool needs_mpi);
void check_call_leave(void);

/* A call also leaves before it runs a user's callback, and does this after. */
void check_call_resume(void);

#endif
