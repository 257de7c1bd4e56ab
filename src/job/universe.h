/* How much room this job, and those that it spawns, have to run in. */
#ifndef JOB_UNIVERSE_H
#define JOB_UNIVERSE_H

#include "base/common.h"

#include <sched.h>

/* Whether the ranks are the tasks of a step of Slurm's. */
bool job_is_slurm_step(void);

/* The CPUs that the job was given on this host, of which this rank may be bound to a few. */
cpu_set_t job_usable_cpus(void);
int job_usable_cpu_count(void);

/* MPI_UNIVERSE_SIZE: MPIEXEC_UNIVERSE_SIZE, or the launcher's slots, or the CPUs of the job's
 * hosts. Unless the variable says otherwise, it has room for one more rank, since ranks can share
 * CPUs. */
int job_universe_size(void);

#endif
