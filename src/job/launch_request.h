/* What a rank asks of another's launcher, in order to spawn. All ranks run the same command line.
 */
#ifndef JOB_LAUNCH_REQUEST_H
#define JOB_LAUNCH_REQUEST_H

#include "base/text.h"

/* In a spawned process, it holds the name of the port at which the parent waits. If it is empty,
 * the launcher has that among the job's keys. */
#define PARENT_VARIABLE "WEIR_PARENT"
#define PARENT_KEY "weir-parent"

/* The first argument of mpiexec, when it is to become a rank that another launcher has spawned. The
 * next is a port, to which rank 0 stays connected so that its end is noticed. The rest, joined, are
 * mpiexec's usual arguments in hexadecimal, with a zero byte after each. */
#define SPAWNED_FLAG "--as-spawned"

struct launch_request {
    char *const *words; /* short, with no blanks; up to a null pointer */
    const char *port_name;
    int group_count;
    struct launch_group {
        int rank_count;
        const char *hosts; /* may be NULL */
    } * groups;
};

/* Adds PMI-1's lines for one of the groups. Pure. */
void launch_request_format(const struct launch_request *request, int group, struct text *lines);

#endif
