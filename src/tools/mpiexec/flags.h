/* mpiexec's command line. Its flags take one dash or two, as people's scripts
 * do, and some take two values, which is why no option library reads them. */
#ifndef TOOLS_MPIEXEC_FLAGS_H
#define TOOLS_MPIEXEC_FLAGS_H

#include "tools/mpiexec/plan.h"

/* Pure: it reads no file and no variable. `words` are the arguments, up to a NULL, and must outlive
 * the plan. Destroy that even on failure. */
enum error flags_parse(struct launch_plan *plan, char *const *words);

/* The same for words that need not name a program. */
enum error flags_parse_part(struct launch_plan *plan, char *const *words);

void flags_print_help(void);

#endif
