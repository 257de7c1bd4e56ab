#include "runtime/runtime.h"

#include "check/check.h"
#include "coll/nonblocking.h"
#include "comm/predefined.h"
#include "dynamic/child_job.h"
#include "dynamic/names.h"
#include "dynamic/port.h"
#include "io/file.h"
#include "job/identity.h"
#include "job/job.h"
#include "link/ofi/environment.h"
#include "msg/monitor.h"
#include "msg/process.h"
#include "os/clock.h"
#include "os/disk.h"
#include "os/library_thread.h"
#include "os/lock.h"
#include "os/settings.h"
#include "os/threads.h"
#include "rma/create.h"
#include "runtime/figures.h"
#include "runtime/mixing.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static enum error spill_folder_settle(void)
{
    bool may_spill = settings.spill_folder && settings.spill_limit_bytes > 0;
    return may_spill ? disk_settle_folder(&settings.spill_folder) : OK;
}

/* They start in this order, and stop in the reverse. A start that fails cleans up after itself. */
static const struct runtime_stage {
    enum error (*start)(void);
    void (*stop)(void);
} stages[] = {
    /* These meet the job. They must be able to run in a thread, beside the program's local calls.
     */
    {job_start, job_stop},
    {spill_folder_settle, NULL},
    {job_identity_start, NULL},
    {process_host_start, process_host_stop},
    {process_monitor_start, monitor_detach},
    {process_network_start, process_network_stop},
    {process_meet_job, NULL},

    /* From here on no start may fail, because stops wait for other processes. */
    {process_engine_start, process_engine_stop},
    {NULL, figures_keep},
    {NULL, coll_stop},
    {comms_start, comms_stop},
    {NULL, windows_stop},
    {NULL, files_stop},
    {check_start, check_stop},
};

static size_t started_count; /* the meeting thread's, while it runs */
static bool is_out_of_step;  /* with the other processes, after a failure */

#define MEETING_THREAD_NAME "weir-start"

static bool is_pending;
static pthread_t meeting_thread;

/* Others may call while a thread waits for a start or a stop, and take their turn after it. */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

static void turn_take(void)
{
    struct origin origin = call_origin;
    int depth = lock_suspend();
    pthread_mutex_lock(&turn);
    lock_resume(depth);
    call_origin = origin;
}

static enum error stages_start(enum error (*until)(void))
{
    for (; started_count < COUNT_OF(stages); started_count++) {
        enum error (*start)(void) = stages[started_count].start;
        if (until && start == until)
            break;
        enum error error = start ? start() : OK;
        if (error)
            return error;
    }
    return OK;
}

static void stages_stop(void (*until)(void))
{
    while (started_count > 0 && !(until && stages[started_count - 1].stop == until))
        if (stages[--started_count].stop)
            stages[started_count].stop();
}

static void *meeting_run(void *unused)
{
    threads_found_family(MEETING_THREAD_NAME);
    if (stages_start(process_engine_start))
        fatal("MPI_Session_init: %s", error_text());
    return unused;
}

static enum error meeting_start(void)
{
    fabric_prepare_environment();
    int failure = library_thread_start(&meeting_thread, MEETING_THREAD_NAME, meeting_run, NULL);
    is_pending = !failure;
    return failure ? error_set(ERR_OTHER, "cannot start a thread: %s", strerror(failure)) : OK;
}

/* Until the job has met, no deadlock can be detected, so a long wait is at least named. */
static void meeting_await(const char *call_name)
{
    int64_t due_ns = clock_read_ns(CLOCK_REALTIME) + settings.suspect_after_ns;
    struct timespec due = {due_ns / SECOND_NS, due_ns % SECOND_NS};
    if (pthread_timedjoin_np(meeting_thread, NULL, &due) != ETIMEDOUT) {
        threads_disown_ended();
        return;
    }
    if (settings.on_deadlock != DEADLOCK_IGNORE)
        notice("rank %d waits in %s until every rank has called MPI_Session_init or MPI_Init. The "
               "job goes on; only under Weir's mpiexec, on one host, can a rank stay out",
               job.rank, call_name);
    library_thread_join(meeting_thread);
}

static enum error start(bool is_local)
{
    if (is_out_of_step)
        return error_set(ERR_OTHER, "a process can join its job only once");
    if (!job.size && getenv("WEIR_JOB")) /* another library may have joined the job already */
        mixing_refuse();
    enum error error = settings_load();
    if (error)
        return error;
    error = job_enter(is_local);
    if (!error)
        error = is_local && !job.is_open && job.size > 1 ? meeting_start() : stages_start(NULL);
    is_out_of_step = error != OK;
    if (error)
        stages_stop(NULL);
    return error;
}

static enum error start_unless_running(bool is_local)
{
    turn_take();
    enum error error = runtime_is_running() ? OK : start(is_local);
    pthread_mutex_unlock(&turn);
    return error;
}

enum error runtime_start(void)
{
    enum error error = start_unless_running(false);
    runtime_complete();
    return error;
}

enum error runtime_start_locally(void)
{
    /* A thread that waits for a pending start has the turn. */
    return is_pending ? OK : start_unless_running(true);
}

void runtime_complete(void)
{
    if (!is_pending)
        return;
    turn_take();
    if (is_pending) {
        struct origin origin = call_origin;
        int depth = lock_suspend();
        meeting_await(origin.name);
        lock_resume(depth);
        call_origin = origin;
        is_pending = false;
        stages_start(NULL);
    }
    pthread_mutex_unlock(&turn);
}

bool runtime_stop(bool (*is_in_use)(void), void (*leave)(void))
{
    runtime_complete();
    turn_take();
    bool stays = is_in_use && is_in_use();
    if (!stays) {
        ports_stop();
        names_stop();
        check_finalize();
    }
    bool stops = process_finalize(stays); /* while every layer still answers its peers */
    if (stops) {
        stages_stop(process_host_stop);
        if (leave)
            process_leave_job(leave);
        stages_stop(NULL);
        child_jobs_await_at_exit();
    }
    pthread_mutex_unlock(&turn);
    return stops;
}

bool runtime_is_running(void)
{
    return is_pending || started_count > 0;
}

bool runtime_is_pending(void)
{
    return is_pending;
}
