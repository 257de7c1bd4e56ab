#include "tools/mpiexec/debugger.h"

#include "base/memory.h"

#include <limits.h>
#include <unistd.h>

/* The names and types are the interface's. */
#define FOR_DEBUGGER __attribute__((used, visibility("default")))

enum { MPIR_DEBUG_SPAWNED = 1 };

typedef struct {
    char *host_name, *executable_name;
    int pid;
} MPIR_PROCDESC;

FOR_DEBUGGER MPIR_PROCDESC *volatile MPIR_proctable;
FOR_DEBUGGER volatile int MPIR_proctable_size, MPIR_being_debugged, MPIR_debug_state;

/* These two speak by being there: this is no rank, and ranks need not be released one by one. */
FOR_DEBUGGER int MPIR_i_am_starter, MPIR_partial_attach_ok;

FOR_DEBUGGER NOINLINE void MPIR_Breakpoint(void);

void MPIR_Breakpoint(void)
{
    __asm__ volatile("" ::: "memory"); /* or the call would be optimised away */
}

static char *executable_of(const struct launch_plan *plan, int rank, int pid)
{
    char path[PATH_MAX];
    char *link = string_format("/proc/%d/exe", pid);
    ssize_t length = readlink(link, path, sizeof path);
    free(link);
    return length > 0 ? string_format("%.*s", (int)length, path)
                      : plan->programs[plan_appnum(plan, rank)].executable.path;
}

void debugger_note_rank(const struct launch_plan *plan, int rank, int pid)
{
    static char host[HOST_NAME_MAX + 1];
    static int known_count;
    if (!MPIR_proctable) {
        MPIR_proctable = memory_zeroed((size_t)plan->rank_count, sizeof *MPIR_proctable);
        gethostname(host, sizeof host - 1);
    }
    MPIR_PROCDESC *entry = &MPIR_proctable[rank];
    if (pid <= 0 || entry->pid == pid)
        return;
    bool is_new = entry->pid == 0;
    *entry = (MPIR_PROCDESC){host, executable_of(plan, rank, pid), pid};
    if (!is_new || ++known_count < plan->rank_count)
        return;
    MPIR_proctable_size = plan->rank_count;
    MPIR_debug_state = MPIR_DEBUG_SPAWNED;
    if (MPIR_being_debugged)
        MPIR_Breakpoint();
}
