#include "job/universe.h"

#include "job/job.h"
#include "os/library_names.h"
#include "os/processor.h"
#include "os/words.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* Slurm's variables are also there when it has started only another launcher's daemons. */
bool job_is_slurm_step(void)
{
    const char *name = text_after(job.name, "slurm.pmix."), *id = getenv("SLURM_JOB_ID");
    const char *rest = id ? text_after(name ? name : job.name, id) : NULL;
    return job.has_other_launcher && rest && *rest == '.';
}

/* From a list such as "8(x2),4", which has the CPUs of each node of the allocation. */
static int slurm_slot_count(void)
{
    int64_t cpus = 0;
    for (char *list = getenv("SLURM_JOB_CPUS_PER_NODE"); list; list = strchr(list, ',')) {
        int64_t each = strtol(list + (*list == ','), &list, 10);
        cpus += each * (text_after(list, "(x") ? strtol(list + 2, NULL, 10) : 1);
    }
    int width = 1;
    if (getenv("SLURM_CPUS_PER_TASK"))
        words_parse_count(getenv("SLURM_CPUS_PER_TASK"), &width);
    return (int)MIN(cpus / MAX(width, 1), INT_MAX);
}

cpu_set_t job_usable_cpus(void)
{
    cpu_set_t own, launchers;
    if (sched_getaffinity(0, sizeof own, &own) != 0)
        CPU_ZERO(&own);
    int pid = job.launcher_pid;
    if (pid > 0 && sched_getaffinity(pid, sizeof launchers, &launchers) == 0)
        CPU_OR(&own, &own, &launchers);
    return own;
}

int job_usable_cpu_count(void)
{
    static int count;
    if (count == 0) {
        cpu_set_t cpus = job_usable_cpus();
        count = MAX(MIN(CPU_COUNT(&cpus), processor_quota()), 1);
    }
    return count;
}

int job_universe_size(void)
{
    static int size;
    const char *text = getenv("MPIEXEC_UNIVERSE_SIZE");
    if (size > 0)
        return size;
    if (text && !words_parse_count(text, &size))
        notice("ignoring MPIEXEC_UNIVERSE_SIZE, which is not a whole number");
    if (size > 0)
        return size = MAX(size, job.size);
    size = job_is_slurm_step() ? slurm_slot_count() : job_launcher_slot_count();
    if (size == 0)
        size = (int)MIN((int64_t)job.host_count * job_usable_cpu_count(), INT_MAX);
    return size = MAX(size, job.size + 1);
}
