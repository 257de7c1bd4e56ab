/* Which CPUs each rank may use: always among those that the outermost mpiexec was given. */
#ifndef TOOLS_MPIEXEC_BINDING_H
#define TOOLS_MPIEXEC_BINDING_H

#include "tools/mpiexec/plan.h"

/* Of this host. The flags may leave some out. */
int binding_place_count(const struct launch_plan *plan, enum bind_level level);

/* Decides for every rank of a job that stays here, and claims their CPUs. Unasked, it binds only
 * where each rank can have CPUs that no other job has claimed. Exits with a message if the plan
 * names CPUs that are not there. */
void binding_choose(const struct launch_plan *plan, const struct host_list *turns);

/* Binds the calling process, if its rank is to be bound. */
void binding_apply(int rank);

/* The same in one step, under another launcher. `host_binding` is that of the host file, if any. */
void binding_apply_alone(const struct launch_plan *plan, const char *host_binding, int rank,
                         int local_rank, int local_count);

void binding_report_own(int rank);

/* No CPU if the rank is unbound. */
const cpu_set_t *binding_of(int rank);
const cpu_set_t *binding_usable(void);
bool binding_was_asked(void);

#endif
