#include "tools/mpiexec/last_look.h"

#include "tools/common/tool.h"
#include "watch/whereabouts.h"

#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void await_or_kill(pid_t child)
{
    sigset_t exits;
    sigemptyset(&exits);
    sigaddset(&exits, SIGCHLD);
    int64_t until_ns = clock_now_ns() + WHEREABOUTS_PATIENCE_NS;
    while (waitpid(child, NULL, WNOHANG) == 0) {
        if (clock_now_ns() > until_ns) {
            kill(child, SIGKILL);
            return;
        }
        sigtimedwait(&exits, NULL, &(struct timespec){.tv_nsec = 100 * MILLISECOND_NS});
    }
}

void last_look_take(const char *occasion)
{
    /* Standard error may be the very file that nobody reads. */
    if (poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, 100) <= 0)
        return;
    char *words[] = {string_format("%s/bin/weir", tool_home()), "where",
                     string_format("%d", getpid()), (char *)occasion, NULL};
    pid_t child;
    if (posix_spawn(&child, words[0], NULL, NULL, words, environ) == 0)
        await_or_kill(child);
    free(words[0]);
    free(words[2]);
}
