#include "check/effort.h"

/* Ranks wait for each other, so delays that fall at different times add up. Most of the time is
 * therefore spent in periods that the clock picks, and that all ranks of a host share. */
enum { SHARE_OF_RUN = 8, SHARE_OUTSIDE_PERIODS = 64 };
#define PERIOD_NS (4 * MILLISECOND_NS)

/* A short program is checked in full. */
#define ADVANCE_NS (50 * MILLISECOND_NS)

static int64_t started_ns, effort_ns;

void effort_start(void)
{
    started_ns = clock_now_ns();
    effort_ns = 0;
}

bool effort_is_affordable(int64_t spent_ns, int64_t now_ns)
{
    bool is_in_period = now_ns / PERIOD_NS % SHARE_OF_RUN == 0;
    return spent_ns - ADVANCE_NS <
           (now_ns - started_ns) / (is_in_period ? SHARE_OF_RUN : SHARE_OUTSIDE_PERIODS);
}

bool effort_allows(uint64_t call_count)
{
    return call_count <= EFFORT_FIRST_CALLS || effort_is_affordable(effort_ns, clock_now_ns());
}

void effort_end(int64_t began_ns)
{
    effort_ns += clock_now_ns() - began_ns;
}
