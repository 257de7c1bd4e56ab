#include "tools/mpiexec/binding.h"

#include "base/memory.h"
#include "os/processor.h"
#include "os/words.h"
#include "tools/mpiexec/cpu_claims.h"
#include "tools/mpiexec/mapping.h"

#include <dlfcn.h>
#include <unistd.h>

/* Tells an mpiexec that a rank starts how that rank was bound: "ITS CPUS/THE JOB'S". */
#define CPUS_VARIABLE "WEIR_CPUS"

enum { FEW_CPUS = 8 }; /* so few are all neighbours */
enum { CLAIM_ATTEMPTS = 3, CLAIM_PAUSE_LIMIT_US = 1000 };

static struct mapping_host host;
static cpu_set_t *chosen; /* by rank */
static bool was_asked;

/* Each level is looked up once, and places are numbered among the CPUs usable at that time. */
static const struct places *places_find(enum bind_level level)
{
    static struct places *known[BIND_LEVEL_COUNT];
    if (known[level])
        return known[level];
    char *path = string_format("%s/lib/weir/weir-topology.so", tool_home());
    void *module = dlopen(path, RTLD_LAZY);
    free(path);
    __typeof__(topology_find_places) *find = module ? dlsym(module, "topology_find_places") : NULL;
    if (!find)
        tool_fail(STATUS_FAILURE, "%s; --bind-to none does without hwloc", dlerror());
    known[level] = memory_allocate(sizeof **known);
    if (!find(level, &host.usable, known[level]))
        tool_fail(STATUS_FAILURE, "hwloc cannot describe this host: %m; try --bind-to none");
    return known[level];
}

static const struct places *places_one_for_each_cpu(enum bind_level level)
{
    (void)level;
    static struct places places;
    for (size_t cpu = places.count ? CPU_SETSIZE : 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &host.usable))
            CPU_SET(cpu, &places.cpus[places.count++]);
    return &places;
}

static char *cpus_format(const cpu_set_t *cpus)
{
    struct text list = {0};
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, cpus))
            text_add(&list, "%s%zu", list.length > 0 ? "," : "", cpu);
    return list.chars;
}

static const char *cpus_parse(const char *text, cpu_set_t *cpus)
{
    struct number_list numbers;
    text = numbers_parse(text, ',', &numbers);
    CPU_ZERO(cpus);
    for (int at = 0; text && at < numbers.count; at++)
        CPU_SET(numbers.items[at], cpus);
    return text;
}

/* A rank's binding was meant for that rank. A job of its own that does not fit there gets the CPUs
 * of the outer job, unless somebody has chosen others for it since. */
static void usable_widen(int64_t needed)
{
    const char *text = getenv(CPUS_VARIABLE);
    cpu_set_t inherited, outer;
    if (text && needed > CPU_COUNT(&host.usable) && (text = cpus_parse(text, &inherited)) &&
        *text == '/' && cpus_parse(text + 1, &outer) && CPU_EQUAL(&inherited, &host.usable) &&
        sched_setaffinity(0, sizeof outer, &outer) == 0)
        host.usable = outer;
}

static enum bind_level core_level(const struct launch_plan *plan)
{
    return plan->mapping.counts_threads ? BIND_THREAD : BIND_CORE;
}

/* No CPU is usable on a machine with more than a cpu_set_t holds, where ranks stay unbound. */
static void host_describe(const struct launch_plan *plan, int64_t needed)
{
    if (host.places)
        return;
    host.places = places_find;
    if (sched_getaffinity(0, sizeof host.usable, &host.usable) != 0)
        CPU_ZERO(&host.usable);
    usable_widen(needed);
    cpu_set_t listed;
    if (!plan->mapping.cores)
        return;
    if (mapping_cores(&host, core_level(plan), plan->mapping.cores, &listed) != OK)
        tool_fail(STATUS_USAGE, "in the list of cores: %s", error_text());
    host.usable = listed;
}

int binding_place_count(const struct launch_plan *plan, enum bind_level level)
{
    host_describe(plan, INT64_MAX);
    int count = mapping_count(&host, level == BIND_CORE ? core_level(plan) : level);
    return MAX(count, 1);
}

/* "4,2" gives a count for each level of nesting. */
static int threads_parse(const char *text)
{
    struct number_list levels;
    int64_t threads = 1;
    if (!text || !numbers_parse(text + strspn(text, " \t"), ',', &levels))
        return 0;
    for (int at = 0; at < levels.count; at++)
        threads = MIN(threads * MAX(levels.items[at], 1), CPU_SETSIZE);
    return (int)threads;
}

