/* A keeper is a child of mpiexec, and the parent of up to 64 ranks. It forwards their output, and
 * passes their PMI lines and their exits to the supervisor, which makes every decision.
 *
 * Keepers exist for three reasons. One survives a SIGKILL of mpiexec, and ends whatever its ranks
 * started. Each has its own table of open files, so a job needs only a small limit on those. And
 * it is they that block on a slow reader, so the supervisor can always end the job. */
#ifndef TOOLS_MPIEXEC_KEEPER_H
#define TOOLS_MPIEXEC_KEEPER_H

#include "job/pmi_line.h"
#include "tools/mpiexec/plan.h"

#include <signal.h>

/* A rank has at most one reply on its way, and 64 of those fit in the socket's buffer. */
enum { KEEPER_RANK_LIMIT = 64, FILES_PER_RANK = 3, EVERY_RANK = -1 };

enum note_kind {
    NOTE_LINE,          /* of PMI, from the rank or to it */
    NOTE_EXIT,          /* `value` is its wait status; its output has been forwarded */
    NOTE_START_FAILED,  /* `value` is an errno */
    NOTE_OUTPUT_FAILED, /* likewise */
};

struct note {
    enum note_kind kind;
    int rank, value;
    char line[PMI_LINE_BYTES];
};

struct keeper {
    pid_t pid;
    int socket; /* -1 once the keeper has ended */
    int first_rank, rank_count;
};

/* Forks keepers[index], which starts its ranks with the signal mask `mask`. Sets errno if not. */
bool keeper_start(struct keeper *keepers, int index, const struct plan *plan, const sigset_t *mask);

/* Has the keeper send the signal to its ranks, even while it is blocked on output. If the job is
 * `ending`, it also wakes stopped ranks, and passes the signal on to what they leave behind. */
void keeper_signal(const struct keeper *keeper, int signal, bool ending);

/* `flags` are those of send() and recv(), whose results these are. */
ssize_t note_send(int socket, enum note_kind kind, int rank, int value, const char *line,
                  int flags);
ssize_t note_receive(int socket, struct note *note);

/* The wait until `due_ns`, for poll(). INT64_MAX is never. */
int milliseconds_until(int64_t due_ns);

#endif
