#include "msg/monitor.h"

#include "job/job.h"
#include "msg/core/platform.h"
#include "msg/lifecycle.h"
#include "msg/progress.h"
#include "msg/publish.h"
#include "msg/send.h"
#include "os/clock.h"
#include "os/lock.h"
#include "os/memcheck.h"
#include "os/python.h"
#include "watch/failure.h"
#include "watch/recorder.h"
#include "watch/remote_status.h"
#include "watch/report_writer.h"
#include "watch/sampler.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

/* How long the end of a job waits for its report. From another host, the asking itself may go
 * unheard, since every rank of the first host may be computing. */
#define REPORT_WRITER_PATIENCE_NS (60 * SECOND_NS)
#define REMOTE_REPORT_WRITER_PATIENCE_NS (5 * SECOND_NS)
#define REPORT_PATIENCE_PER_RANK_NS (500 * MICROSECOND_NS)

static struct monitor_segment segment;

static void send_note(int process, const void *note, size_t bytes)
{
    msg_send_note(process_msg, process, note, bytes);
}

static void conclude(enum ending_kind kind, const char *text)
{
    if (!recorder_profile)
        return;
    int64_t now_ns = clock_now_ns();
    rank_status_watch(segment_status(&segment, job.rank), now_ns);
    publish_now(process_msg, now_ns);
    profile_note_ending(recorder_profile, kind, text);
    remote_status_ask_for_report(ending_is_final(kind));
    int64_t until_ns =
        now_ns + job.size * REPORT_PATIENCE_PER_RANK_NS +
        (job.host == 0 ? REPORT_WRITER_PATIENCE_NS : REMOTE_REPORT_WRITER_PATIENCE_NS);
    while (ending_is_final(kind) && !remote_status_report_is_done() && now_ns < until_ns) {
        poll(NULL, 0, 1);
        msg_move_packets(process_msg);
        remote_status_tick(now_ns = clock_now_ns());
    }
}

void msg_abort(int status, const char *reason)
{
    if (recorder_profile) {
        lock_acquire();
        conclude(ENDING_ABORTED, reason);
    }
    job_abort(status);
}

enum error monitor_create(struct shared_name *name)
{
    enum error error = segment_create(&segment);
    *name = segment.name;
    if (!error && settings.report_path && job.host == 0)
        error = report_writer_start(&segment, settings.report_path);
    if (error)
        segment_leave(&segment);
    return error;
}

enum error monitor_attach(const struct shared_name *name)
{
    segment.name = *name;
    return segment.header ? OK : segment_attach(&segment);
}

void monitor_detach(void)
{
    segment_leave(&segment);
}

void monitor_join(struct platform *platform)
{
    struct rank_status *status = segment_status(&segment, job.rank);
    status->pid = getpid();
    status->started_ns = clock_now_ns();
    gethostname(status->host, sizeof status->host - 1);
    snprintf(status->program, sizeof status->program, "%s", program_invocation_short_name);
    status->fabric = *fabric_choice();
    if (job.rank == job.host_leader) /* the provider may have changed it */
        segment.header->fabric_eager_limit_bytes = settings.fabric_eager_limit_bytes;
    platform->status = status;
    platform->conclude = conclude;
    platform->on_note = remote_status_on_message;
    remote_status_start(&segment, send_note);
    python_attach();
    failure_watch_start(&segment);
    /* Valgrind runs the program on other stacks than the kernel sees, and reports crashes itself.
     */
    if (settings.stacks && !memcheck_is_running()) {
        sampler_start(&segment);
        failure_handle_signals();
    }

    struct profile *profile = segment_profile(&segment, job.rank);
    if (profile) {
        profile_init(profile, job.size);
        recorder_start(profile);
    }
}

void monitor_leave(void)
{
    failure_watch_stop();
    sampler_stop();
    recorder_stop();
    remote_status_stop();
}
