/* What mpiexec's command line asks for. */
#ifndef TOOLS_MPIEXEC_PLAN_H
#define TOOLS_MPIEXEC_PLAN_H

#include "base/text.h"
#include "tools/common/drop_in.h"
#include "tools/common/tool.h"
#include "tools/mpiexec/hosts.h"
#include "tools/mpiexec/policy.h"

/* In the order of STARTER_NAMES. */
enum starter { STARTER_AUTO, STARTER_SRUN, STARTER_HYDRA, STARTER_PRTERUN };
#define STARTER_NAMES "auto|srun|hydra|prterun"

enum { INPUT_NONE = -1 };

struct env_variable {
    char *name;
    char *value; /* NULL: as mpiexec has it */
};

struct env_list {
    struct env_variable *items;
    size_t count;
};

struct program {
    int rank_count; /* 0 until main() has worked out the default */
    struct command_line command;
    const char *folder, *search_path;
    struct env_list variables;
    struct host_list hosts;
    const char *host_file;
    struct executable executable; /* once rank_prepare() has found it */
};

struct launch_plan {
    struct program *programs;
    int program_count;
    int rank_count;            /* of all programs; main() fills it in */
    struct env_list variables; /* for every program; settings are always here */
    const char *label;         /* goes before each line, with %r for the rank */
    int input_rank;
    int64_t timeout_ns, kill_after_ns;

    char *output_pattern, *error_pattern; /* see output_files.h; NULL for mpiexec's own files */
    bool merges_errors;

    struct bind_policy binding;
    struct map_policy mapping;
    bool reports_bindings;

    enum starter starter;
    const char *remote_kind, *remote_command, *interface; /* for the launcher that takes over */

    struct config_flag {
        const char *path;
        char *const *flag, *const *rest; /* its first word, and the one after its last */
    } config;                            /* the first -configfile, if any */

    struct text ignored; /* the flags that mean nothing here */
    bool escapes_colons; /* for MPI_Comm_spawn: an argument "\:" is a colon, and "\\:" is "\:" */
    bool wants_help, wants_version;
};

void plan_destroy(struct launch_plan *plan);

/* Which program `rank` runs. */
int plan_appnum(const struct launch_plan *plan, int rank);

/* What the program will see in the variable, or NULL. */
const char *plan_variable(const struct launch_plan *plan, const struct program *program,
                          const char *name);

#endif
