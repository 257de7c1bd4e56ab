#include "tools/mpiexec/delegate.h"

#include "base/memory.h"
#include "job/pmi_line.h"
#include "os/clock.h"
#include "os/words.h"
#include "tools/common/rank_variables.h"
#include "tools/mpiexec/allocation.h"
#include "tools/mpiexec/binding.h"
#include "tools/mpiexec/flags.h"
#include "tools/mpiexec/output_files.h"
#include "tools/mpiexec/rank.h"

#include <argz.h>
#include <unistd.h>

#define ADD(command, ...) command_add_all(command, (const char *const[]){__VA_ARGS__, NULL})

/* The job's size, and then " COUNT:BINDING" for each run of ranks, if they bind themselves. */
#define RANKS_VARIABLE "WEIR_RANKS"

enum { VARIABLE_LIMIT_BYTES = 127 * KIB }; /* see MAX_ARG_STRLEN in execve(2) */

static const struct {
    const char *program, *package;
} starters[] = {
    [STARTER_SRUN] = {"srun", "Slurm (Debian: slurm-client)"},
    [STARTER_HYDRA] = {"mpiexec.hydra", "Hydra (Debian and conda-forge: mpich)"},
    [STARTER_PRTERUN] = {"prterun", "PRRTE (part of Open MPI 5)"},
};

/* The levels as each launcher names them. */
static const char *const levels[][STARTER_PRTERUN + 1] = {
    [BIND_AUTO] = {[STARTER_PRTERUN] = "none"},
    [BIND_NONE] = {NULL, "none", "none", "none"},
    [BIND_THREAD] = {NULL, "threads", "hwthread", "hwthread"},
    [BIND_CORE] = {NULL, "cores", "core", "core"},
    [BIND_L2] = {NULL, "cores", "l2cache", "l2cache"},
    [BIND_L3] = {NULL, "ldoms", "l3cache", "l3cache"},
    [BIND_NUMA] = {NULL, "ldoms", "numa", "numa"},
    [BIND_PACKAGE] = {NULL, "sockets", "socket", "package"},
};

static enum starter starter_find(const struct launch_plan *plan, char **path)
{
    for (enum starter at = STARTER_SRUN; at <= STARTER_PRTERUN; at++) {
        bool suits = at != STARTER_SRUN ||
                     (slurm_count("SLURM_JOB_ID") && !plan->remote_kind && !plan->remote_command);
        if (plan->starter == STARTER_AUTO ? !suits : plan->starter != at)
            continue;
        *path = executable_search(starters[at].program, getenv("PATH"), NULL);
        if (*path)
            return at;
    }
    if (plan->starter != STARTER_AUTO)
        tool_fail(STATUS_NOT_FOUND, "%s is not in PATH; install %s",
                  starters[plan->starter].program, starters[plan->starter].package);
    tool_fail(STATUS_NOT_FOUND,
              "to start ranks on other hosts, Weir needs mpiexec.hydra or prterun in PATH, or srun "
              "and a Slurm allocation. Install %s or %s on every host",
              starters[STARTER_HYDRA].package, starters[STARTER_PRTERUN].package);
}

/* The launchers differ too much in all but plain levels. */
static bool ranks_bind_themselves(const struct launch_plan *plan, const struct host_list *turns)
{
    const struct map_policy *mapping = &plan->mapping;
    return mapping->level || mapping->cores || mapping->counts_threads || plan->binding.list_kind ||
           hosts_have_bindings(turns);
}

static struct bind_policy launchers_binding(const struct launch_plan *plan,
                                            const struct host_list *turns)
{
    struct bind_policy binding = plan->binding;
    if (ranks_bind_themselves(plan, turns))
        binding.level = BIND_NONE;
    return binding;
}

