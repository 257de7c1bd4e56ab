#include "check/check.h"

#include "check/agreement.h"
#include "check/effort.h"
#include "check/file.h"
#include "check/finding.h"
#include "check/hold.h"
#include "check/in_use.h"
#include "check/leak.h"
#include "check/lent.h"
#include "check/packet.h"
#include "check/pairing.h"
#include "check/partitioned.h"
#include "check/rma/epochs.h"
#include "os/settings.h"

#include <stdlib.h>
#include <unistd.h>

/* So that a copy of a freed handle is refused, and does not name a newer object. */
enum { FREED_HANDLES_KEPT = 1024 };

static pid_t checked_process;
static int exit_status;
static const struct check_site *started_at; /* NULL unless the engine is running */

static void note_status(int status, void *unused)
{
    (void)unused;
    exit_status = status;
}

enum error check_start(void)
{
    if (!settings.check)
        return OK;
    if (!checked_process)
        on_exit(note_status, NULL);
    checked_process = getpid();
    effort_start();
    started_at = check_site();
    table_delay_reuse(FREED_HANDLES_KEPT);
    check_packets_start();
    holds_start();
    pairing_start();
    agreements_start();
    check_rma_begin();
    check_files_start();
    return OK;
}

void check_finalize(void)
{
    if (!settings.check)
        return;
    started_at = NULL;
    lent_abandon();
    check_rma_finalize();
    leaks_tell();
    holds_stop();
    pairing_finalize();
}

void check_stop(void)
{
    if (!settings.check)
        return;
    check_packets_stop();
    pairing_stop();
    agreements_stop();
    check_files_stop();
    check_partitioned_stop();
    uses_stop();
    table_delay_reuse(0);
}

void check_failed_call(const char *text)
{
    static const struct check_rule rule = {
        FINDING_NOTE, "failed-call", "An error handler let the program go on; make sure it looks."};
    finding_tell(&rule, check_site(), "%s", text);
}

/* glibc lets a handler call exit() again: the rest is done as usual, and the last status wins. */
static void fail(int status, void *unused)
{
    (void)unused;
    if (status == 0)
        exit(CHECK_EXIT_STATUS);
}

/* Exit handlers, and the destructors of what uses this library, may still finalize MPI, so this
 * comes after them. A handler that is registered now runs once the other destructors have. */
static __attribute__((destructor)) void conclude(void)
{
    static const struct check_rule rule = {
        FINDING_ERROR, "missing-finalize",
        "Call MPI_Finalize, or MPI_Session_finalize for each session, on every path to the end."};
    if (!checked_process || checked_process != getpid() || exit_status != 0)
        return;
    if (started_at)
        finding_tell(&rule, started_at,
                     "the process ends without finalizing MPI, which began here");
    unsigned count = findings_error_count();
    if (count == 0)
        return;
    notice("rank %d exits with status %d, since --check found %u error%s", job.rank,
           CHECK_EXIT_STATUS, count, count == 1 ? "" : "s");
    on_exit(fail, NULL);
}
