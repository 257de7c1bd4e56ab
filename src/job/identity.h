/* What tells this job, and its hosts, from those of any other. Names will not do: a launcher's are
 * unique only among its own jobs, or only while they run. */
#ifndef JOB_IDENTITY_H
#define JOB_IDENTITY_H

#include "base/error.h"

/* A stage of start-up, before the ranks meet. It draws a new id for each start. */
enum error job_identity_start(void);

/* The first call of either may ask the launcher. The key is the same in all processes of a host. */
uint64_t job_id(void);
uint64_t job_host_key(void);

/* Calls process_table_open(). It asks the launcher once for each host. */
void job_open_process_table(void);

#endif