/* "a:2,b:1", or else "a,a,b". */
static const char *host_list(const struct host_list *turns, bool counted)
{
    struct text list = {0};
    for (size_t at = 0; at < turns->count;) {
        const char *name = turns->items[at].name;
        int slots = 0;
        for (; at < turns->count && strcmp(turns->items[at].name, name) == 0; at++)
            slots += turns->items[at].slots;
        for (int copy = 0; copy < (counted ? MIN(slots, 1) : slots); copy++)
            text_add(&list, "%s%s", list.length > 0 ? "," : "", name);
        if (counted && slots > 0)
            text_add(&list, ":%d", slots);
    }
    return list.chars;
}

/* Hydra starts a daemon for each entry, and goes round its list as often as it must. */
static struct host_list first_round(const struct host_list *turns)
{
    size_t period = 1;
    while (period < turns->count && strcmp(turns->items[period].name, turns->items[0].name) != 0)
        period++;
    for (size_t at = period; at < turns->count; at++) {
        const struct host_entry *earlier = &turns->items[at - period];
        if (strcmp(turns->items[at].name, earlier->name) != 0 ||
            turns->items[at].slots != earlier->slots)
            return *turns;
    }
    return (struct host_list){turns->items, period};
}

/* Within a step, such as the shell of `srun --pty`, srun would wait for that step's CPUs, and then
 * take that step's binding for its own. */
static void slurm_step_leave(void)
{
    if (!getenv("SLURM_STEP_ID") && !getenv("SLURM_STEPID"))
        return;
    setenv("SLURM_OVERLAP", "1", 1);
    unsetenv("SLURM_CPU_BIND");
    unsetenv("SLURM_CPU_BIND_LIST");
    unsetenv("SLURM_CPU_BIND_TYPE");
}

static void srun_describe(struct command_line *command, const struct launch_plan *plan,
                          const struct host_list *turns)
{
    struct bind_policy binding = launchers_binding(plan, turns);
    const char *level = levels[binding.level][STARTER_SRUN];
    ADD(command, "--mpi=pmi2", "--kill-on-bad-exit", "--export=ALL");
    ADD(command, plan->input_rank == INPUT_NONE ? "--input=none"
                                                : string_format("--input=%d", plan->input_rank));
    if (plan->rank_count > slurm_count("SLURM_NTASKS"))
        ADD(command, "--overcommit");
    if (turns->count > 0) {
        /* srun would otherwise insist on as many nodes as the allocation has. */
        unsetenv("SLURM_NNODES");
        unsetenv("SLURM_JOB_NUM_NODES");
        ADD(command, "--distribution=arbitrary", "--nodelist", host_list(turns, false));
    } else if (plan->mapping.ranks_per_host) {
        ADD(command,
            string_format("--nodes=%d", (plan->rank_count - 1) / plan->mapping.ranks_per_host + 1),
            string_format("--ntasks-per-node=%d", plan->mapping.ranks_per_host));
    } else if (plan->rank_count < slurm_count("SLURM_JOB_NUM_NODES")) {
        ADD(command, string_format("--nodes=%d", plan->rank_count));
    }
    if (turns->count == 0 && placement_cycles(&plan->mapping))
        ADD(command, "--distribution=cyclic");
    if (plan->label)
        ADD(command, "--label");
    if (level)
        ADD(command, string_format("--cpu-bind=%s", level));
    if (binding.width)
        ADD(command, string_format("--cpus-per-task=%d", binding.width));
}

static void hydra_describe(struct command_line *command, const struct launch_plan *plan,
                           const struct host_list *turns)
{
    struct bind_policy binding = launchers_binding(plan, turns);
    const char *level = levels[binding.level][STARTER_HYDRA];
    struct host_list round = turns->count > 0 ? first_round(turns) : *turns;
    if (turns->count > 0)
        ADD(command, "-hosts", host_list(&round, true));
    else if (plan->mapping.ranks_per_host)
        ADD(command, "-ppn", string_format("%d", plan->mapping.ranks_per_host));
    if (plan->remote_kind || plan->remote_command)
        ADD(command, "-launcher", plan->remote_kind ? plan->remote_kind : "ssh");
    if (plan->remote_command)
        ADD(command, "-launcher-exec", plan->remote_command);
    if (plan->interface)
        ADD(command, "-iface", plan->interface);
    if (plan->label)
        ADD(command, "-prepend-pattern", plan->label);
    if (binding.width > 1 && binding.level != BIND_NONE)
        level = string_format("%s:%d", level ? level : "core", binding.width);
    if (level)
        ADD(command, "-bind-to", level);
}