/* The most threads that any program is told to use; 0 if none is told. */
static int threads_announced(const struct launch_plan *plan)
{
    static const char *const variables[] = {"OMP_NUM_THREADS", "MKL_NUM_THREADS",
                                            "OPENBLAS_NUM_THREADS", "JULIA_NUM_THREADS",
                                            "SLURM_CPUS_PER_TASK"};
    int most = 0;
    for (int program = 0; program < plan->program_count; program++) {
        for (size_t at = 0; at < COUNT_OF(variables); at++) {
            int threads =
                threads_parse(plan_variable(plan, &plan->programs[program], variables[at]));
            most = MAX(most, threads);
        }
    }
    return most;
}

static bool uses_openmp(const struct launch_plan *plan)
{
    for (int at = 0; at < plan->program_count; at++)
        if (plan->programs[at].executable.uses_openmp)
            return true;
    return false;
}

static void rank_choose(const struct mapping_host *within, const struct launch_plan *plan,
                        struct bind_policy binding, const char *host_binding, int rank,
                        cpu_set_t *cpus)
{
    if ((host_binding && policy_parse_binding(&binding, host_binding) != OK) ||
        mapping_cpus(within, &plan->mapping, &binding, rank, cpus) != OK)
        tool_fail(STATUS_USAGE, "cannot bind a rank as asked: %s", error_text());
}

static cpu_set_t chosen_together(void)
{
    cpu_set_t all;
    CPU_ZERO(&all);
    for (int rank = 0; rank < host.rank_count; rank++)
        CPU_OR(&all, &all, &chosen[rank]);
    return all;
}

/* Others' claims may have left a socket with too few cores for its ranks, or with none. */
static bool fits_between_claims(const struct launch_plan *plan,
                                const struct mapping_host *unclaimed)
{
    enum bind_level level = plan->mapping.level;
    cpu_set_t all = chosen_together();
    int sum = 0;
    for (int rank = 0; rank < host.rank_count; rank++)
        sum += CPU_COUNT(&chosen[rank]);
    return sum == CPU_COUNT(&all) &&
           (level <= BIND_CORE || mapping_count(unclaimed, level) == mapping_count(&host, level));
}

/* Gives each rank places of its own among the unclaimed CPUs. False if there are too few. */
static bool choose_unclaimed(const struct launch_plan *plan, struct bind_policy binding)
{
    int64_t needed = (int64_t)host.rank_count * MAX(binding.width, 1);
    for (int attempt = 0; attempt < CLAIM_ATTEMPTS; attempt++) {
        struct mapping_host unclaimed = {places_find, cpu_claims_free(&host.usable),
                                         host.rank_count};
        if (needed > CPU_COUNT(&unclaimed.usable))
            return false;
        struct bind_policy fitted = binding;
        if (!was_asked && needed == host.rank_count && needed == CPU_COUNT(&host.usable) &&
            needed <= FEW_CPUS)
            unclaimed.places = places_one_for_each_cpu; /* there is nothing to choose */
        if (!was_asked && mapping_count(&unclaimed, fitted.level) < needed)
            fitted.level = BIND_THREAD;
        int count = mapping_count(&unclaimed, fitted.level);
        if (count < needed)
            return false;
        /* OpenMP starts a thread for each CPU that it is given. */
        if (!was_asked && binding.width == 0 && uses_openmp(plan))
            fitted.width = MIN(count, processor_quota()) / host.rank_count;
        for (int rank = 0; rank < host.rank_count; rank++)
            rank_choose(&unclaimed, plan, fitted, NULL, rank, &chosen[rank]);
        cpu_set_t all = chosen_together();
        bool is_spoilt =
            !CPU_EQUAL(&unclaimed.usable, &host.usable) && !fits_between_claims(plan, &unclaimed);
        if (!is_spoilt && cpu_claims_set(&all))
            return true;
        memset(chosen, 0, (size_t)host.rank_count * sizeof *chosen);
        cpu_claims_set(&chosen[0]);
        if (is_spoilt)
            return false;
        usleep((unsigned)getpid() * 397 % CLAIM_PAUSE_LIMIT_US); /* so that rivals part */
    }
    return false;
}

