#include "tools/mpiexec/flag_table.h"

#include "base/memory.h"
#include "os/settings.h"
#include "os/words.h"
#include "tools/mpiexec/output_files.h"

#define MAPPING_NAMES "bynode|rr|byslot|bycore|bysocket|nolocal|use-hwthread-cpus|nooversubscribe"

enum error flag_next_value(struct flag_use *use)
{
    if (!*use->rest)
        return error_set(ERR_ARG, "%.60s lacks a value; see `mpiexec --help`", use->typed);
    use->value = *use->rest++;
    return OK;
}

enum error flag_refuse(const struct flag_use *use, const char *wanted)
{
    return error_set(ERR_ARG, "%.*s takes %s, not \"%.80s\"", (int)strcspn(use->typed, "="),
                     use->typed, wanted, use->value);
}

/* For parsers whose errors say what they take. */
static enum error refuse_if(const struct flag_use *use, enum error error)
{
    return error ? flag_refuse(use, error_text()) : OK;
}

static enum error ignore(struct flag_use *use)
{
    struct text *list = &use->plan->ignored;
    bool separate_value = use->value && !strchr(use->typed, '=');
    text_add(list, "%s%s%s%s", list->length > 0 ? ", " : "", use->typed, separate_value ? " " : "",
             separate_value ? use->value : "");
    return OK;
}

/* For flags that ask for what Weir does anyway. */
static enum error agree(struct flag_use *use)
{
    (void)use;
    return OK;
}

static enum error read_count(const struct flag_use *use, int *count)
{
    if (!words_parse_count(use->value, count) || *count == 0)
        return flag_refuse(use, "a whole number above zero");
    return OK;
}

static enum error read_duration(const struct flag_use *use, int64_t *ns)
{
    if (!words_parse_duration(use->value, ns))
        return flag_refuse(use, "a time such as 30, 500ms or 2min");
    return OK;
}

/* A setting holds for the whole job, whichever flag gave it. */
static enum error add_variable(struct flag_use *use, struct env_list *to, const char *name,
                               size_t length, const char *value)
{
    if (length == 0)
        return flag_refuse(use, "the name of a variable");
    if (strncmp(name, "WEIR_", strlen("WEIR_")) == 0)
        to = &use->plan->variables;
    to->items = memory_resize(to->items, to->count + 1, sizeof *to->items);
    struct env_variable *added = &to->items[to->count++];
    added->name = string_format("%.*s", (int)length, name);
    added->value = value ? string_duplicate(value) : NULL;
    const struct setting *setting = setting_find(added->name);
    return setting && value ? setting_parse(setting, value, &(struct settings){0}) : OK;
}

enum error flag_add_setting(struct flag_use *use, const char *variable, const char *value)
{
    return add_variable(use, &use->plan->variables, variable, strlen(variable), value);
}

/* "NAME VALUE" or "NAME=VALUE". */
static enum error take_assignment(struct flag_use *use, struct env_list *to)
{
    const char *name = use->value;
    size_t length = strcspn(name, "=");
    if (name[length])
        return add_variable(use, to, name, length, name + length + 1);
    enum error error = flag_next_value(use);
    return error ? error : add_variable(use, to, name, length, use->value);
}

static enum error take_env(struct flag_use *use)
{
    return take_assignment(use, &use->program->variables);
}

static enum error take_genv(struct flag_use *use)
{
    return take_assignment(use, &use->plan->variables);
}

/* Before the first program it is for all of them, and after a colon for that program alone. */
static enum error take_export(struct flag_use *use)
{
    bool first = use->plan->program_count == 1;
    struct env_list *to = first ? &use->plan->variables : &use->program->variables;
    if (strchr(use->value, '='))
        return take_assignment(use, to);
    return add_variable(use, to, use->value, strlen(use->value), NULL);
}

static enum error take_ranks(struct flag_use *use)
{
    return read_count(use, &use->program->rank_count);
}

static enum error take_folder(struct flag_use *use)
{
    use->program->folder = use->value;
    return OK;
}