/* Unlike the others, prterun passes on only the variables that it is told to. */
static void prterun_export(struct command_line *command, const struct env_list *variables)
{
    for (const struct env_variable *at = variables->items; at < variables->items + variables->count;
         at++)
        if (!at->value && getenv(at->name))
            ADD(command, "-x", at->name);
}

static void prterun_describe(struct command_line *command, const struct launch_plan *plan,
                             const struct host_list *turns)
{
    struct bind_policy binding = launchers_binding(plan, turns);
    bool wide = binding.width > 1 && binding.level != BIND_NONE;
    bool per_host = turns->count == 0 && plan->mapping.ranks_per_host;
    const char *mapping =
        per_host ? string_format("ppr:%d:node", plan->mapping.ranks_per_host) : "slot";
    if (!per_host && placement_cycles(&plan->mapping))
        mapping = "node";
    if (wide)
        mapping = string_format("%s:pe=%d", mapping, binding.width);
    /* Only thus does it tell scripts their place on the host: see common/rank_variables.h. */
    ADD(command, "--personality", "ompi");
    ADD(command, "--allow-run-as-root", "--map-by", string_format("%s:oversubscribe", mapping),
        "--bind-to", wide ? "core" : levels[binding.level][STARTER_PRTERUN]);
    struct host_list merged = hosts_merged(turns);
    if (turns->count > 0)
        ADD(command, "--host", host_list(&merged, true));
    if (plan->mapping.rank_file && strcmp(host_list(&merged, true), host_list(turns, true)) != 0)
        tool_fail(STATUS_USAGE, "prterun fills each host at one go, and the rank file does not; "
                                "use --via hydra, or srun");
    if (plan->remote_command)
        ADD(command, "--prtemca", "plm_ssh_agent", plan->remote_command);
    if (plan->label)
        ADD(command, "--output", "tag");
    if (plan->input_rank != 0)
        ADD(command, "--stdin",
            plan->input_rank == INPUT_NONE ? "none" : string_format("%d", plan->input_rank));
    ADD(command, "-x", "PATH", "-x", "WEIR_*", "-x", "FI_*");
    /* Even if it is unset here: remote ranks would get PRRTE's own, and perhaps another libfabric.
     */
    setenv("LD_LIBRARY_PATH", "", 0);
    ADD(command, "-x", "LD_LIBRARY_PATH");
    prterun_export(command, &plan->variables);
    for (int at = 0; at < plan->program_count; at++)
        prterun_export(command, &plan->programs[at].variables);
}

static void words_export(char *const *words)
{
    char *joined;
    size_t bytes;
    if (argz_create(words, &joined, &bytes) != 0)
        fatal("out of memory");
    char *text = memory_allocate(2 * bytes + 1);
    hex_encode(joined, bytes, text);
    setenv("WEIR_COMMAND", text, 1);
}

static void ranks_export(const struct launch_plan *plan, const struct host_list *turns)
{
    struct text text = {0};
    text_add(&text, "%d", plan->rank_count);
    if (hosts_have_bindings(turns))
        for (const struct host_entry *at = turns->items; at < turns->items + turns->count; at++)
            text_add(&text, " %d:%s", at->slots, at->binding ? at->binding : "");
    else if (ranks_bind_themselves(plan, turns))
        text_add(&text, " %d:", plan->rank_count);
    if (text.length > VARIABLE_LIMIT_BYTES)
        tool_fail(STATUS_USAGE, "the ranks' bindings are over the limit of 127 KiB; use --map-by");
    setenv(RANKS_VARIABLE, text.chars, 1);
}

