/* The hosts that a batch system, or a variable, gives to a job whose flags name none. */
#ifndef TOOLS_MPIEXEC_ALLOCATION_H
#define TOOLS_MPIEXEC_ALLOCATION_H

#include "tools/mpiexec/hosts.h"

/* Adds nothing under Slurm, which places ranks itself, nor within a rank of another job. Exits with
 * a message if the list is bad. */
void allocation_read(struct host_list *hosts);

/* Whether Slurm has given this job a node other than this one. */
bool allocation_is_slurms(void);

/* Adds the nodes of such a job. Only Slurm can read its own short form of that list. */
void allocation_list_slurms(struct host_list *hosts);

/* Keeps the launcher that takes over from reading a host file again. */
void allocation_forget(void);

/* The number in one of Slurm's variables; 0 outside an allocation. */
int slurm_count(const char *variable);

#endif