static enum error take_path(struct flag_use *use)
{
    use->program->search_path = use->value;
    return OK;
}

static enum error take_label(struct flag_use *use)
{
    use->plan->label = use->value ? use->value : "[%r] ";
    return OK;
}

static enum error take_input(struct flag_use *use)
{
    if (words_choose(use->value, "none") == 0)
        use->plan->input_rank = INPUT_NONE;
    else if (!words_parse_count(use->value, &use->plan->input_rank))
        return flag_refuse(use, "a rank or \"none\"");
    return OK;
}

static enum error take_timeout(struct flag_use *use)
{
    return read_duration(use, &use->plan->timeout_ns);
}

static enum error take_kill_after(struct flag_use *use)
{
    return read_duration(use, &use->plan->kill_after_ns);
}

static enum error take_config_file(struct flag_use *use)
{
    if (!use->plan->config.path)
        use->plan->config = (struct config_flag){use->value, use->first, use->rest};
    return OK;
}

static enum error take_pattern(struct flag_use *use)
{
    char **pattern = *use->name == 'e' ? &use->plan->error_pattern : &use->plan->output_pattern;
    free(*pattern);
    *pattern = string_duplicate(use->value);
    return refuse_if(use, output_pattern_check(use->value));
}

/* Open MPI's name, with qualifiers after a colon, becomes a pattern for each stream. */
static enum error name_output(struct flag_use *use, const char *name, size_t length, bool is_folder)
{
    struct text base = {0};
    for (size_t at = 0; at < length && name[at] != ':'; at++)
        text_add(&base, name[at] == '%' ? "%c%%" : "%c", name[at]);
    if (base.length == 0)
        return flag_refuse(use, "a name for the files");
    const char *job = memmem(name, length, "nojobid", strlen("nojobid")) ? "" : "/1";
    struct launch_plan *plan = use->plan;
    free(plan->output_pattern);
    free(plan->error_pattern);
    plan->output_pattern = is_folder ? string_format("%s%s/rank.%%R/stdout", base.chars, job)
                                     : string_format("%s.%%R.out", base.chars);
    plan->error_pattern = is_folder ? string_format("%s%s/rank.%%R/stderr", base.chars, job)
                                    : string_format("%s.%%R.err", base.chars);
    free(base.chars);
    return OK;
}

static enum error take_output_folder(struct flag_use *use)
{
    return name_output(use, use->value, strlen(use->value), true);
}

