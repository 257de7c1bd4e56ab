/* A snapshot as JSON. docs/watching.md gives the format. */
#ifndef TOOLS_WEIR_EXPORT_H
#define TOOLS_WEIR_EXPORT_H

#include "tools/weir/graph.h"

#include <jansson.h>

/* Fields may be added without changing it. */
enum { EXPORT_VERSION = 1 };

#define EXPORT_FLAGS JSON_REAL_PRECISION(9)

json_t *export_snapshot(const struct snapshot *snapshot);

/* Its parts, and a rank's part of a report. */
json_t *export_heading(const char *job_name, const char *program, int host_count);
json_t *export_rank(const struct rank_view *view, int number);
json_t *export_graph(const struct folded_graph *graph);
json_t *export_timeline(const struct profile *profile);

double export_seconds(int64_t ns);

/* Adds the members of `more`, and frees it. Jansson has this only from 2.13 on. */
void export_merge(json_t *object, json_t *more);

#endif
