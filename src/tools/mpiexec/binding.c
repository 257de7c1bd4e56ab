#include "tools/mpiexec/binding.h"

#include "base/memory.h"
#include "os/processor.h"
#include "os/words.h"

#include <hwloc.h>
#include <hwloc/glibc-sched.h>
#include <stdio.h>

static const hwloc_obj_type_t level_types[] = {
    [BIND_THREAD] = HWLOC_OBJ_PU,     [BIND_CORE] = HWLOC_OBJ_CORE,
    [BIND_L2] = HWLOC_OBJ_L2CACHE,    [BIND_L3] = HWLOC_OBJ_L3CACHE,
    [BIND_NUMA] = HWLOC_OBJ_NUMANODE, [BIND_PACKAGE] = HWLOC_OBJ_PACKAGE,
};

/* The parts of the machine at one level, in hwloc's order, which keeps neighbours together. */
struct places {
    cpu_set_t *cpus;
    int count;
};

static struct places chosen;
static int width; /* places for each rank */

/* Empty on a machine with more CPUs than a cpu_set_t holds, where ranks stay unbound. */
static cpu_set_t usable_cpus(void)
{
    cpu_set_t usable;
    if (sched_getaffinity(0, sizeof usable, &usable) != 0)
        CPU_ZERO(&usable);
    return usable;
}

/* Plug-ins and the x86 probe, which visits every CPU, would take longer than a whole small job. */
static hwloc_topology_t topology_load(hwloc_obj_type_t wanted)
{
    bool ours = !getenv("HWLOC_PLUGINS_PATH") && setenv("HWLOC_PLUGINS_PATH", "", 0) == 0;
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0)
        tool_fail(STATUS_FAILURE, "cannot start hwloc: %m; try --bind-to none");
    if (ours)
        unsetenv("HWLOC_PLUGINS_PATH");
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PACKAGE, HWLOC_TYPE_FILTER_KEEP_ALL);
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_CORE, HWLOC_TYPE_FILTER_KEEP_ALL);
    hwloc_topology_set_type_filter(topology, wanted, HWLOC_TYPE_FILTER_KEEP_ALL);
    if (hwloc_topology_load(topology) != 0)
        tool_fail(STATUS_FAILURE, "hwloc cannot describe this host: %m; try --bind-to none");
    return topology;
}

static struct places places_find(enum bind_level level)
{
    cpu_set_t usable = usable_cpus();
    hwloc_topology_t topology = topology_load(level_types[level]);
    struct places places = {0};
    for (hwloc_obj_t at = NULL;
         (at = hwloc_get_next_obj_by_type(topology, level_types[level], at));) {
        cpu_set_t cpus;
        hwloc_cpuset_to_glibc_sched_affinity(topology, at->cpuset, &cpus, sizeof cpus);
        CPU_AND(&cpus, &cpus, &usable);
        if (CPU_COUNT(&cpus) == 0)
            continue;
        places.cpus = memory_resize(places.cpus, (size_t)places.count + 1, sizeof cpus);
        places.cpus[places.count++] = cpus;
    }
    hwloc_topology_destroy(topology);
    return places;
}

int binding_core_count(void)
{
    struct places cores = places_find(BIND_CORE);
    free(cores.cpus);
    return MAX(cores.count, 1);
}

static cpu_set_t cpus_of(int rank)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    for (int at = 0; at < MIN(width, chosen.count); at++)
        CPU_OR(&cpus, &cpus, &chosen.cpus[((int64_t)rank * width + at) % chosen.count]);
    return cpus;
}

static void report(int rank)
{
    cpu_set_t cpus = cpus_of(rank);
    struct text list = {0};
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &cpus))
            text_add(&list, "%s%zu", list.length > 0 ? "," : "", cpu);
    notice("rank %d is bound to CPU %s", rank, list.chars);
    free(list.chars);
}

/* A lone rank has nobody to be kept apart from, and may want every core for its threads. */
static void choose_unasked(const struct plan *plan)
{
    cpu_set_t usable = usable_cpus();
    int64_t needed = (int64_t)plan->rank_count * width;
    if (plan->rank_count == 1 || needed > CPU_COUNT(&usable) || needed > processor_quota())
        return;
    chosen = places_find(BIND_CORE);
    if (chosen.count < needed) {
        free(chosen.cpus);
        chosen = places_find(BIND_THREAD);
    }
}

void binding_choose(const struct plan *plan)
{
    const char *threads = plan_variable(plan, plan->programs, "OMP_NUM_THREADS");
    width = plan->bind_width;
    if (width == 0 && threads && plan->bind_level == BIND_AUTO)
        words_parse_count(threads, &width);
    width = MAX(width, 1);

    if (plan->bind_level == BIND_AUTO) {
        choose_unasked(plan);
    } else if (plan->bind_level != BIND_NONE) {
        chosen = places_find(plan->bind_level);
        if (chosen.count == 0)
            notice("this host has nothing of the kind that --bind-to names, so no rank is bound");
    }
    if (plan->reports_bindings && chosen.count == 0)
        notice("no rank is bound");
    for (int rank = 0; plan->reports_bindings && chosen.count > 0 && rank < plan->rank_count;
         rank++)
        report(rank);
}

void binding_apply(int rank)
{
    cpu_set_t cpus = cpus_of(rank);
    if (chosen.count > 0 && sched_setaffinity(0, sizeof cpus, &cpus) != 0)
        notice("rank %d runs unbound, since binding it failed: %m", rank);
}
