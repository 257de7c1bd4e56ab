/* How jobs on one host keep off each other's CPUs, whoever their users are.
 *
 * A claim is a read lock on one byte of a folder in /sys, at the CPU's number. So it needs no file
 * of its own, blocks nobody, and ends with the processes that hold it, however they end. Where that
 * folder is missing, every CPU counts as free. */
#ifndef TOOLS_MPIEXEC_CPU_CLAIMS_H
#define TOOLS_MPIEXEC_CPU_CLAIMS_H

#include "base/common.h"

#include <sched.h>

/* Those of the CPUs that no other job has claimed. */
cpu_set_t cpu_claims_free(const cpu_set_t *cpus);

/* Replaces this job's claims. False if another job has one of those CPUs too. */
bool cpu_claims_set(const cpu_set_t *cpus);

/* In a process that outlives the job. */
void cpu_claims_close(void);

#endif
