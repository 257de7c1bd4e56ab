/* Every setting, from one table: WEIR_* variables, mpiexec's flags and `weir info` all read it. */
#ifndef OS_SETTINGS_H
#define OS_SETTINGS_H

#include "base/error.h"

enum deadlock_action { DEADLOCK_END, DEADLOCK_WAIT, DEADLOCK_IGNORE };
enum rma_use { RMA_AUTOMATIC, RMA_ALWAYS, RMA_NEVER };

struct settings {
    size_t budget_bytes;
    size_t self_eager_limit_bytes;
    size_t shm_eager_limit_bytes;
    size_t fabric_eager_limit_bytes;
    const char *spill_folder; /* NULL: choose one on a real disk */
    size_t spill_limit_bytes; /* SIZE_MAX: until the disk is full */
    size_t spill_guess_limit_bytes;
    bool cross_memory, huge_pages;
    bool direct_windows;
    bool strict;
    bool check;
    const char *check_ignore; /* NULL: nothing */
    enum deadlock_action on_deadlock;
    int64_t suspect_after_ns;
    bool stacks;
    const char *fabric_provider;  /* NULL: the best one */
    const char *fabric_interface; /* NULL: the provider's choice */
    enum rma_use fabric_rma;
    int64_t peer_timeout_ns;
    int64_t connect_timeout_ns;
    const char *name_folder; /* NULL: in the home folder */
    const char *report_path; /* NULL: record nothing */
};

extern struct settings settings;

/* Fills `settings` from the defaults and the environment. A second call changes nothing. */
enum error settings_load(void);

/* Warns of each WEIR_* variable that means nothing, and names the nearest setting. One process of
 * a job does this: mpiexec, or rank 0 under another launcher. */
void settings_warn_of_unknown(void);

/* The kind gives the type of the field: size_t, bool, an enum, int64_t or const char *. */
enum setting_kind { SETTING_SIZE, SETTING_SWITCH, SETTING_CHOICE, SETTING_DURATION, SETTING_TEXT };

struct setting {
    const char *variable; /* "WEIR_SPILL_LIMIT" */
    const char *flag;     /* "spill-limit" */
    enum setting_kind kind;
    size_t offset;            /* of its field in struct settings */
    const char *value_name;   /* for usage texts; a choice lists its values, as "a|b" */
    const char *default_text; /* NULL: unset */
    const char *help;
    size_t least_bytes;
    bool may_be_unlimited;
    const char *suffixes; /* if set, a text must end in one of these, given as "a|b" */
};

enum { SETTING_COUNT = 23 };
extern const struct setting setting_table[SETTING_COUNT];

/* NULL if no setting has that variable. */
const struct setting *setting_find(const char *variable);

/* False if it has its default. */
bool setting_is_given(const char *variable);

/* Changes one field of `into`, or nothing if `text` is bad. A text setting keeps the pointer. */
enum error setting_parse(const struct setting *setting, const char *text, struct settings *into);

/* The value as a user would type it, and empty if it is unset. The caller frees it. */
char *setting_format(const struct setting *setting, const struct settings *from);

#endif
