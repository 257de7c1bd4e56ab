/* Output that the flags send to files. A rank opens its own, so they work under any launcher. */
#ifndef TOOLS_MPIEXEC_OUTPUT_FILES_H
#define TOOLS_MPIEXEC_OUTPUT_FILES_H

#include "tools/mpiexec/plan.h"

/* Pure. Whether each % is followed by one of: r, the rank; R, the same with leading zeros; h, the
 * host; g or p, which are 0; and %. An error says what a flag takes. */
enum error output_pattern_check(const char *pattern);

/* A pattern without a rank names one file for the job, which takes the place of mpiexec's own. */
void output_files_open_shared(const struct launch_plan *plan);

/* In the rank. Both exit with a message if they cannot. */
void output_files_open(const struct launch_plan *plan, int rank);

#endif
