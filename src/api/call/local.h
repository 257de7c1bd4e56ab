/* The calls that a session can make before the job has met (see runtime_start_locally()). */
#ifndef API_CALL_LOCAL_H
#define API_CALL_LOCAL_H

#include "base/common.h"

/* `name` is that of an MPI function. False is always safe: the call then waits for the engine. */
bool call_needs_no_engine(const char *name);

#endif
