#include "job/pmi_standby.h"

#include <dirent.h>
#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Its input brings a line if it is cancelled, and its output is the server. It goes on in the
 * background, so that it is no child for the program's wait() to find. */
static const char script[] =
    "exec 3<&0; { read -r _ <&3 || { echo cmd=finalize; read -r _ <&1; }; } &";

static int leash = -1; /* the other end of its input */

/* It must not keep the program's pipes and locks alive. */
static bool add_closing_of_the_rest(posix_spawn_file_actions_t *files)
{
    DIR *descriptors = opendir("/proc/self/fd");
    if (!descriptors)
        return false;
    for (const struct dirent *entry; (entry = readdir(descriptors));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (descriptor > STDOUT_FILENO)
            posix_spawn_file_actions_addclose(files, descriptor);
    }
    closedir(descriptors);
    return true;
}

bool pmi_standby_start(int server)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, ends[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, server, STDOUT_FILENO);
    char *const words[] = {"sh", "-c", (char *)script, "weir-standby", NULL};
    pid_t shell;
    bool has_started = add_closing_of_the_rest(&files) &&
                       posix_spawn(&shell, "/bin/sh", &files, NULL, words, (char *[]){NULL}) == 0;
    posix_spawn_file_actions_destroy(&files);
    close(ends[0]);

    int status = 0; /* stays if the program reaps its children by itself */
    while (has_started && waitpid(shell, &status, 0) < 0 && errno == EINTR) {
    }
    if (!has_started || status != 0) {
        close(ends[1]);
        return false;
    }
    leash = ends[1];
    return true;
}

void pmi_standby_cancel(void)
{
    send(leash, "\n", 1, MSG_NOSIGNAL);
    close(leash);
    leash = -1;
}
