/* Every setting, from one table: WEIR_* variables, mpiexec's flags and `weir info` all read it. */
#ifndef OS_SETTINGS_H
#define OS_SETTINGS_H

#include "base/error.h"

enum deadlock_action { DEADLOCK_END, DEADLOCK_WAIT, DEADLOCK_IGNORE };

struct settings {
    size_t budget_bytes;
    size_t self_eager_limit_bytes;
    size_t shm_eager_limit_bytes;
    size_t fabric_eager_limit_bytes;
    const char *spill_folder; /* NULL: choose one on a real disk */
    size_t spill_limit_bytes; /* SIZE_MAX: until the disk is full */
    bool cross_memory;
    bool strict;
    enum deadlock_action on_deadlock;
    int64_t suspect_after_ns;
    const char *fabric_provider;  /* NULL: the best one */
    const char *fabric_interface; /* NULL: the provider's choice */
    int64_t peer_timeout_ns;
    const char *report_path; /* NULL: record nothing */
};

extern struct settings settings;

/* Fills `settings` from the defaults and the environment. A second call changes nothing. */
enum error settings_load(void);

#endif
