#include "tools/mpiexec/leftovers.h"

#include "os/clock.h"
#include "os/descendants.h"

#include <stdlib.h>

#define FIRST_LOOK_NS (100 * MILLISECOND_NS) /* most are gone by then, as `tee` is */
#define PERIOD_NS SECOND_NS
#define LEAST_WORK_NS (30 * MILLISECOND_NS)

bool leftovers_attend(struct leftovers *leftovers)
{
    int64_t now_ns = clock_now_ns();
    if (now_ns < leftovers->due_ns)
        return false;
    int earlier_looks = leftovers->look_count++;
    leftovers->due_ns = now_ns + (earlier_looks == 0 ? FIRST_LOOK_NS : PERIOD_NS);
    if (earlier_looks == 0 || leftovers->state == LEFTOVERS_IDLE)
        return false;

    /* The sum falls when one of them ends, which is a sign of work too. */
    struct descendants_usage usage = descendants_read_usage();
    bool works =
        usage.is_any_active || llabs(usage.processor_ns - leftovers->processor_ns) >= LEAST_WORK_NS;
    leftovers->processor_ns = usage.processor_ns;
    enum leftovers_state before = leftovers->state;
    if (earlier_looks > 1)
        leftovers->state = works ? LEFTOVERS_WORKING : LEFTOVERS_IDLE;
    return leftovers->state != before;
}
