#include "watch/remote_status.h"

#include "base/memory.h"
#include "job/job.h"
#include "os/clock.h"
#include "watch/gather.h"
#include "watch/sampling.h"

enum { REPORT_MESSENGER_LIMIT = 16 };

#define SAMPLER_PATIENCE_NS (10 * MILLISECOND_NS)

/* Such a message is only its kind. */
enum { MESSAGE_ASK_REPORT = GATHER_KIND_COUNT, MESSAGE_REPORT_DONE };

static struct monitor_segment *segment;
static void (*send_message)(int process, const void *message, size_t bytes);
static struct gather own_gather;

static struct {
    uint32_t serial;
    int for_process; /* which waits to be told; may be this one */
    bool pending;
} report;

/* Copies. */

static void send_for_gather(struct gather *gather, int process, const void *message, size_t bytes)
{
    (void)gather;
    send_message(process, message, bytes);
}

/* A rank that has left MPI has not written its latest call in its status. */
static void refresh_sample(enum segment_part part, int process)
{
    struct rank_status *status = segment_status(segment, process);
    int64_t now_ns = clock_now_ns();
    rank_status_watch(status, now_ns);
    if (part == PART_STACKS) {
        sampling_ask(segment, process, WISH_STACKS);
    } else if (rank_status_has_left_mpi(status, now_ns)) {
        sampling_ask(segment, process, WISH_CALL);
        sampling_await(segment, process, SAMPLER_PATIENCE_NS);
    }
}

static struct packed_copy pack(struct gather *gather, enum segment_part part, int process)
{
    (void)gather;
    if (part != PART_PROFILES)
        refresh_sample(part, process);
    return rank_copy_pack(segment_status(segment, process), segment_sample(segment, process),
                          part == PART_PROFILES ? segment_profile(segment, process) : NULL,
                          job.size);
}

static void show(int process, struct packed_copy packed, int64_t now_ns)
{
    struct rank_copy *copy = memory_allocate(sizeof *copy);
    if (rank_copy_unpack(packed, copy)) {
        copy->status.arrived_ns = now_ns;
        memcpy(segment_sample(segment, process), &copy->sample, rank_sample_bytes(&copy->sample));
        rank_status_replace(segment_status(segment, process), &copy->status);
    }
    free(copy);
}

static bool deliver(struct gather *gather, enum segment_part part, int process,
                    struct packed_copy copy)
{
    (void)gather;
    int64_t now_ns = clock_now_ns();
    atomic_store(&segment->header->copied_ns[part], now_ns);
    if (part != PART_PROFILES) {
        show(process, copy, now_ns);
        return true;
    }
    return !atomic_load(&segment->header->has_report_writer) ||
           handoff_post(segment_handoff(segment), process, copy, now_ns);
}

static void finish(struct gather *gather, enum segment_part part, uint32_t serial)
{
    (void)gather;
    atomic_store(&segment->header->copy[part].done, serial);
}

void remote_status_start(struct monitor_segment *shown,
                         void (*send)(int process, const void *message, size_t bytes))
{
    static const struct gather_hooks hooks = {send_for_gather, pack, deliver, finish};
    segment = shown;
    send_message = send;
    own_gather = (struct gather){&hooks, job_layout(), .rank = job.rank};
}

void remote_status_stop(void)
{
    gather_destroy(&own_gather);
    report.pending = false;
}

/* The report. */

static void send_kind(int to, uint32_t kind)
{
    send_message(to, &kind, sizeof kind);
}

static void ask_report_writer(int for_process)
{
    report.serial = segment_request_post(&segment->header->report);
    report.for_process = for_process;
    report.pending = true;
}

void remote_status_ask_for_report(bool is_last)
{
    if (job.host == 0) {
        ask_report_writer(job.rank);
        return;
    }
    report.pending = true;
    /* Often every rank aborts. The one that is answered ends them all. */
    if (is_last && atomic_exchange(&segment->header->has_asked_for_last_report, true))
        return;
    for (int at = 0; at < MIN(job_host_size(0), REPORT_MESSENGER_LIMIT); at++)
        send_kind(job_process_at(0, at), MESSAGE_ASK_REPORT);
}

bool remote_status_report_is_done(void)
{
    return !report.pending;
}

static void pass_on_report(void)
{
    const struct segment_header *header = segment->header;
    if (atomic_load(&header->has_report_writer) &&
        !segment_request_is_done(&header->report, report.serial))
        return;
    report.pending = false;
    if (report.for_process != job.rank)
        send_kind(report.for_process, MESSAGE_REPORT_DONE);
}

void remote_status_tick(int64_t now_ns)
{
    for (int part = 0; job.host_count > 1 && part < PART_COUNT; part++) {
        uint32_t serial;
        if (segment_request_claim(&segment->header->copy[part], &serial))
            gather_begin(&own_gather, part, serial, now_ns);
    }
    gather_tick(&own_gather, now_ns);
    if (report.pending && job.host == 0)
        pass_on_report();
}

bool remote_status_on_message(int from, const void *message, size_t bytes)
{
    uint32_t kind;
    if (bytes < sizeof kind || from >= job.size || job_host_of(from) == job.host)
        return false;
    memcpy(&kind, message, sizeof kind);
    if (kind == MESSAGE_ASK_REPORT && job.host == 0) {
        /* Its profile says how the job ended, and a sweep may not reach it. */
        gather_hurry(&own_gather, PART_PROFILES, from);
        ask_report_writer(from);
    } else if (kind == MESSAGE_REPORT_DONE && job.host != 0) {
        report.pending = false;
    } else {
        return gather_on_message(&own_gather, from, message, bytes, clock_now_ns());
    }
    return true;
}
