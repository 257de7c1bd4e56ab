#include "tools/topology/topology.h"

#include <hwloc.h>
#include <hwloc/glibc-sched.h>
#include <stdlib.h>

static const hwloc_obj_type_t level_types[] = {
    [BIND_THREAD] = HWLOC_OBJ_PU,     [BIND_CORE] = HWLOC_OBJ_CORE,
    [BIND_L2] = HWLOC_OBJ_L2CACHE,    [BIND_L3] = HWLOC_OBJ_L3CACHE,
    [BIND_NUMA] = HWLOC_OBJ_NUMANODE, [BIND_PACKAGE] = HWLOC_OBJ_PACKAGE,
};

/* Plug-ins and the x86 probe, which visits every CPU, would take longer than a whole small job. */
static bool topology_load(hwloc_topology_t *loaded, hwloc_obj_type_t wanted)
{
    bool ours = !getenv("HWLOC_PLUGINS_PATH") && setenv("HWLOC_PLUGINS_PATH", "", 0) == 0;
    int result = hwloc_topology_init(loaded);
    if (ours)
        unsetenv("HWLOC_PLUGINS_PATH");
    if (result != 0)
        return false;
    hwloc_topology_t topology = *loaded;
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PACKAGE, HWLOC_TYPE_FILTER_KEEP_ALL);
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_CORE, HWLOC_TYPE_FILTER_KEEP_ALL);
    hwloc_topology_set_type_filter(topology, wanted, HWLOC_TYPE_FILTER_KEEP_ALL);
    return hwloc_topology_load(topology) == 0;
}

__attribute__((visibility("default"))) bool
topology_find_places(enum bind_level level, const cpu_set_t *usable, struct places *places)
{
    hwloc_obj_type_t type = level_types[level];
    hwloc_topology_t topology;
    if (!topology_load(&topology, type))
        return false;
    places->count = 0;
    for (hwloc_obj_t at = hwloc_get_next_obj_by_type(topology, type, NULL);
         at && places->count < CPU_SETSIZE; at = at->next_cousin) {
        cpu_set_t *cpus = &places->cpus[places->count];
        hwloc_cpuset_to_glibc_sched_affinity(topology, at->cpuset, cpus, sizeof *cpus);
        CPU_AND(cpus, cpus, usable);
        places->count += CPU_COUNT(cpus) > 0;
    }
    hwloc_topology_destroy(topology);
    return true;
}
