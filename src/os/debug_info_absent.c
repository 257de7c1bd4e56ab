/* Takes the place of debug_info.c in a build without libdw. */
#include "base/error.h"
#include "os/debug_info.h"
#include "os/libdw_unwind.h"

#include <stdatomic.h>

void debug_info_keep_files(void)
{
}

void debug_info_release(void)
{
}

void snapshot_unwind(const struct thread_snapshot *snapshot, struct trace *trace)
{
    trace->count = trace->interruption_count = 0;
    trace_add(trace, snapshot->counter, true);
}

int debug_info_read(const struct code_address *code, struct source_line *lines, int limit)
{
    (void)code, (void)limit;
    lines[0] = (struct source_line){0};
    static atomic_flag has_said = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&has_said))
        notice("source lines need libdw, and this Weir was built with -DWEIR_WITH_LIBDW=OFF; "
               "`addr2line -e FILE OFFSET` gives the line of FILE+OFFSET");
    return 1;
}
