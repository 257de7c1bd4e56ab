#include "tools/mpiexec/latecomers.h"

#include "base/memory.h"
#include "os/clock.h"
#include "os/descendants.h"
#include "os/settings.h"
#include "stall/report.h"
#include "tools/mpiexec/output.h"

#include <poll.h>
#include <unistd.h>

enum { LOOKS_PER_NOTICE = 5 };
#define SHORTEST_PERIOD_NS (100 * MILLISECOND_NS)

static struct {
    int waiting_count, idle_look_count;
    int64_t looked_ns, processor_ns;
    bool has_told;
} watch;

static int add_ranks(struct text *text, const struct pmi_server *server, bool are_waiting)
{
    int count = server->plan->rank_count;
    bool *members = memory_zeroed((size_t)count, sizeof *members);
    for (int rank = 0; rank < count; rank++)
        members[rank] = (server->stages[rank] == STAGE_IN_BARRIER) == are_waiting;
    int member_count = text_add_ranks(text, members, count);
    free(members);
    return member_count;
}

static void tell(const struct pmi_server *server)
{
    int late = 0;
    while (server->stages[late] == STAGE_IN_BARRIER)
        late++;
    struct text program = {0}, text = {0};
    text_add(&program, "%s",
             server->plan->programs[plan_appnum(server->plan, late)].command.words[0]);
    text_make_printable(program.chars);

    text_add(&text, "suspected hang: ");
    bool are_many = add_ranks(&text, server, true) > 1;
    text_add(&text, " wait%s in MPI_Init for ", are_many ? "" : "s");
    add_ranks(&text, server, false);
    text_add(&text,
             "\n  rank %d (%s) has not %s it, and does no work: it sleeps, or waits for input"
             "\n  Every rank must call MPI_Init before any returns from it. The job goes on.",
             late, program.chars, server->stages[late] == STAGE_JOINED ? "got through" : "called");
    output_finish_line();
    notice("%s", text.chars);
    free(program.chars);
    free(text.chars);
}

/* The ranks that wait are asleep, so any work in the job is that of a late rank or of its children.
 */
int64_t latecomers_attend(const struct pmi_server *server)
{
    if (watch.has_told || server->barrier_count == 0 || settings.on_deadlock == DEADLOCK_IGNORE) {
        watch.waiting_count = 0;
        return INT64_MAX;
    }
    int64_t now_ns = clock_now_ns();
    int64_t period_ns = MAX(settings.suspect_after_ns / LOOKS_PER_NOTICE, SHORTEST_PERIOD_NS);
    if (watch.waiting_count != server->barrier_count) {
        watch.waiting_count = server->barrier_count;
        watch.idle_look_count = 0;
        watch.looked_ns = now_ns;
    }
    if (now_ns - watch.looked_ns < period_ns)
        return watch.looked_ns + period_ns;

    /* Looks are counted, not time: on a loaded host, the job may have been waiting for mpiexec. */
    struct descendants_usage usage = descendants_read_usage();
    bool has_worked = usage.is_any_active ||
                      usage.processor_ns - watch.processor_ns > (now_ns - watch.looked_ns) / 8;
    watch.idle_look_count = has_worked ? 0 : watch.idle_look_count + 1;
    watch.processor_ns = usage.processor_ns;
    watch.looked_ns = now_ns;

    /* The supervisor must never block on a slow reader. */
    watch.has_told = watch.idle_look_count >= LOOKS_PER_NOTICE &&
                     poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, 0) > 0;
    if (watch.has_told)
        tell(server);
    return now_ns + period_ns;
}
