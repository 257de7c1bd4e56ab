/* What this process's children, and theirs, are doing. It reads all of /proc, so ask seldom. */
#ifndef OS_DESCENDANTS_H
#define OS_DESCENDANTS_H

#include "base/common.h"

struct descendants_usage {
    int64_t processor_ns; /* of all their threads, and of the children that they have reaped */
    bool is_any_active;   /* one runs, or waits for a processor or a disk */
};

struct descendants_usage descendants_read_usage(void);

#endif
