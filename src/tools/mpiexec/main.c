/* mpiexec: reads the command line, and runs the job here or hands it to a cluster's launcher. */
#include "job/contact.h"
#include "os/settings.h"
#include "os/words.h"
#include "tools/mpiexec/binding.h"
#include "tools/mpiexec/config_file.h"
#include "tools/mpiexec/delegate.h"
#include "tools/mpiexec/flags.h"
#include "tools/mpiexec/output_files.h"
#include "tools/mpiexec/rank.h"
#include "tools/mpiexec/spawned.h"
#include "tools/mpiexec/supervisor.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* If one were closed, the first pipe would take its number. */
static void standard_files_open(void)
{
    for (int file = STDIN_FILENO; file <= STDERR_FILENO; file++)
        if (fcntl(file, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
}

/* Here a mistake gets one message, not one from every rank. */
static void settings_check(const struct launch_plan *plan)
{
    for (size_t at = 0; at < plan->variables.count; at++) {
        const struct env_variable *variable = &plan->variables.items[at];
        if (variable->value && strncmp(variable->name, "WEIR_", strlen("WEIR_")) == 0)
            setenv(variable->name, variable->value, 1);
    }
    settings_warn_of_unknown();
    if (settings_load() != OK)
        tool_fail(STATUS_USAGE, "%s", error_text());
}

/* Hydra takes a negative time for none. */
static void timeout_read(struct launch_plan *plan)
{
    const char *text = getenv("MPIEXEC_TIMEOUT");
    if (text && *text && *text != '-' && plan->timeout_ns == 0 &&
        !words_parse_duration(text, &plan->timeout_ns))
        tool_fail(STATUS_USAGE, "MPIEXEC_TIMEOUT is \"%.40s\", not a time such as 30 or 2min",
                  text);
}

static int run_here(struct launch_plan *plan, const struct placement *placement)
{
    if (plan->rank_count > HOST_RANK_LIMIT)
        tool_fail(STATUS_USAGE, "%d ranks are over the limit of %d for one host", plan->rank_count,
                  HOST_RANK_LIMIT);
    for (int at = 0; at < plan->program_count; at++)
        rank_prepare(plan, &plan->programs[at]);
    binding_choose(plan, &placement->turns);
    variable_set_number("PMI_SIZE", plan->rank_count);
    variable_set_number("MPI_LOCALNRANKS", plan->rank_count);
    tool_home(); /* looked up once, for all ranks */
    return supervisor_run(plan);
}

int main(int count, char **words)
{
    if (count == 2 && strcmp(words[1], DELEGATE_FLAG) == 0)
        delegate_become_rank();
    if (count > 3 && strcmp(words[1], SPAWNED_FLAG) == 0)
        spawned_become_rank(words + 2);
    standard_files_open();
    static struct launch_plan plan;
    char *const *arguments = config_file_expand(&plan, words + 1);
    if (plan.wants_help || plan.wants_version) {
        if (plan.wants_help)
            flags_print_help();
        else
            tool_print_version();
        return 0;
    }
    if (plan.ignored.length > 0) {
        text_make_printable(plan.ignored.chars);
        notice("ignoring flags that have no meaning for Weir: %s", plan.ignored.chars);
    }
    settings_check(&plan);
    timeout_read(&plan);

    static struct placement placement;
    placement = placement_choose(&plan);
    if (plan.input_rank >= plan.rank_count)
        tool_fail(STATUS_USAGE, "--stdin names rank %d, but the last rank is %d", plan.input_rank,
                  plan.rank_count - 1);
    output_files_open_shared(&plan);
    if (placement.stays_here)
        return run_here(&plan, &placement);
    unsetenv("PMI_FD");
    unsetenv(CONTACT_VARIABLE);
    unsetenv("MPIEXEC_TIMEOUT");
    delegate_start(&plan, &placement, arguments);
}
