/* mpiexec's own flags, in every spelling, and what each does to the plan. A flag is ignored only if
 * the job's results are the same without it. docs/migrating.md lists them all. */
#ifndef TOOLS_MPIEXEC_FLAG_TABLE_H
#define TOOLS_MPIEXEC_FLAG_TABLE_H

#include "tools/mpiexec/plan.h"

enum { FLAG_NAME_BYTES = 64 };

/* One flag, as it was typed. */
struct flag_use {
    struct launch_plan *plan;
    struct program *program;
    const char *typed;
    char name[FLAG_NAME_BYTES]; /* without dashes or "=value" */
    const char *value;
    bool is_part;                     /* more words may follow the last */
    char *const *first, *const *rest; /* its first word, and those not yet taken */
};

struct flag {
    const char *names;      /* --help shows the first */
    const char *value_name; /* NULL if it takes none */
    enum error (*take)(struct flag_use *use);
    const char *help; /* NULL leaves it out of --help */
};

/* Those that --help shows come first. */
extern const struct flag flag_table[];
extern const size_t flag_count;

/* Takes the next word as the value. */
enum error flag_next_value(struct flag_use *use);

/* Says that the flag takes what is `wanted`, and not its value. */
enum error flag_refuse(const struct flag_use *use, const char *wanted);

enum error flag_add_setting(struct flag_use *use, const char *variable, const char *value);

#endif