static enum error take_merging(struct flag_use *use)
{
    use->plan->merges_errors = true;
    return OK;
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

/* Open MPI 5's list, such as "tag,dir=logs". */
static enum error take_output(struct flag_use *use)
{
    enum error error = OK;
    bool ignores_some = false;
    for (const char *item = use->value; !error && *item; item += *item == ',') {
        size_t length = strcspn(item, ",");
        const char *sign = memchr(item, '=', length);
        if (sign && (starts_with(item, "dir") || starts_with(item, "file")))
            error = name_output(use, sign + 1, length - (size_t)(sign + 1 - item),
                                starts_with(item, "dir"));
        else if (starts_with(item, "tag") || starts_with(item, "rank"))
            use->plan->label = "[%r] ";
        else if (starts_with(item, "merge"))
            use->plan->merges_errors = true;
        else if (starts_with(item, "time") || starts_with(item, "raw"))
            ignores_some = true;
        else
            error = flag_refuse(use, "a list of tag, merge, dir=FOLDER and file=NAME");
        item += length;
    }
    return error || !ignores_some ? error : ignore(use);
}

static enum error take_binding(struct flag_use *use)
{
    return refuse_if(use, policy_parse_binding(&use->plan->binding, use->value));
}

/* Old Hydra's value is that of --bind-to, and Intel MPI's is a list such as "pin=off;map=spread".
 */
static enum error take_old_binding(struct flag_use *use)
{
    struct bind_policy *binding = &use->plan->binding;
    for (const char *const *off = (const char *const[]){"pin=of", "pin=0", "pin=n", "pin=d", NULL};
         *off; off++)
        if (strcasestr(use->value, *off))
            return policy_parse_binding(binding, "none");
    return policy_parse_binding(binding, use->value) == OK ? OK : ignore(use);
}

static enum error take_width(struct flag_use *use)
{
    return read_count(use, &use->plan->binding.width);
}

static enum error take_cores(struct flag_use *use)
{
    struct number_list cores;
    const char *rest = numbers_parse(use->value, ',', &cores);
    use->plan->mapping.cores = use->value;
    return rest && !*rest ? OK : flag_refuse(use, "a list of cores such as 0,2,4-7");
}

static enum error take_mapping(struct flag_use *use)
{
    struct launch_plan *plan = use->plan;
    if (starts_with(use->value, "dist")) /* near a device, which only changes speed */
        return ignore(use);
    return refuse_if(use, policy_parse_mapping(&plan->mapping, &plan->binding, use->value));
}

static enum error take_order(struct flag_use *use)
{
    return refuse_if(use, policy_parse_order(&use->plan->mapping, use->value));
}

/* --bind-to-core and its like. */
static enum error take_binding_in_name(struct flag_use *use)
{
    return policy_parse_binding(&use->plan->binding, use->name + strlen("bind-to-"));
}

/* --bynode, --nolocal and others that stand for a value of --map-by. */
static enum error take_mapping_in_name(struct flag_use *use)
{
    static const char *const values[] = {"node",   "node",     "slot",     "core",
                                         "socket", ":nolocal", ":hwtcpus", ":nooversubscribe"};
    use->value = values[words_choose(use->name, MAPPING_NAMES)];
    return take_mapping(use);
}

static enum error take_ranks_per_socket(struct flag_use *use)
{
    use->plan->mapping.level = BIND_PACKAGE;
    return read_count(use, &use->plan->mapping.ranks_each);
}

static enum error take_rank_file(struct flag_use *use)
{
    use->plan->mapping.rank_file = use->value;
    return OK;
}

/* Hydra's SYSTEM and INFINITE both leave it to the library. */
static enum error take_universe_size(struct flag_use *use)
{
    int size;
    if (words_parse_count(use->value, &size))
        return flag_add_setting(use, "MPIEXEC_UNIVERSE_SIZE", use->value);
    return words_choose(use->value, "system|infinite") >= 0 ? OK
                                                            : flag_refuse(use, "a whole number");
}

static enum error take_escaping(struct flag_use *use)
{
    use->plan->escapes_colons = true;
    return OK;
}

static enum error take_report_bindings(struct flag_use *use)
{
    use->plan->reports_bindings = true;
    return OK;
}

static enum error take_display(struct flag_use *use)
{
    bool has_bindings = strcasestr(use->value, "bind") || strcasestr(use->value, "map");
    return has_bindings ? take_report_bindings(use) : ignore(use);
}

static enum error take_hosts(struct flag_use *use)
{
    return hosts_parse_list(&use->program->hosts, use->value);
}

static enum error take_host_file(struct flag_use *use)
{
    use->program->host_file = use->value;
    return OK;
}

static enum error take_ranks_per_host(struct flag_use *use)
{
    use->plan->mapping.ranks_per_host = 1;
    return use->value ? read_count(use, &use->plan->mapping.ranks_per_host) : OK;
}

static enum error take_starter(struct flag_use *use)
{
    int place = words_choose(use->value, STARTER_NAMES);
    if (place < 0)
        return flag_refuse(use, "one of " STARTER_NAMES);
    use->plan->starter = place;
    return OK;
}

static enum error take_remote_kind(struct flag_use *use)
{
    use->plan->remote_kind = use->value;
    return OK;
}

static enum error take_remote_command(struct flag_use *use)
{
    use->plan->remote_command = use->value;
    return OK;
}

static enum error take_interface(struct flag_use *use)
{
    use->plan->interface = use->value;
    return flag_add_setting(use, "WEIR_FABRIC_INTERFACE", use->value);
}

/* "A=1;B" */
static enum error take_export_list(struct flag_use *use)
{
    char *list = string_duplicate(use->value);
    enum error error = OK;
    for (char *rest = list, *item; !error && (item = strtok_r(NULL, ";", &rest));) {
        size_t length = strcspn(item, "=");
        error = add_variable(use, &use->plan->variables, item, length,
                             item[length] ? item + length + 1 : NULL);
    }
    free(list);
    return error;
}

static enum error take_mca(struct flag_use *use)
{
    static const struct mca_parameter {
        const char *names, *setting;
        enum error (*take)(struct flag_use *use);
    } known[] = {
        {"btl_self_eager_limit", "WEIR_SELF_EAGER_LIMIT", NULL},
        {"btl_sm_eager_limit|btl_vader_eager_limit", "WEIR_SHM_EAGER_LIMIT", NULL},
        {"btl_tcp_eager_limit", "WEIR_FABRIC_EAGER_LIMIT", NULL},
        {"plm_rsh_agent|plm_ssh_agent|orte_rsh_agent", NULL, take_remote_command},
        {"orte_default_hostfile|prte_default_hostfile", NULL, take_host_file},
        {"hwloc_base_binding_policy|hwloc_default_binding_policy", NULL, take_binding},
        {"rmaps_base_mapping_policy|rmaps_default_mapping_policy", NULL, take_mapping},
        {"rmaps_base_ranking_policy|rmaps_default_ranking_policy", NULL, take_order},
        {"mca_base_env_list", NULL, take_export_list},
    };
    const struct mca_parameter *found = known;
    while (found < known + COUNT_OF(known) && words_choose(use->value, found->names) < 0)
        found++;
    bool is_known = found < known + COUNT_OF(known);
    bool is_sequential = words_choose(use->value, "rmaps") == 0 && *use->rest &&
                         words_choose(*use->rest, "seq") == 0;
    if (words_choose(use->value, "rmaps_rank_file_physical") == 0)
        return flag_refuse(use, "only logical numbers in a rank file");
    if (!is_known && !is_sequential)
        ignore(use);
    enum error error = flag_next_value(use);
    if (error || !is_known)
        return is_sequential ? take_mapping(use) : error;
    return found->take ? found->take(use) : flag_add_setting(use, found->setting, use->value);
}

/* Ignoring these would give another job than the one asked for. */
static enum error refuse_harmful(struct flag_use *use)
{
    return error_set(ERR_ARG, "%.60s is not supported; %s", use->typed,
                     *use->name == 't'   ? "give that file's variables with -x, and drop the rest"
                     : *use->name == 's' ? "give the number of ranks with -n"
                                         : "name the hosts with --hosts");
}

static enum error take_help(struct flag_use *use)
{
    use->plan->wants_help = true;
    return OK;
}

static enum error take_version(struct flag_use *use)
{
    use->plan->wants_version = true;
    return OK;
}

const struct flag flag_table[] = {
    {"n|np|c", "COUNT", take_ranks,
     "ranks of this program; the default is one for each slot or core"},
    {"wdir|wd", "FOLDER", take_folder, "working folder"},
    {"path", "FOLDERS", take_path, "where to look for the program before PATH"},
    {"env", "NAME VALUE", take_env, "set a variable for this program"},
    {"genv", "NAME VALUE", take_genv, "set a variable for every program"},
    {"x", "NAME[=VALUE]", take_export, "pass on or set a variable"},
    {"configfile|app", "FILE", take_config_file, "flags and programs, with one program a line"},
    {"l|prepend-rank|tag-output|print-rank", NULL, take_label, "put the rank before each line"},
    {"prepend-pattern", "TEXT", take_label, "put TEXT there instead, with %r for the rank"},
    {"outfile-pattern", "FILE", take_pattern, "send output there, with %r for the rank"},
    {"errfile-pattern", "FILE", take_pattern, "the same for standard error"},
    {"output-filename|output-directory", "FOLDER", take_output_folder,
     "send both to FOLDER/1/rank.N/"},
    {"stdin|s", "RANK|none", take_input, "the rank that reads standard input (0)"},
    {"timeout", "TIME", take_timeout, "end the job after this long"},
    {"kill-after", "TIME", take_kill_after, "time that ranks get to obey SIGINT or SIGTERM (3s)"},
    {"bind-to", "LEVEL[:COUNT]", take_binding, BIND_LEVEL_NAMES},
    {"cpus-per-rank|cpus-per-proc", "COUNT", take_width,
     "cores for each rank ($OMP_NUM_THREADS, or 1)"},
    {"map-by", "POLICY", take_mapping, "how ranks are shared out: node, ppr:2:socket:PE=4, ..."},
    {"rank-by", "LEVEL", take_order, "how they are numbered: slot, socket, node, ..."},
    {"rankfile|rf", "FILE", take_rank_file, "a host and cores for each rank"},
    {"cpu-list|cpu-set", "CORES", take_cores, "use only these cores, such as 0,2,4-7"},
    {"report-bindings|display-map|print-rank-map", NULL, take_report_bindings,
     "say which CPUs each rank has"},
    {"hosts|host|H|hostlist", "HOST[:SLOTS],...", take_hosts, "run on these hosts"},
    {"hostfile|f|machinefile|machine|default-hostfile", "FILE", take_host_file,
     "run on the hosts in FILE"},
    {"ppn|N|npernode|perhost", "COUNT", take_ranks_per_host, "ranks on each host"},
    {"via", "LAUNCHER", take_starter, "what starts ranks on other hosts: " STARTER_NAMES},
    {"launcher|bootstrap", "KIND", take_remote_kind, "how Hydra reaches hosts: ssh, fork, ..."},
    {"launcher-exec|bootstrap-exec", "COMMAND", take_remote_command, "use COMMAND in place of ssh"},
    {"iface", "NAME", take_interface, "network interface, for the launcher and for messages"},
    {"help|h", NULL, take_help, "print this"},
    {"version|V", NULL, take_version, "print the version"},

    {"pernode", NULL, take_ranks_per_host, NULL},
    {"npersocket", "COUNT", take_ranks_per_socket, NULL},
    {MAPPING_NAMES, NULL, take_mapping_in_name, NULL},
    {"bind-to-core|bind-to-socket|bind-to-none", NULL, take_binding_in_name, NULL},
    {"binding", "POLICY", take_old_binding, NULL},
    {"display", "LIST", take_display, NULL},
    {"output", "LIST", take_output, NULL},
    {"usize", "COUNT", take_universe_size, NULL},
    {"escaped-colons", NULL, take_escaping, NULL},
    {"merge-stderr-to-stdout", NULL, take_merging, NULL},
    {"mca|gmca|omca|prtemca|pmixmca", "NAME VALUE", take_mca, NULL},
    {"oversubscribe|allow-run-as-root|genvall|envall|quiet|q|enable-auto-cleanup|disable-recovery|"
     "noprefix",
     NULL, agree, NULL},
    {"genvlist|envlist", "NAMES", agree, NULL},
    {"display-allocation|display-devel-map|display-devel-allocation|display-topo|verbose|v|"
     "print-all-exitcodes|disable-auto-cleanup|ordered-output|timestamp-output|prepend-timestamp|"
     "genvnone|envnone|get-stack-traces|report-state-on-timeout|disable-x|enable-x|"
     "enable-prefix-by-default|disable-hostname-propagation|leave-session-attached|debug-daemons|"
     "show-progress|novm|do-not-resolve|silent-abort|prot",
     NULL, ignore, NULL},
    {"membind|topolib|demux|rmk|prefix|am|localhost|personality|launch-agent|runtime-options",
     "VALUE", ignore, NULL},
    {"tune|soft|arch", "VALUE", refuse_harmful, NULL},
};

const size_t flag_count = COUNT_OF(flag_table);
