#include "tools/mpiexec/cpu_claims.h"

#include <fcntl.h>
#include <unistd.h>

static int folder = -1;

/* Returns the kind of lock that is in the way, if asked. A count of 0 means all the rest. */
static int range_control(int command, short kind, int first, int count)
{
    if (folder < 0)
        folder = open("/sys/devices/system/cpu", O_RDONLY | O_CLOEXEC);
    struct flock range = {.l_type = kind, .l_whence = SEEK_SET, .l_start = first, .l_len = count};
    return fcntl(folder, command, &range) == 0 ? range.l_type : F_UNLCK;
}

static bool is_claimed(int first, int count)
{
    return range_control(F_OFD_GETLK, F_WRLCK, first, count) != F_UNLCK;
}

cpu_set_t cpu_claims_free(const cpu_set_t *cpus)
{
    cpu_set_t unclaimed = *cpus;
    for (int cpu = is_claimed(0, 0) ? 0 : CPU_SETSIZE; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, cpus) && is_claimed(cpu, 1))
            CPU_CLR(cpu, &unclaimed);
    return unclaimed;
}

/* Locking comes before looking, so of two jobs that race, at least one sees the other. */
bool cpu_claims_set(const cpu_set_t *cpus)
{
    range_control(F_OFD_SETLK, F_UNLCK, 0, 0);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, cpus))
            range_control(F_OFD_SETLK, F_RDLCK, cpu, 1);
    cpu_set_t unclaimed = cpu_claims_free(cpus);
    return CPU_EQUAL(&unclaimed, cpus);
}

void cpu_claims_close(void)
{
    close(folder);
    folder = -1;
}
