#include "job/universe.h"

#include "job/job.h"
#include "os/processor.h"
#include "os/words.h"

#include <limits.h>
#include <stdlib.h>

cpu_set_t job_usable_cpus(void)
{
    cpu_set_t own, launchers;
    if (sched_getaffinity(0, sizeof own, &own) != 0)
        CPU_ZERO(&own);
    int pid = job_launcher_pid();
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
    if (size == 0 && text && !words_parse_count(text, &size))
        notice("ignoring MPIEXEC_UNIVERSE_SIZE, which is not a whole number");
    if (size == 0)
        size = job_launcher_slot_count();
    if (size == 0)
        size = (int)MIN((int64_t)job.host_count * job_usable_cpu_count(), INT_MAX);
    return MAX(size, job.size);
}
