#include "watch/report_writer.h"

#include "os/isolation.h"
#include "watch/tool_process.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Returns 0 or an errno. The tool's first process ends as soon as it has checked its arguments. */
static int run(char *const *words, int input)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
    pid_t pid;
    int failure = posix_spawn(&pid, words[0], &files, NULL, words, (char *[]){NULL});
    posix_spawn_file_actions_destroy(&files);
    while (!failure && waitpid(pid, NULL, 0) < 0 && errno == EINTR) {
    }
    return failure;
}

enum error report_writer_start(const struct monitor_segment *segment, const char *path)
{
    if (!isolation_is_number(segment->name.pid))
        return error_set(ERR_OTHER, "a report's writer would end with its rank's PID namespace; "
                                    "unset WEIR_REPORT, or let the ranks share the host's");
    int keepalive[2]; /* this process keeps the writing end for life */
    if (pipe2(keepalive, O_CLOEXEC) != 0)
        return error_set(ERR_OTHER, "cannot make a pipe; check `ulimit -n`");
    char pid[16];
    snprintf(pid, sizeof pid, "%d", segment->name.pid);
    int failure =
        run((char *[]){(char *)tool_path(), "scribe", pid, (char *)path, NULL}, keepalive[0]);
    close(keepalive[0]);
    enum error error = OK;
    if (failure)
        error = error_set(ERR_OTHER, "cannot run %s, which writes the report: %s", tool_path(),
                          strerror(failure));
    else if (!atomic_load(&segment->header->has_report_writer))
        error = error_set(ERR_OTHER, "the report cannot be written, so the job was not started");
    if (error)
        close(keepalive[1]);
    return error;
}
