#include "tools/mpiexec/allocation.h"

#include "base/memory.h"
#include "job/contact.h"
#include "os/words.h"
#include "tools/common/tool.h"
#include "tools/mpiexec/text_file.h"

#include <stdio.h>

#define BLANKS " \t"

static const char *const host_file_variables[] = {"HYDRA_HOST_FILE", "I_MPI_HYDRA_HOST_FILE",
                                                  "OMPI_MCA_orte_default_hostfile",
                                                  "PRTE_MCA_prte_default_hostfile"};

/* Adds the host and the count at the start of the text, and moves past them. */
static enum error pair_take(struct host_list *hosts, char **text)
{
    const char *name = strtok_r(NULL, BLANKS, text);
    const char *count = name ? strtok_r(NULL, BLANKS, text) : NULL;
    char *entry = name ? string_format("%s:%s", name, count ? count : "1") : NULL;
    enum error error = entry ? hosts_parse_list(hosts, entry) : OK;
    free(entry);
    return error;
}

/* "a 16 b 16" */
static enum error take_pairs(char *line, void *hosts)
{
    enum error error = OK;
    while (!error && line[strspn(line, BLANKS)])
        error = pair_take(hosts, &line);
    return error;
}

/* "a 16 all.q@a UNDEFINED" */
static enum error take_first_pair(char *line, void *hosts)
{
    return pair_take(hosts, &line);
}

static const struct batch_system {
    const char *variable;
    enum error (*take_line)(char *line, void *hosts); /* NULL for a host file */
    bool is_list; /* the variable holds it, not the name of a file */
} batch_systems[] = {
    {.variable = "PBS_NODEFILE"},      {"LSB_MCPU_HOSTS", take_pairs, true},
    {.variable = "LSB_DJOB_HOSTFILE"}, {"PE_HOSTFILE", take_first_pair, false},
    {.variable = "LOADL_HOSTFILE"},    {.variable = "COBALT_NODEFILE"},
    {.variable = "OAR_NODEFILE"},      {.variable = "PJM_O_NODEINF"},
};

/* False if its variable is not set. */
static bool list_read(const struct batch_system *system, struct host_list *hosts)
{
    const char *value = getenv(system->variable);
    if (!value || !*value)
        return false;
    char *kind = string_format("host file ($%s)", system->variable);
    size_t bytes = strlen(value);
    char *contents =
        system->is_list ? string_duplicate(value) : text_file_read(kind, value, &bytes);
    if ((system->take_line ? text_file_parse(contents, bytes, system->take_line, hosts)
                           : hosts_parse_file(hosts, contents, bytes)) != OK)
        tool_fail(STATUS_USAGE, "in $%s (%.200s): %s", system->variable, value, error_text());
    free(contents);
    free(kind);
    return true;
}

static bool is_within_rank(void)
{
    return getenv("WEIR_JOB") || getenv(CONTACT_VARIABLE);
}

/* The job's script runs on its only host, by whatever name the batch system knows that. */
static void lone_host_rename(struct host_list *hosts)
{
    struct host_list distinct = hosts_merged(hosts);
    if (distinct.count == 1) {
        hosts_destroy(hosts);
        hosts_add(hosts, "localhost", strlen("localhost"), distinct.items[0].slots);
    }
    hosts_destroy(&distinct);
}

void allocation_read(struct host_list *hosts)
{
    if (is_within_rank())
        return;
    for (size_t at = 0; at < COUNT_OF(host_file_variables); at++)
        if (list_read(&(struct batch_system){.variable = host_file_variables[at]}, hosts))
            return;
    for (size_t at = 0; !slurm_count("SLURM_JOB_ID") && at < COUNT_OF(batch_systems); at++) {
        if (list_read(&batch_systems[at], hosts)) {
            lone_host_rename(hosts);
            return;
        }
    }
}

/* salloc's shell is not on the allocated node. */
bool allocation_is_slurms(void)
{
    return slurm_count("SLURM_JOB_NUM_NODES") > (getenv("SLURMD_NODENAME") ? 1 : 0) &&
           !is_within_rank();
}

void allocation_list_slurms(struct host_list *hosts)
{
    FILE *names = popen("scontrol show hostnames", "re");
    char *text = NULL;
    ssize_t bytes = names ? getdelim(&text, &(size_t){0}, '\0', names) : -1;
    if (!names || pclose(names) != 0 || bytes < 0 ||
        hosts_parse_file(hosts, text, (size_t)bytes) != OK)
        tool_fail(STATUS_FAILURE, "`scontrol show hostnames` does not list the job's nodes");
    free(text);
}

void allocation_forget(void)
{
    for (size_t at = 0; at < COUNT_OF(host_file_variables); at++)
        unsetenv(host_file_variables[at]);
}

int slurm_count(const char *variable)
{
    int count = 0;
    const char *text = getenv(variable);
    if (text && getenv("SLURM_JOB_ID"))
        words_parse_count(text, &count);
    return count;
}
