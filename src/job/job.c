#include "job/job.h"

#include "base/memory.h"
#include "job/launcher.h"
#include "job/layout.h"
#include "os/settings.h"
#include "os/words.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LEADER_POLL_MICROSECONDS = 200 };
enum { OUTPUT_PATIENCE_MS = 500, FLUSH_PATIENCE_SECONDS = 2, ABORT_PATIENCE_SECONDS = 5 };

struct job job;

static const struct launcher *launcher;      /* while this process is in the job */
static const struct launcher *left_launcher; /* while it may enter again */
static struct job_layout layout;
static unsigned stop_count;

static const struct launcher *launcher_find(void)
{
    if (getenv("PMI_FD"))
        return &launcher_pmi;
    return getenv("PMIX_NAMESPACE") ? &launcher_pmix : &launcher_none;
}

/* Several tasks that cannot reach each other would each run as rank 0 of 1, and overwrite each
 * other's results. A rank's child, which inherits WEIR_JOB, is meant to run alone. */
static enum error refuse_silent_launcher(void)
{
    if (getenv("WEIR_JOB"))
        return OK;
    if (getenv("PMI_PORT"))
        return error_set(ERR_OTHER, "the launcher offers PMI on a port (PMI_PORT), and Weir needs "
                                    "an open socket (PMI_FD): start the job without -pmi-port");
    const char *text = getenv("SLURM_STEP_NUM_TASKS");
    int tasks;
    if (text && words_parse_count(text, &tasks) && tasks > 1)
        return error_set(ERR_OTHER,
                         "srun started %d tasks with no way to find each other: use `srun "
                         "--mpi=pmi2` or `srun --mpi=pmix`; to run them as separate one-rank "
                         "jobs, unset SLURM_STEP_NUM_TASKS",
                         tasks);
    return OK;
}

static uint64_t namespace_number(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

/* Host names will not do: containers share them without sharing memory, and the reverse. */
static struct host_identity host_identify(void)
{
    struct host_identity identity = {
        .network_namespace = namespace_number("/proc/self/ns/net"),
        .process_namespace = namespace_number("/proc/self/ns/pid"),
        .user_namespace = namespace_number("/proc/self/ns/user"),
        .user = geteuid(),
    };
    FILE *boot = fopen("/proc/sys/kernel/random/boot_id", "re");
    if (!boot || !fgets(identity.boot, sizeof identity.boot, boot))
        fatal("cannot read /proc/sys/kernel/random/boot_id: %m");
    fclose(boot);
    return identity;
}

static void layout_publish(void)
{
    struct host_identity *identities = memory_zeroed((size_t)job.size, sizeof *identities);
    struct layout_run *runs = memory_zeroed((size_t)job.size, sizeof *runs);
    for (int rank = 0; rank < job.size; rank++)
        launcher->get(rank, "job_identity", &identities[rank], sizeof *identities);
    int32_t count = layout_describe(identities, job.size, runs);
    launcher->put("job_run_count", &count, sizeof count);
    launcher->put("job_runs", runs, (size_t)count * sizeof *runs);
    free(runs);
    free(identities);
}

/* Only rank 0 reads every identity, so the job's questions grow with its size, not the square. */
static void layout_exchange(void)
{
    struct host_identity identity = host_identify();
    launcher->put("job_identity", &identity, sizeof identity);
    job_fence();
    if (job.rank == 0)
        layout_publish();
    job_fence();

    int32_t count;
    launcher->get(0, "job_run_count", &count, sizeof count);
    struct layout_run *runs = memory_zeroed((size_t)count, sizeof *runs);
    launcher->get(0, "job_runs", runs, (size_t)count * sizeof *runs);
    if (!layout_create(&layout, runs, count, job.size))
        fatal("rank 0's list of hosts is not that of a job of %d ranks", job.size);
    free(runs);
}

/* A launcher's pipe makes the C library hold output back, and a job that hangs or is ended would
 * lose the very lines that tell how far it got. An unbuffered stream has a buffer of one byte. */
static void output_send_by_line(void)
{
    struct stat status;
    if (__fbufsize(stdout) == 1 || fstat(STDOUT_FILENO, &status) || S_ISREG(status.st_mode))
        return;
    fflush(stdout);
    setvbuf(stdout, NULL, _IOLBF, 0);
}

/* Some launchers drop what is still in a rank's pipe when it aborts, which would be the reason. */
static void output_await_reader(int file)
{
    struct stat status;
    if (fstat(file, &status) || !S_ISFIFO(status.st_mode))
        return;
    for (int unread, waited_ms = 0; waited_ms < OUTPUT_PATIENCE_MS; waited_ms++) {
        if (ioctl(file, FIONREAD, &unread) || unread == 0)
            return;
        poll(NULL, 0, 1);
    }
}

static void start_describe(const struct launch_info *info)
{
    job.is_open = info->leader != START_CLOSED;
    job.host_leader = info->leader;
}

static enum error job_join(bool wants_open_start)
{
    static bool tried;
    if (tried)
        return error_set(ERR_OTHER, "a process can join its job only once");
    tried = true;
    const struct launcher *found = launcher_find();
    struct launch_info info = {.wants_open_start = wants_open_start, .leader = START_CLOSED};
    enum error error = found->join(&info);
    start_describe(&info);
    job.rank = info.rank;
    job.size = info.size;
    job.appnum = info.appnum;
    job.host_count = info.host_count;
    snprintf(job.name, sizeof job.name, "%s", info.name);
    if (!error)
        launcher = found;
    return error;
}

static enum error job_rejoin(bool wants_open_start)
{
    struct launch_info info = {.wants_open_start = wants_open_start, .leader = START_CLOSED};
    enum error error = left_launcher->rejoin(&info);
    start_describe(&info);
    launcher = error ? NULL : left_launcher;
    left_launcher = NULL;
    return error;
}

enum error job_enter(bool wants_open_start)
{
    if (launcher)
        return OK;
    if (left_launcher)
        return job_rejoin(wants_open_start);
    enum error error = job_join(wants_open_start);
    if (!error && launcher == &launcher_none)
        error = refuse_silent_launcher();
    if (error)
        return error;
    fatal_configure(job.rank, job_abort);
    if (launcher != &launcher_none)
        output_send_by_line();

    /* mpiexec sets this when it starts the job through a launcher that sees only one program. */
    const char *appnum = getenv("WEIR_APPNUM");
    bool own_launcher = job.host_count == 1;
    if (appnum && !own_launcher && launcher != &launcher_none)
        words_parse_count(appnum, &job.appnum);
    else if (!own_launcher && job.rank == 0)
        settings_warn_of_unknown();
    setenv("WEIR_JOB", job.name, 1);
    return OK;
}

static void hosts_find(void)
{
    if (job.host_count == 1 || job.size == 1)
        layout_create(&layout, &(struct layout_run){0, 1, job.size}, 1, job.size);
    else
        layout_exchange();
    job.host_count = layout.host_count;
    job.host = layout.host_of[job.rank];
    job.host_rank = job_host_rank_of(job.rank);
    job.host_size = job_host_size(job.host);
}

enum error job_start(void)
{
    enum error error = job_enter(false);
    if (error)
        return error;
    if (!layout.host_of)
        hosts_find();
    if (!job.is_open)
        job.host_leader = job_process_at(job.host, 0);
    job.processes = process_table_of_job(job.name, job.size, layout.host_of);
    return OK;
}

void job_stop(void)
{
    process_table_destroy(&job.processes);
    stop_count++;
}

void job_leave(void)
{
    launcher->leave(true);
    left_launcher = launcher;
    launcher = NULL;
}

void job_finish(void)
{
    if (launcher)
        launcher->leave(false);
    launcher = NULL;
}

void job_meet(void)
{
    if (job.is_open) {
        while (!launcher->attend(job.rank == job.host_leader, 0, 0).leader_is_ready)
            usleep(LEADER_POLL_MICROSECONDS);
    } else if (job.size > 1) {
        job_fence();
    }
}

struct attendance job_attendance(void)
{
    return launcher->attend(false, 0, 0);
}

void job_need(int first, int count)
{
    launcher->attend(false, first, count);
}

static volatile sig_atomic_t abort_status;

static void abort_finish(int signal_number)
{
    (void)signal_number;
    _exit(abort_status);
}

static void abort_set_deadline(unsigned seconds, void (*next_step)(int signal_number))
{
    sigset_t alarm_only;
    sigemptyset(&alarm_only);
    sigaddset(&alarm_only, SIGALRM);
    alarm(seconds);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = next_step}, NULL);
    pthread_sigmask(SIG_UNBLOCK, &alarm_only, NULL);
}

