/* A proxy is a child of mpiexec, and the parent of up to 64 ranks. It forwards their output, and
 * passes their PMI lines and their exits to the supervisor, which makes every decision.
 *
 * Proxies exist for three reasons. One survives a SIGKILL of mpiexec, and ends whatever its ranks
 * started. Each has its own table of open files, so a job needs only a small limit on those. And
 * it is they that block on a slow reader, so the supervisor can always end the job. */
#ifndef TOOLS_MPIEXEC_PROXY_H
#define TOOLS_MPIEXEC_PROXY_H

#include "job/pmi_line.h"
#include "tools/mpiexec/leftovers.h"
#include "tools/mpiexec/plan.h"

#include <signal.h>
#include <sys/types.h>

/* A rank has at most one reply on its way, and 64 of those fit in the socket's buffer. */
enum { PROXY_RANK_LIMIT = 64, FILES_PER_RANK = 4, EVERY_RANK = -1 };

enum proxy_message_kind {
    PROXY_LINE,          /* of PMI, to the rank or from it; `value` is the process that sent it */
    PROXY_EXIT,          /* `value` is its wait status; its output has been forwarded */
    PROXY_START_FAILED,  /* `value` is an errno */
    PROXY_OUTPUT_FAILED, /* likewise */
    PROXY_LEFTOVERS, /* its ranks have ended, but not their children; `value` is the state of those
                      */
    PROXY_RELEASE,   /* to the proxy: hang up, and forward what those print until they are done */
};

struct proxy_message {
    enum proxy_message_kind kind;
    int rank, value;
    char line[PMI_LINE_BYTES];
};

struct proxy {
    pid_t pid;
    int socket; /* -1 once the proxy has ended */
    int first_rank, rank_count;
    enum leftovers_state leftovers; /* as it last told */
};

/* Forks proxies[index], which starts its ranks with the signal mask `mask`. Sets errno if not. */
bool proxy_start(struct proxy *proxies, int index, const struct launch_plan *plan,
                 const sigset_t *mask);

/* Has the proxy send the signal to its ranks, even while it is blocked on output. If the job is
 * `ending`, it also wakes stopped ranks, and passes the signal on to what they leave behind. */
void proxy_signal(const struct proxy *proxy, int signal, bool ending);

/* `flags` are those of send() and recv(), whose results these are. */
ssize_t proxy_message_send(int socket, enum proxy_message_kind kind, int rank, int value,
                           const char *line, int flags);
ssize_t proxy_message_receive(int socket, struct proxy_message *message);

/* The wait until `due_ns`, for poll(). INT64_MAX is never. */
int milliseconds_until(int64_t due_ns);

#endif
