/* The variables in which Open MPI's launcher tells a process its place in the job. Wrapper scripts
 * read them, to choose a device or to name a log. */
#ifndef TOOLS_COMMON_RANK_VARIABLES_H
#define TOOLS_COMMON_RANK_VARIABLES_H

#include "tools/common/drop_in.h"

/* Sets those that follow from the launcher's own variables, for a rank that runs `program`. */
void rank_variables_set(const struct executable *program);

/* The rank's place among those of its host. False if the launcher does not say. */
bool rank_variables_find_local(int *rank, int *count);

#endif
