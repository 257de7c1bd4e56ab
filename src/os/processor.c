#include "os/processor.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void processor_read_affinity(uint64_t mask[PROCESSOR_MASK_WORDS])
{
    size_t bytes = PROCESSOR_MASK_WORDS * sizeof *mask;
    if (sched_getaffinity(0, bytes, (cpu_set_t *)mask) != 0)
        memset(mask, 0xff, bytes); /* the host has more processors than the mask has bits */
}

/* Reads up to two numbers from a file of a control group. Those not found stay as they were. */
static void read_numbers(const char *group, const char *file, long *first, long *second)
{
    char path[PATH_MAX + 64], line[64];
    snprintf(path, sizeof path, "/sys/fs/cgroup%s/%s", group, file);
    FILE *stream = fopen(path, "re");
    if (!stream)
        return;
    if (fgets(line, sizeof line, stream)) {
        char *rest;
        *first = strtol(line, &rest, 10);
        if (second)
            *second = strtol(rest, NULL, 10);
    }
    fclose(stream);
}

static int quota_of(const char *group, bool version_1)
{
    long quota = 0, period = 0;
    if (version_1) {
        read_numbers(group, "cpu.cfs_quota_us", &quota, NULL);
        read_numbers(group, "cpu.cfs_period_us", &period, NULL);
    } else {
        read_numbers(group, "cpu.max", &quota, &period);
    }
    return quota > 0 && period > 0 ? (int)((quota + period - 1) / period) : INT_MAX;
}

/* The tightest quota from `group` up to the root, which is all that a container may see. */
static int quota_along(char *group, bool version_1)
{
    int least = INT_MAX;
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        *end = '\0';
        int quota = quota_of(group, version_1);
        least = MIN(least, quota);
    }
    return least;
}

int processor_quota(void)
{
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups)
        return INT_MAX;
    int least = INT_MAX;
    char line[PATH_MAX], group[PATH_MAX + 8];
    while (fgets(line, sizeof line, groups)) {
        bool version_1 = strstr(line, ":cpu,") || strstr(line, ":cpu:") || strstr(line, ",cpu:");
        const char *path = strchr(line, '/');
        if (!path || !(version_1 || strncmp(line, "0::", 3) == 0))
            continue;
        snprintf(group, sizeof group, "%s%s", version_1 ? "/cpu" : "", path);
        int quota = quota_along(group, version_1);
        least = MIN(least, quota);
    }
    fclose(groups);
    return least;
}

size_t processor_own_cache_bytes(void)
{
    static long bytes;
    if (!bytes)
        bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
    bytes = bytes > 0 ? bytes : (long)MIB;
    return (size_t)bytes;
}
