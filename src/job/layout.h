/* Which processes share a host. Hosts are numbered in the order of their lowest ranks. All pure. */
#ifndef JOB_LAYOUT_H
#define JOB_LAYOUT_H

#include "os/isolation.h"

/* Processes with the same identity can reach each other's memory, and have the same network. Within
 * a job, they may differ in their isolation. */
struct host_identity {
    char boot[40], name[16];
    uint64_t network_namespace;
    struct isolation isolation;
};

uint64_t host_identity_key(const struct host_identity *identity);

/* The next ranks fill `host_count` hosts in turn, with `ranks_each` on each. Launchers place ranks
 * regularly, so a few of these describe a job of any size. */
struct layout_run {
    int32_t first_host, host_count, ranks_each;
};

struct job_layout {
    int host_count;
    int *host_of, *host_rank_of; /* by process */
    int *processes;              /* by host, then by rank */
    int *host_starts;            /* into `processes`, with one more at the end */
};

/* Takes a key for each rank. Returns how many runs it wrote; `runs` has room for `size`. */
int layout_describe(const uint64_t *host_keys, int size, struct layout_run *runs);

/* False, with nothing to destroy, unless the runs place exactly `size` ranks. */
bool layout_create(struct job_layout *layout, const struct layout_run *runs, int run_count,
                   int size);
void layout_destroy(struct job_layout *layout);

#endif
