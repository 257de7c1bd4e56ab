/* What job.c needs of whatever started this process. There is one of these for each protocol. */
#ifndef JOB_LAUNCHER_H
#define JOB_LAUNCHER_H

#include "base/error.h"
#include "job/attendance.h"
#include "job/launch_request.h"

/* The fields of `struct job` that a launcher knows. */
struct launch_info {
    int rank, size, appnum;
    int host_count; /* 0, except under Weir's own mpiexec, which keeps to one host */
    int pid;        /* of its process above all of this host's ranks; 0 if that is unknown */
    char name[64];
    bool wants_open_start; /* given to the launcher */
    int leader;            /* of an open start; other launchers leave it at START_CLOSED */
};

enum { START_CLOSED = -1 };

struct launcher {
    enum error (*join)(struct launch_info *info);
    void (*put)(const char *key, const void *value, size_t bytes);
    void (*fence)(void);
    void (*get)(int process, const char *key, void *value, size_t bytes);
    void (*leave)(bool may_rejoin);
    enum error (*rejoin)(struct launch_info *info); /* needs to set only the leader */
    bool needs_joint_leave;                         /* see job_needs_joint_leave() */

    /* Where it has put the ranks, as census_row() reads it; empty if it does not say. For use after
     * the first fence, and valid until the next call here. A job of one has none. */
    const char *(*process_mapping)(void);

    /* Only in an open start. See job_attendance(). */
    struct attendance (*attend)(bool is_ready, int first_needed, int needed_count);

    /* As in job.h. A job of one has none of these, and only PMI-1 has the last. */
    int (*slot_count)(void);
    enum error (*spawn)(const struct launch_request *request);
    const char *(*parent_port)(void);

    /* Waits, perhaps for ever, until the launcher answers or ends this process. It never calls
     * fatal(), and may run while another thread waits in one of the others. A job of one has none.
     */
    void (*abort)(int status);
};

extern const struct launcher launcher_none, launcher_pmi, launcher_pmix;

#endif
