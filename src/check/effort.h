/* Bounds the time of the checks whose cost grows with the data or the stack. They are always made
 * for the first calls from a place, and after that while they have taken under an eighth of the run
 * time.
 *
 *     if (effort_allows(site->call_count)) {
 *         int64_t began_ns = effort_begin();
 *         ...
 *         effort_end(began_ns);
 *     }
 */
#ifndef CHECK_EFFORT_H
#define CHECK_EFFORT_H

#include "os/clock.h"

enum { EFFORT_FIRST_CALLS = 32 };

void effort_start(void);

/* `call_count` is how many calls have come from the place. */
bool effort_allows(uint64_t call_count);

static inline int64_t effort_begin(void)
{
    return clock_now_ns();
}

void effort_end(int64_t began_ns);

/* The same rule, for a cost that is counted apart. */
bool effort_is_affordable(int64_t spent_ns, int64_t now_ns);

#endif
