/* What ranks leave running after a job that went well, which is never killed. mpiexec waits while
 * it works, as a compressor does, since a batch system would end it with the job's script. It does
 * not wait for what mostly sleeps, as a monitor or a daemon does, since that may be for ever. */
#ifndef TOOLS_MPIEXEC_LEFTOVERS_H
#define TOOLS_MPIEXEC_LEFTOVERS_H

#include "base/common.h"

enum leftovers_state { LEFTOVERS_UNKNOWN, LEFTOVERS_WORKING, LEFTOVERS_IDLE };

/* All zeros at first. */
struct leftovers {
    enum leftovers_state state; /* idle is final */
    int64_t due_ns, processor_ns;
    int look_count;
};

/* Looks at this process's descendants if that is due. Returns whether the state has changed. */
bool leftovers_attend(struct leftovers *leftovers);

#endif
