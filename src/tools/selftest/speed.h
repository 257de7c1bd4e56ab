/* Measures each host, and names those that are much slower than the rest. */
#ifndef TOOLS_SELFTEST_SPEED_H
#define TOOLS_SELFTEST_SPEED_H

#include "tools/selftest/ring.h"

/* Collective over the job. `leaders` holds the first rank of each host, and counts only in those.
 * Rank 0 prints. */
void speed_report(const struct rank_ring *host, const struct rank_ring *leaders);

#endif
