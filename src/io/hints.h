/* The hints that a file takes; docs/files.md lists them. A value that makes no sense is ignored. */
#ifndef IO_HINTS_H
#define IO_HINTS_H

#include "comm/comm.h"
#include "comm/info.h"

#include <sys/types.h>

enum hint_mode { HINT_AUTOMATIC, HINT_ENABLE, HINT_DISABLE };

struct file_hints {
    enum hint_mode buffering[2], sieving[2]; /* by direction */
    int64_t domain_bytes;                    /* the most that an aggregator buffers at a time */
    int aggregator_count;
    mode_t permissions;
};

struct file_hints hints_default(const struct comm *comm);
void hints_update(struct file_hints *hints, const struct info *info, int rank_count);
struct info *hints_report(const struct file_hints *hints, const char *file_name);

#endif
