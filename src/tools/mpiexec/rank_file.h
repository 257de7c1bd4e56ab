/* Open MPI's rank files, whose lines read "rank 0=host slot=1:0-2". Pure. */
#ifndef TOOLS_MPIEXEC_RANK_FILE_H
#define TOOLS_MPIEXEC_RANK_FILE_H

#include "tools/mpiexec/hosts.h"

/* Fills the empty list `ranks` with one slot for each rank, in rank order. A host "+n2" is the
 * third of `known`. Destroy the list even on failure. */
enum error rank_file_parse(struct host_list *ranks, const struct host_list *known,
                           const char *contents, size_t bytes);

#endif
