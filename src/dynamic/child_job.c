#include "dynamic/child_job.h"

#include "base/list.h"
#include "base/memory.h"
#include "job/job.h"
#include "job/universe.h"
#include "msg/msg.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STATUS_SIGNAL = 128 };

struct child_job {
    struct list link;
    pid_t pid;
    int lifeline;
};

static struct list kept = {&kept, &kept};
static pid_t owner;       /* which a forked process is not */
static int failed_status; /* of the first kept job to fail */
static bool waits_at_exit;

/* If the program has reaped it, or ignores SIGCHLD, its status is lost and counts as 0. */
static bool reap(struct child_job *child, int options, int *status)
{
    int wait_status = 0;
    pid_t ended;
    while ((ended = waitpid(child->pid, &wait_status, options)) < 0 && errno == EINTR)
        continue;
    if (ended == 0)
        return false;
    *status =
        WIFSIGNALED(wait_status) ? STATUS_SIGNAL + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
    close(child->lifeline);
    list_remove(&child->link);
    free(child);
    return true;
}

static void reap_kept(int options)
{
    int status;
    LIST_FOR_EACH_SAFE (at, &kept)
        if (reap(CONTAINER_OF(at, struct child_job, link), options, &status) && !failed_status)
            failed_status = status;
}

/* Until the engine stops, a child may be waiting for this process, or for another of its job that
 * in turn waits for this one. */
static bool may_be_awaited(void)
{
    return process_msg && (job.size > 1 || job.processes.connected_count > 0);
}

/* glibc lets a handler call exit(), and add another handler. */
static void wait_at_exit(int status, void *unused)
{
    (void)unused;
    waits_at_exit = false;
    if (status != 0 || getpid() != owner || may_be_awaited())
        return;
    fflush(stdout);
    reap_kept(0);
    if (failed_status)
        exit(failed_status);
}

void child_jobs_await_at_exit(void)
{
    if (!waits_at_exit && owner == getpid())
        waits_at_exit = on_exit(wait_at_exit, NULL) == 0;
}

/* The job's ranks must not hold the program's pipes and sockets open. */
static void close_inherited(posix_spawn_file_actions_t *files, int lifeline)
{
    DIR *folder = opendir("/proc/self/fd");
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        int file = (int)strtol(entry->d_name, NULL, 10);
        if (file > STDERR_FILENO && file != lifeline && fcntl(file, F_GETFD) == 0)
            posix_spawn_file_actions_addclose(files, file);
    }
    if (folder)
        closedir(folder);
}

/* Returns 0 or an errno. */
static int run(char *const *words, char *const *variables, int lifeline, pid_t *pid)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    close_inherited(&files, lifeline);
    posix_spawn_file_actions_adddup2(&files, lifeline, STDERR_FILENO + 1 + (lifeline == 3));
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

    sigset_t none, ordinary;
    sigemptyset(&none);
    sigemptyset(&ordinary);
    sigaddset(&ordinary, SIGTERM);
    sigaddset(&ordinary, SIGPIPE);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &ordinary);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    /* This rank may be bound to one core, and a child starts with its thread's. */
    cpu_set_t own, usable = job_usable_cpus();
    bool is_widened = sched_getaffinity(0, sizeof own, &own) == 0 && !CPU_EQUAL(&own, &usable) &&
                      sched_setaffinity(0, sizeof usable, &usable) == 0;
    int failure = posix_spawn(pid, words[0], &files, &attributes, words, variables);
    if (is_widened)
        sched_setaffinity(0, sizeof own, &own);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return failure;
}

enum error child_job_start(char *const *words, char *const *variables, struct child_job **child)
{
    owner = getpid();
    reap_kept(WNOHANG);

    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_set(ERR_SPAWN, "cannot make a socket: %m; raise `ulimit -n`");
    pid_t pid;
    int failure = run(words, variables, ends[1], &pid);
    /* The kernel signals mpiexec when this end closes. PR_SET_PDEATHSIG would do so as soon as the
     * calling thread ended. */
    if (!failure) {
        fcntl(ends[1], F_SETOWN, pid);
        fcntl(ends[1], F_SETSIG, SIGTERM);
        fcntl(ends[1], F_SETFL, O_ASYNC);
    }
    close(ends[1]);
    if (failure) {
        close(ends[0]);
        return error_set(ERR_SPAWN, "cannot run %.200s: %s", words[0], strerror(failure));
    }
    *child = memory_allocate(sizeof **child);
    **child = (struct child_job){.pid = pid, .lifeline = ends[0]};
    list_init(&(*child)->link);
    return OK;
}

int child_job_lifeline(const struct child_job *child)
{
    return fcntl(child->lifeline, F_DUPFD_CLOEXEC, 0);
}

int child_job_abandon(struct child_job *child)
{
    int status = 0;
    shutdown(child->lifeline, SHUT_RDWR);
    reap(child, 0, &status);
    return status;
}

void child_job_keep(struct child_job *child)
{
    list_append(&kept, &child->link);
    child_jobs_await_at_exit();
}
