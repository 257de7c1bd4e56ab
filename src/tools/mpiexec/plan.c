#include "tools/mpiexec/plan.h"

#include <stdlib.h>
#include <string.h>

static void variables_destroy(struct env_list *variables)
{
    for (size_t at = 0; at < variables->count; at++) {
        free(variables->items[at].name);
        free(variables->items[at].value);
    }
    free(variables->items);
}

void plan_destroy(struct launch_plan *plan)
{
    for (int at = 0; at < plan->program_count; at++) {
        free(plan->programs[at].command.words);
        variables_destroy(&plan->programs[at].variables);
        hosts_destroy(&plan->programs[at].hosts);
    }
    free(plan->programs);
    variables_destroy(&plan->variables);
    free(plan->output_pattern);
    free(plan->error_pattern);
    free(plan->ignored.chars);
}

int plan_appnum(const struct launch_plan *plan, int rank)
{
    int appnum = 0;
    for (; appnum + 1 < plan->program_count && rank >= plan->programs[appnum].rank_count; appnum++)
        rank -= plan->programs[appnum].rank_count;
    return appnum;
}

static const char *variables_find(const struct env_list *variables, const char *name,
                                  const char *value)
{
    for (size_t at = 0; at < variables->count; at++)
        if (variables->items[at].value && strcmp(variables->items[at].name, name) == 0)
            value = variables->items[at].value;
    return value;
}

const char *plan_variable(const struct launch_plan *plan, const struct program *program,
                          const char *name)
{
    return variables_find(&program->variables, name,
                          variables_find(&plan->variables, name, getenv(name)));
}
