/* Who takes part in an open start (see job_enter()), as Weir's mpiexec tells it. */
#ifndef JOB_ATTENDANCE_H
#define JOB_ATTENDANCE_H

#include "base/common.h"

struct attendance {
    int gone_count;       /* ranks that have exited without joining; any other may yet join */
    bool leader_is_ready; /* it has put its keys, and made the memory that the others attach */
};

#endif
