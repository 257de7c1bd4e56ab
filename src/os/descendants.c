#include "os/descendants.h"

#include "base/map.h"
#include "base/memory.h"
#include "os/clock.h"

#include <dirent.h>
#include <stdio.h>
#include <unistd.h>

struct process_usage {
    long parent, ticks;
    bool is_active;
};

/* See /proc/pid/stat in proc(5). False if the process has ended. */
static bool read_usage(long pid, struct process_usage *usage)
{
    enum { PARENT_FIELD = 4, FIRST_TIME_FIELD = 14, LAST_TIME_FIELD = 17 };
    char path[64], line[KIB];
    snprintf(path, sizeof path, "/proc/%ld/stat", pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    line[fread(line, 1, sizeof line - 1, file)] = '\0';
    fclose(file);
    char *at = strrchr(line, ')'); /* the name before it may hold anything */
    if (!at || strlen(at) < strlen(") S "))
        return false;
    *usage = (struct process_usage){.is_active = at[2] == 'R' || at[2] == 'D'};
    at += strlen(") S");
    usage->parent = strtol(at, &at, 10);
    for (int field = PARENT_FIELD + 1; field <= LAST_TIME_FIELD; field++) {
        long value = strtol(at, &at, 10);
        usage->ticks += field >= FIRST_TIME_FIELD ? value : 0;
    }
    return true;
}

/* The list was not read at one moment, so numbers that were used again may form a circle. */
static bool is_descendant(const struct map *processes, const struct process_usage *usage, long of)
{
    for (size_t steps = 0; usage && usage->parent != of && steps < processes->count; steps++)
        usage = map_get(processes, (uint64_t)usage->parent);
    return usage && usage->parent == of;
}

struct descendants_usage descendants_read_usage(void)
{
    DIR *folder = opendir("/proc");
    if (!folder)
        return (struct descendants_usage){.is_any_active = true};
    struct map processes = {0};
    for (const struct dirent *entry; (entry = readdir(folder));) {
        long pid = strtol(entry->d_name, NULL, 10);
        struct process_usage usage;
        if (pid > 0 && read_usage(pid, &usage))
            map_set(&processes, (uint64_t)pid, memory_duplicate(&usage, sizeof usage));
    }
    closedir(folder);

    struct descendants_usage total = {0};
    long self = getpid();
    int64_t tick_ns = SECOND_NS / sysconf(_SC_CLK_TCK);
    for (size_t i = 0; i < processes.capacity; i++) {
        const struct process_usage *usage = processes.entries[i].value;
        if (is_descendant(&processes, usage, self)) {
            total.processor_ns += usage->ticks * tick_ns;
            total.is_any_active |= usage->is_active;
        }
    }
    for (size_t i = 0; i < processes.capacity; i++)
        free(processes.entries[i].value);
    map_destroy(&processes);
    return total;
}
