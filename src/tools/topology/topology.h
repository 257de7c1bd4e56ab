/* The host's cores, caches and sockets, from hwloc. This is a module that mpiexec loads when it has
 * a choice to make, since merely linking hwloc would slow the start of every job. */
#ifndef TOOLS_TOPOLOGY_TOPOLOGY_H
#define TOOLS_TOPOLOGY_TOPOLOGY_H

#include "tools/mpiexec/policy.h"

#include <sched.h>

/* The parts of the machine at one level, in an order that keeps neighbours together. */
struct places {
    int count;
    cpu_set_t cpus[CPU_SETSIZE];
};

/* Lists those that have usable CPUs, with just those CPUs. Sets errno if it cannot. */
bool topology_find_places(enum bind_level level, const cpu_set_t *usable, struct places *places);

#endif