/* Learns the job's size, and binds this rank if the launcher was not to. */
static void ranks_import(struct launch_plan *plan, int rank)
{
    char *rest = string_duplicate(getenv(RANKS_VARIABLE) ? getenv(RANKS_VARIABLE) : "");
    unsetenv(RANKS_VARIABLE);
    plan->rank_count = (int)strtol(rest, &rest, 10);
    long first = 0;
    for (char *run; first <= rank && (run = strtok_r(NULL, " ", &rest));) {
        first += strtol(run, &run, 10);
        if (first <= rank)
            continue;
        int local_rank, local_count;
        if (!rank_variables_find_local(&local_rank, &local_count))
            tool_fail(STATUS_FAILURE, "the launcher does not say which ranks share this host");
        binding_apply_alone(plan, run[0] && run[1] ? run + 1 : NULL, rank, local_rank, local_count);
    }
}

static char **words_import(void)
{
    const char *text = getenv("WEIR_COMMAND");
    size_t bytes = text ? strlen(text) / 2 : 0;
    char *joined = memory_zeroed(bytes + 1, 1);
    if (bytes == 0 || !hex_decode(text, joined, bytes) || joined[bytes - 1])
        tool_fail(STATUS_USAGE, "the launcher did not pass on WEIR_COMMAND");
    unsetenv("WEIR_COMMAND");
    char **words = memory_zeroed(argz_count(joined, bytes) + 1, sizeof *words);
    argz_extract(joined, bytes, words);
    return words;
}

void delegate_start(const struct launch_plan *plan, const struct placement *placement,
                    char *const *words)
{
    char *path;
    enum starter starter = starter_find(plan, &path);
    struct command_line command = {0};
    if (plan->timeout_ns > 0)
        ADD(&command, "timeout", "--foreground", "--verbose",
            string_format("%.3f", (double)plan->timeout_ns / SECOND_NS));
    /* srun answers SIGTERM by killing its tasks, so they must say beforehand where they are. */
    if (plan->timeout_ns > 0 && starter == STARTER_SRUN) {
        int64_t look_ns = clock_read_ns(CLOCK_REALTIME) + plan->timeout_ns -
                          MIN(plan->timeout_ns / 4, 5 * SECOND_NS);
        setenv("WEIR_LAST_LOOK", string_format("%lld", (long long)look_ns), 1);
    }
    ADD(&command, path, "-n", string_format("%d", plan->rank_count));
    if (starter == STARTER_SRUN)
        srun_describe(&command, plan, &placement->turns);
    else if (starter == STARTER_HYDRA)
        hydra_describe(&command, plan, &placement->turns);
    else
        prterun_describe(&command, plan, &placement->turns);
    if (starter == STARTER_HYDRA && plan->input_rank != 0)
        notice("--stdin is ignored: Hydra gives standard input to rank 0");
    ADD(&command, string_format("%s/bin/mpiexec", tool_home()), DELEGATE_FLAG);
    words_export(words);
    ranks_export(plan, &placement->turns);
    allocation_forget();
    slurm_step_leave();
    command_exec(&command);
}

void delegate_become_rank(void)
{
    static struct launch_plan plan;
    if (flags_parse(&plan, words_import()) != OK)
        tool_fail(STATUS_USAGE, "%s", error_text());
    const char *text = getenv(getenv("PMI_FD") ? "PMI_RANK" : "PMIX_RANK");
    int rank;
    if (!text || !words_parse_count(text, &rank))
        tool_fail(STATUS_FAILURE, "the launcher set neither PMI_RANK nor PMIX_RANK");
    for (int at = 0; at < plan.program_count; at++)
        plan.programs[at].rank_count = MAX(plan.programs[at].rank_count, 1);
    int appnum = plan_appnum(&plan, rank);
    variable_set_number("WEIR_APPNUM", appnum);
    ranks_import(&plan, rank);
    if (plan.reports_bindings)
        binding_report_own(rank);
    output_files_open(&plan, rank);
    rank_prepare(&plan, &plan.programs[appnum]);
    rank_become(&plan, &plan.programs[appnum]);
}
