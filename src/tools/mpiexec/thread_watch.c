#include "tools/mpiexec/thread_watch.h"

#include "os/clock.h"
#include "os/threads.h"
#include "tools/mpiexec/binding.h"
#include "tools/mpiexec/cpu_claims.h"
#include "tools/mpiexec/output.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SHORTEST_PERIOD_NS (100 * MILLISECOND_NS)
#define LONGEST_PERIOD_NS SECOND_NS

enum { LOOKS_TO_ACT = 3, SETTLED = -1 };

static struct thread_set threads_of(int pid)
{
    struct thread_set threads = {0};
    char *pattern = string_format("/proc/%d/task/*", pid);
    glob_t paths = {0};
    glob(pattern, GLOB_NOSORT, NULL, &paths);
    for (size_t at = 0; at < paths.gl_pathc; at++)
        thread_set_add(&threads, (int)strtol(paths.gl_pathv[at] + strlen(pattern) - 1, NULL, 10));
    globfree(&paths);
    free(pattern);
    return threads;
}

/* The program's threads that run or wait for a CPU. The library names its own. */
static int runnable_count(int pid)
{
    struct thread_set threads = threads_of(pid);
    int count = 0;
    for (int at = 0; at < threads.count; at++) {
        char line[64];
        snprintf(line, sizeof line, "/proc/%d/task/%d/stat", pid, threads.ids[at]);
        FILE *file = fopen(line, "re");
        if (!file)
            continue;
        line[fread(line, 1, sizeof line - 1, file)] = '\0';
        fclose(file);
        const char *name_end = strrchr(line, ')');
        count += name_end && strncmp(name_end, ") R", 3) == 0 && !strstr(line, "(weir-");
    }
    free(threads.ids);
    return count;
}

/* Ranks of other proxies count as busy. */
static cpu_set_t idle_cpus(const struct launch_plan *plan, const struct watched_rank *ranks,
                           int first_rank, int count)
{
    cpu_set_t idle = cpu_claims_free(binding_usable());
    for (int rank = 0; rank < plan->rank_count; rank++) {
        bool is_ours = rank >= first_rank && rank < first_rank + count;
        if (is_ours && runnable_count(ranks[rank - first_rank].pid) == 0)
            continue;
        cpu_set_t busy;
        CPU_AND(&busy, &idle, binding_of(rank));
        CPU_XOR(&idle, &idle, &busy);
    }
    return idle;
}

/* A thread that the program has bound by itself stays where it is. */
static void widen(int pid, const cpu_set_t *bound, const cpu_set_t *idle)
{
    cpu_set_t wider, own;
    CPU_OR(&wider, bound, idle);
    struct thread_set threads = threads_of(pid);
    for (int at = 0; at < threads.count; at++)
        if (sched_getaffinity(threads.ids[at], sizeof own, &own) == 0 && CPU_EQUAL(&own, bound))
            sched_setaffinity(threads.ids[at], sizeof wider, &wider);
    free(threads.ids);
}

static void relieve(const struct launch_plan *plan, int rank, int pid, const cpu_set_t *idle)
{
    static bool has_told;
    if (!binding_was_asked())
        widen(pid, binding_of(rank), idle);
    if (binding_was_asked() ? has_told : !plan->reports_bindings)
        return;
    has_told = true;
    output_finish_line();
    notice("rank %d has more busy threads than CPUs, while other CPUs are idle%s", rank,
           binding_was_asked() ? "; give it more with --cpus-per-rank, or use --bind-to none"
                               : ", so it may now use those too");
}

/* Returns whether some rank is worth another look soon. */
static bool look(const struct launch_plan *plan, struct watched_rank *ranks, int first_rank,
                 int count)
{
    bool is_unsure = false, knows_idle = false;
    cpu_set_t idle;
    for (int at = 0; at < count; at++) {
        struct watched_rank *rank = &ranks[at];
        int cpu_count = CPU_COUNT(binding_of(first_rank + at));
        if (cpu_count == 0 || rank->crowded_looks == SETTLED)
            continue;
        bool is_crowded = runnable_count(rank->pid) > cpu_count;
        rank->crowded_looks = is_crowded ? MIN(rank->crowded_looks + 1, LOOKS_TO_ACT) : 0;
        is_unsure |= is_crowded && rank->crowded_looks < LOOKS_TO_ACT;
        if (rank->crowded_looks < LOOKS_TO_ACT)
            continue;
        if (!knows_idle)
            idle = idle_cpus(plan, ranks, first_rank, count);
        knows_idle = true;
        if (CPU_COUNT(&idle) > 0) {
            relieve(plan, first_rank + at, rank->pid, &idle);
            rank->crowded_looks = SETTLED;
        }
    }
    return is_unsure;
}

int64_t thread_watch_attend(const struct launch_plan *plan, struct watched_rank *ranks,
                            int first_rank, int count)
{
    static int64_t due_ns, period_ns = SHORTEST_PERIOD_NS;
    int64_t now_ns = clock_now_ns();
    if (now_ns < due_ns)
        return due_ns;
    if (due_ns > 0)
        period_ns = look(plan, ranks, first_rank, count) ? SHORTEST_PERIOD_NS
                                                         : MIN(2 * period_ns, LONGEST_PERIOD_NS);
    return due_ns = now_ns + period_ns;
}