static void choose_as_asked(const struct launch_plan *plan, const struct host_list *turns)
{
    const struct bind_policy *binding = &plan->binding;
    bool is_plain = !binding->list_kind && binding->level && !hosts_have_bindings(turns);
    if (is_plain && binding->level == BIND_NONE)
        return;
    if (is_plain && choose_unclaimed(plan, *binding))
        return;
    size_t turn = 0;
    for (int rank = 0, taken = 0; rank < host.rank_count; rank++, taken++) {
        for (; turn < turns->count && taken == turns->items[turn].slots; turn++)
            taken = 0;
        rank_choose(&host, plan, *binding, turn < turns->count ? turns->items[turn].binding : NULL,
                    rank, &chosen[rank]);
    }
    cpu_set_t all = chosen_together();
    cpu_claims_set(&all);
    if (is_plain && CPU_COUNT(&all) == 0)
        notice("this host has nothing of the kind that --bind-to names, so no rank is bound");
    else if (CPU_COUNT(&all) > 0 && binding->width > 1 &&
             CPU_COUNT(&all) < (int64_t)host.rank_count * binding->width)
        notice("%d ranks cannot have %d CPUs each, so they share %d", host.rank_count,
               binding->width, CPU_COUNT(&all));
}

static void report(int rank, const cpu_set_t *cpus)
{
    char *list = cpus_format(cpus);
    if (list)
        notice("rank %d is bound to CPU %s", rank, list);
    else
        notice("rank %d is not bound", rank);
    free(list);
}

void binding_choose(const struct launch_plan *plan, const struct host_list *turns)
{
    struct bind_policy unasked = {.level = plan->mapping.level == BIND_THREAD ? BIND_THREAD
                                                                              : core_level(plan),
                                  .width = plan->binding.width};
    if (unasked.width == 0)
        unasked.width = threads_announced(plan);
    int64_t needed = (int64_t)plan->rank_count * MAX(unasked.width, 1);
    host_describe(plan, needed);
    host.rank_count = plan->rank_count;
    chosen = memory_zeroed((size_t)host.rank_count, sizeof *chosen);
    was_asked = plan->binding.level || hosts_have_bindings(turns) ||
                plan->mapping.level > BIND_CORE || plan->mapping.group;

    /* A lone rank has nobody to be kept apart from, and may want every core for its threads. */
    if (was_asked)
        choose_as_asked(plan, turns);
    else if (plan->rank_count > 1 && needed <= CPU_COUNT(&host.usable) &&
             needed <= processor_quota())
        choose_unclaimed(plan, unasked);
    for (int rank = 0; plan->mapping.cores && rank < host.rank_count; rank++)
        if (CPU_COUNT(&chosen[rank]) == 0)
            chosen[rank] = host.usable;

    cpu_set_t all = chosen_together();
    if (plan->reports_bindings && CPU_COUNT(&all) == 0)
        notice("no rank is bound");
    for (int rank = 0; plan->reports_bindings && CPU_COUNT(&all) > 0 && rank < host.rank_count;
         rank++)
        report(rank, &chosen[rank]);
}

static void bind_self(int rank, const cpu_set_t *cpus)
{
    if (CPU_COUNT(cpus) == 0)
        return;
    if (sched_setaffinity(0, sizeof *cpus, cpus) != 0)
        notice("rank %d runs unbound, since binding it failed: %m", rank);
    setenv(CPUS_VARIABLE, string_format("%s/%s", cpus_format(cpus), cpus_format(&host.usable)), 1);
}

void binding_apply(int rank)
{
    bind_self(rank, &chosen[rank]);
}

void binding_apply_alone(const struct launch_plan *plan, const char *host_binding, int rank,
                         int local_rank, int local_count)
{
    host_describe(plan, 0);
    host.rank_count = MAX(local_count, local_rank + 1);
    cpu_set_t cpus;
    rank_choose(&host, plan, plan->binding, host_binding, local_rank, &cpus);
    if (plan->mapping.cores && CPU_COUNT(&cpus) == 0)
        cpus = host.usable;
    bind_self(rank, &cpus);
}

void binding_report_own(int rank)
{
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus) == 0)
        report(rank, &cpus);
}

const cpu_set_t *binding_of(int rank)
{
    return &chosen[rank];
}

const cpu_set_t *binding_usable(void)
{
    return &host.usable;
}

bool binding_was_asked(void)
{
    return was_asked;
}
