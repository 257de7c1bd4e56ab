#include "check/effort.h"

enum { SHARE_OF_RUN = 4 };
#define ADVANCE_NS (50 * MILLISECOND_NS)

/* When the time spent so far will have been earned. */
static int64_t earned_at_ns;

void effort_start(void)
{
    earned_at_ns = clock_now_ns() - SHARE_OF_RUN * ADVANCE_NS;
}

bool effort_allows(uint64_t call_count)
{
    return call_count <= EFFORT_FIRST_CALLS || clock_now_ns() >= earned_at_ns;
}

void effort_end(int64_t began_ns)
{
    earned_at_ns += SHARE_OF_RUN * (clock_now_ns() - began_ns);
}
