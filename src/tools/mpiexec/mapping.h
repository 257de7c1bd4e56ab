/* The CPUs that policies give to each of a host's ranks. Pure, given the host's description. */
#ifndef TOOLS_MPIEXEC_MAPPING_H
#define TOOLS_MPIEXEC_MAPPING_H

#include "tools/topology/topology.h"

struct mapping_host {
    const struct places *(*places)(enum bind_level level);
    cpu_set_t usable;
    int rank_count;
};

/* How many parts of that level have a usable CPU. */
int mapping_count(const struct mapping_host *host, enum bind_level level);

/* The CPUs of the cores in a list such as "0,2,4-7". */
enum error mapping_cores(const struct mapping_host *host, enum bind_level core, const char *list,
                         cpu_set_t *cpus);

/* `rank` counts within the host. Where there are too few CPUs, ranks share them. No CPU at all
 * means that the rank stays unbound. */
enum error mapping_cpus(const struct mapping_host *host, const struct map_policy *mapping,
                        const struct bind_policy *binding, int rank, cpu_set_t *cpus);

#endif
