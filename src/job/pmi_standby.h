/* Keeps a rank's place with a PMI-1 server after MPI_Finalize, for an MPI session that may follow.
 *
 * Hydra and Slurm hang up on a rank that finalizes, and Hydra ends the job if a rank ends without
 * finalizing. An exit handler would miss _exit(), exec and signals, which are all harmless after
 * MPI_Finalize. So a small process stands by, and finalizes once this one has gone. */
#ifndef JOB_PMI_STANDBY_H
#define JOB_PMI_STANDBY_H

#include "base/common.h"

/* The caller keeps `server` open, and does not use it. False if the process cannot be started. */
bool pmi_standby_start(int server);

/* Ends that process, and gives the server back to the caller. */
void pmi_standby_cancel(void);

#endif
