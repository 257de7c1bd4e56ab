/* Sends known data along each of the library's paths, and compares every byte. */
#ifndef TOOLS_SELFTEST_DATA_H
#define TOOLS_SELFTEST_DATA_H

#include "tools/selftest/ring.h"

#include <stdbool.h>

/* Collective over the job, whose ranks give the ring that each is in; it may be of one rank. Rank 0
 * prints a line for each check. A rank that gets wrong data also says so itself, since the way to
 * rank 0 may be what is broken. Returns whether all was right, as far as this rank knows. */
bool data_check(const struct rank_ring *ring, const char *where);

#endif
