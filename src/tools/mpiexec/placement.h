/* How many ranks there are, and on which hosts, from flags, files and the batch system. */
#ifndef TOOLS_MPIEXEC_PLACEMENT_H
#define TOOLS_MPIEXEC_PLACEMENT_H

#include "tools/mpiexec/plan.h"

struct placement {
    /* The hosts in rank order, each with the number of ranks that it takes in that turn, and their
     * binding. Empty if no host is named, so that the job stays here or Slurm chooses. */
    struct host_list turns;
    bool stays_here;
};

/* Also fills in the plan's rank counts. Exits with a message if a file is bad, or the ranks do not
 * fit a limit in it. */
struct placement placement_choose(struct launch_plan *plan);

/* Whether consecutive ranks go to different hosts. */
bool placement_cycles(const struct map_policy *mapping);

#endif
