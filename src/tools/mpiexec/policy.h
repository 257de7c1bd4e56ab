/* Where ranks go and what they are bound to, as Open MPI's and Hydra's flags spell it. All pure. */
#ifndef TOOLS_MPIEXEC_POLICY_H
#define TOOLS_MPIEXEC_POLICY_H

#include "base/error.h"

#include <sched.h>

/* In the order of BIND_LEVEL_NAMES. */
enum bind_level {
    BIND_AUTO,
    BIND_NONE,
    BIND_THREAD,
    BIND_CORE,
    BIND_L2,
    BIND_L3,
    BIND_NUMA,
    BIND_PACKAGE,
    BIND_LEVEL_COUNT
};
#define BIND_LEVEL_NAMES "auto|none|hwthread|core|l2cache|l3cache|numa|socket"

enum bind_list {
    LIST_NONE,
    LIST_OF_CPUS,  /* "0+2,1+3": the kernel's numbers, with an item for each rank of a host */
    LIST_OF_SLOTS, /* "1:0-2" or "4,5": cores for one rank, within a socket if one is named */
    LIST_IN_ORDER, /* one core each, from the mapping's `cores` */
};

struct bind_policy {
    enum bind_level level;
    int width; /* how many of those each rank gets; 0 if unsaid */
    enum bind_list list_kind;
    const char *list;
};

enum rank_order { ORDER_USUAL, ORDER_FILL, ORDER_CYCLE, ORDER_CYCLE_HOSTS };

struct map_policy {
    enum bind_level level; /* the domains that a host's ranks are shared among; BIND_AUTO: none */
    int group;             /* parts of that level in one domain; 0 if unsaid */
    int ranks_each;        /* in a domain; 0 for equal shares */
    int ranks_per_host;    /* 0 if unsaid */
    enum rank_order order;
    bool spreads_over_hosts, takes_one_per_line, avoids_this_host, keeps_to_slots;
    bool counts_threads; /* as cores */
    const char *cores;   /* "0,2,4-7", up to a colon: the only ones to use */
    const char *rank_file;
};

/* The values of --bind-to, --map-by and --rank-by. The policies keep pointers into `text`. An error
 * says what the flag takes, to follow its name. */
enum error policy_parse_binding(struct bind_policy *binding, const char *text);
enum error policy_parse_mapping(struct map_policy *mapping, struct bind_policy *binding,
                                const char *text);
enum error policy_parse_order(struct map_policy *mapping, const char *text);

struct number_list {
    int count;
    int items[CPU_SETSIZE];
};

/* Reads "0-3,8", with `separator` for the comma. Returns the rest, or NULL if there is no list. */
const char *numbers_parse(const char *text, char separator, struct number_list *numbers);

#endif
