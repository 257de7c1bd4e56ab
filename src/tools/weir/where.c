/* `weir where PID OCCASION`, which mpiexec runs before it ends a job that has not failed: prints
 * where the ranks under that process are. */
#include "os/words.h"
#include "tools/common/tool.h"
#include "tools/weir/commands.h"
#include "tools/weir/jobs.h"
#include "watch/whereabouts.h"

#include <stdlib.h>

int where_main(int count, char **words)
{
    int pid;
    if (count != 3 || !words_parse_count(words[1], &pid))
        tool_fail(STATUS_USAGE, "`weir where` is for mpiexec's use; try `weir ps --stacks`");
    size_t job_count;
    struct monitor_segment *segments = jobs_open_under(pid, &job_count);
    for (const struct monitor_segment *at = segments; at < segments + job_count; at++) {
        /* A batch system may have signalled the ranks too. */
        if (!segment_claim_ending(at->header)) {
            segment_await_ending(at->header, WHEREABOUTS_PATIENCE_NS);
            continue;
        }
        int64_t asked_ns = clock_now_ns();
        sampling_ask(at, EVERY_LOCAL_RANK, WISH_STACKS | WISH_SILENCE);
        whereabouts_tell(at, asked_ns, words[2]);
        segment_finish_ending(at->header);
    }
    free(segments);
    return 0;
}
