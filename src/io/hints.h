/* The hints that a file takes; docs/files.md lists them. A value that makes no sense is ignored. */
#ifndef IO_HINTS_H
#define IO_HINTS_H

#include "comm/info.h"

#include <sys/types.h>

enum merging { MERGING_AUTOMATIC, MERGING_ALWAYS, MERGING_NEVER };

struct hints {
    enum merging merging[2]; /* by direction */
    int64_t domain_bytes;    /* the most that one rank merges at a time */
    int merger_count;
    mode_t permissions;
};

struct hints hints_default(int rank_count);
void hints_update(struct hints *hints, const struct info *info, int rank_count);
struct info *hints_report(const struct hints *hints, const char *file_name);

#endif
