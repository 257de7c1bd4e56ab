/* A job that this process starts by running Weir's mpiexec as its child.
 *
 * That mpiexec is told to end the job if this process ends first. A process that exits in good
 * order therefore waits for its jobs, and takes on the status of one that has failed. */
#ifndef DYNAMIC_CHILD_JOB_H
#define DYNAMIC_CHILD_JOB_H

#include "base/error.h"

struct child_job;

/* `words` are the command line, and `variables` the whole environment. */
enum error child_job_start(char *const *words, char *const *variables, struct child_job **child);

/* A new descriptor for a socket that hangs up when no process of the job is left; or -1. */
int child_job_lifeline(const struct child_job *child);

/* Ends the job if it is running, and forgets it. Returns its exit status. */
int child_job_abandon(struct child_job *child);

/* It has been met, and is now to be waited for. */
void child_job_keep(struct child_job *child);

/* Call when the engine has stopped. If an exit handler stopped it, the wait may have had its turn
 * too early, and now gets another. */
void child_jobs_await_at_exit(void);

#endif
