#include "job/job.h"

#include "base/memory.h"
#include "job/census.h"
#include "job/contact.h"
#include "job/launcher.h"
#include "job/layout.h"
#include "job/output.h"
#include "job/pmi_socket.h"
#include "job/silent_launcher.h"
#include "os/cross_memory.h"
#include "os/settings.h"
#include "os/words.h"

#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { LEADER_POLL_MICROSECONDS = 200 };
enum { FLUSH_PATIENCE_SECONDS = 2, ABORT_PATIENCE_SECONDS = 5 };

struct job job;
void (*job_on_abort)(void);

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

/* A name alone will not do: containers on several machines may share one. */
struct host_identity job_host_identity(void)
{
    struct host_identity identity = {.isolation = isolation_read()};
    struct stat network;
    if (stat("/proc/self/ns/net", &network) == 0)
        identity.network_namespace = network.st_ino;
    struct utsname system;
    if (uname(&system) == 0)
        memcpy(identity.name, system.nodename, strnlen(system.nodename, sizeof identity.name));
    FILE *boot = fopen("/proc/sys/kernel/random/boot_id", "re");
    if (!boot || !fgets(identity.boot, sizeof identity.boot, boot))
        fatal("cannot read /proc/sys/kernel/random/boot_id: %m");
    fclose(boot);
    return identity;
}

static void layout_exchange(void)
{
    struct host_identity identity = job_host_identity();
    struct census census = census_begin(launcher, job.size, &identity);
    job_fence();
    int *row = census_row(job.size > CENSUS_FAN ? launcher->process_mapping() : "", job.size);
    int place = 0;
    while (row[place] != job.rank)
        place++;
    census_take_place(&census, row, place);
    while (census_step(&census))
        job_fence();
    struct isolation_bridge bridge;
    census_read(&census, &layout, &bridge);
    free(row);
    if (bridge.serves && isolation_bridge(&bridge) != OK)
        fatal("%s", error_text());
}

/* Weir's mpiexec lets ranks join at any time, so each compares itself with mpiexec, not with the
 * others. Also puts mpiexec in the place of its proxy, which is above only some of the ranks. */
static enum error bridge_to_own_launcher(struct launch_info *info)
{
    struct launcher_contact contact;
    if (!contact_import(&contact))
        return OK;
    struct isolation own = isolation_read();
    struct isolation_bridge bridge = {
        .ticket = contact.ticket,
        .serves = job.size > 1 && !isolation_permits(&own, &contact.isolation),
        .has_other_numbers = own.process_namespace != contact.isolation.process_namespace,
        .broker = contact.proxy,
    };
    info->pid = bridge.has_other_numbers ? 0 : contact.pid;
    return isolation_bridge(&bridge);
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
    enum error error = pmi_socket_recover();
    if (error)
        return error;
    const struct launcher *found = launcher_find();
    struct launch_info info = {.wants_open_start = wants_open_start, .leader = START_CLOSED};
    error = found->join(&info);
    start_describe(&info);
    job.rank = info.rank;
    job.size = info.size;
    job.appnum = info.appnum;
    job.host_count = info.host_count;
    snprintf(job.name, sizeof job.name, "%s", info.name);
    if (error)
        return error;
    launcher = found;
    if (info.host_count == 1)
        error = bridge_to_own_launcher(&info);
    job.has_other_launcher = found != &launcher_none && info.host_count != 1;
    job.launcher_pid = info.pid;
    if (settings.on_deadlock == DEADLOCK_WAIT)
        cross_memory_admit_anybody(); /* a debugger is expected */
    else if (settings.cross_memory && info.pid > 0)
        cross_memory_admit_below(info.pid);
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
        error = silent_launcher_refuse();
    if (error)
        return error;
    fatal_configure(job.rank, job_abort);
    if (launcher != &launcher_none)
        job_output_send_by_line();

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
    job.processes = process_table_of_job(job.size, layout.host_of, job.host_count);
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

bool job_needs_joint_leave(void)
{
    return launcher->needs_joint_leave;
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
    if (job.on_abort)
        job.on_abort(abort_status);
    if (launcher && launcher != &launcher_none) {
        job_output_await_reader(STDOUT_FILENO);
        job_output_await_reader(STDERR_FILENO);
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
    if (job_on_abort)
        job_on_abort();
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

int job_launcher_slot_count(void)
{
    return launcher->slot_count ? launcher->slot_count() : 0;
}

enum error job_launch(const struct launch_request *request)
{
    return launcher->spawn(request);
}

const char *job_parent_port(void)
{
    return launcher->parent_port ? launcher->parent_port() : "";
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

const struct job_layout *job_layout(void)
{
    return &layout;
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
    assert(process < job.size);
    launcher->get(process, key_of_this_start(key).chars, value, bytes);
}