static _Noreturn void abort_tell_launcher(int signal_number)
{
    (void)signal_number;
    /* A launcher that is cut off from its other hosts may never answer. */
    abort_set_deadline(ABORT_PATIENCE_SECONDS, abort_finish);
    if (launcher && launcher != &launcher_none) {
        output_await_reader(STDOUT_FILENO);
        output_await_reader(STDERR_FILENO);
        launcher->abort(abort_status);
    }
    _exit(abort_status);
}

/* What gfortran's FLUSH calls; null in a program without Fortran. No unit stands for all. */
extern void fortran_flush(const int32_t *unit) __asm__("_gfortran_flush_i4")
    __attribute__((weak, visibility("default")));

void job_abort(int status)
{
    /* A shell sees only the low byte, and a failure must not look like success. */
    abort_status = status % 256 == 0 && status != 0 ? 1 : status & 255;
    fflush(stdout);
    fflush(stderr);
    if (!launcher)
        job_join(false);

    /* A program's last words are often in a log file. Flushing waits for each stream's lock, which
     * a thread that reads may hold for ever. */
    abort_set_deadline(FLUSH_PATIENCE_SECONDS, abort_tell_launcher);
    if (fortran_flush)
        fortran_flush(NULL);
    fflush(NULL);
    abort_tell_launcher(0);
}

int job_host_of(int process)
{
    return process_table_host(&job.processes, process);
}

int job_host_rank_of(int process)
{
    return layout.host_rank_of[process];
}

int job_process_at(int host, int host_rank)
{
    return layout.processes[layout.host_starts[host] + host_rank];
}

int job_host_size(int host)
{
    return layout.host_starts[host + 1] - layout.host_starts[host];
}

struct job_key {
    char chars[48];
};

/* A launcher keeps a key for good, so those of later starts begin with a number. */
static struct job_key key_of_this_start(const char *name)
{
    struct job_key key;
    snprintf(key.chars, sizeof key.chars, "%.0u%s", stop_count, name);
    return key;
}

void job_put(const char *key, const void *value, size_t bytes)
{
    launcher->put(key_of_this_start(key).chars, value, bytes);
}

void job_fence(void)
{
    launcher->fence();
}

void job_get(int process, const char *key, void *value, size_t bytes)
{
    struct process_name name = process_table_name(&job.processes, process);
    assert(name.job == job.name);
    launcher->get(name.rank, key_of_this_start(key).chars, value, bytes);
}
