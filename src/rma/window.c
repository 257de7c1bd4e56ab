#include "rma/window.h"

#include "comm/info.h"

struct table window_table;

/* Assertions that a program may make. Weir needs none of them, but MPI has it report them. */
static const struct {
    const char *key, *initial;
    bool is_flag;
} assertions[] = {
    {"no_locks", "false", true},
    {"accumulate_ordering", "rar,raw,war,waw", false},
    {"accumulate_ops", "same_op_no_op", false},
    {"mpi_accumulate_granularity", "0", false},
    {"same_size", "false", true},
    {"same_disp_unit", "false", true},
};

struct info *window_default_hints(void)
{
    struct info *hints = info_create();
    for (size_t i = 0; i < COUNT_OF(assertions); i++)
        info_set(hints, assertions[i].key, assertions[i].initial);
    info_set(hints, "mpi_memory_alloc_kinds", MEMORY_KINDS);
    return hints;
}

void window_set_hints(struct window *window, const struct info *hints)
{
    for (size_t i = 0; i < COUNT_OF(assertions); i++) {
        const char *key = assertions[i].key, *value = info_get(hints, key);
        if (assertions[i].is_flag)
            info_set_bool(window->hints, key,
                          info_get_bool(hints, key, info_get_bool(window->hints, key, false)));
        else if (value)
            info_set(window->hints, key, value);
    }
}

void window_set_name(struct window *window, const char *name)
{
    free(window->name);
    window->name = string_duplicate(name);
    comm_set_name(window->comm, window->name);
}
