#include "watch/remote_status.h"

#include "base/memory.h"
#include "job/job.h"
#include "os/clock.h"
#include "watch/sampling.h"

enum { PIECE_BYTES = 12 * KIB, REPORT_MESSENGER_LIMIT = 16 };

#define PATIENCE_NS (100 * MILLISECOND_NS)
#define SAMPLER_PATIENCE_NS (10 * MILLISECOND_NS)

enum status_message_kind {
    MESSAGE_ASK,
    MESSAGE_PROFILE_PIECE,
    MESSAGE_SAMPLE,
    MESSAGE_STATUS,
    MESSAGE_ASK_REPORT,
    MESSAGE_REPORT_DONE
};

/* An ask is answered with the pieces of the profile, if that is wanted, the sample, and then the
 * status. */
struct status_message {
    uint32_t kind, part;
    int32_t process;
    uint32_t offset;
    union {
        char piece[PIECE_BYTES];
        struct rank_sample sample;
        struct rank_status status;
    };
};

#define MESSAGE_HEAD_BYTES offsetof(struct status_message, piece)

/* The copying of one host. */
struct host_copy {
    int next;        /* the rank on that host whose parts are wanted; its size when done */
    int tried_count; /* of its ranks, for that one */
    int64_t asked_ns;
};

static struct part_copy {
    struct host_copy *hosts; /* by host; NULL when nothing is being copied */
    int open_count;
    uint32_t serial;
} copies[PART_COUNT];

static struct monitor_segment *segment;
static void (*send_message)(int process, const void *message, size_t bytes);
static uint8_t *unanswered; /* by process: a bit for each part */

static struct {
    uint32_t serial;
    int for_process; /* which waits to be told; may be this one */
    bool pending;
} report;

void remote_status_start(struct monitor_segment *shown,
                         void (*send)(int process, const void *message, size_t bytes))
{
    segment = shown;
    send_message = send;
}

void remote_status_stop(void)
{
    for (int part = 0; part < PART_COUNT; part++)
        free(copies[part].hosts);
    memset(copies, 0, sizeof copies);
    free(unanswered);
    unanswered = NULL;
    report.pending = false;
}

static void send_head(int to, enum status_message_kind kind, enum segment_part part, int process)
{
    struct status_message message;
    message.kind = kind, message.part = part, message.process = process, message.offset = 0;
    send_message(to, &message, MESSAGE_HEAD_BYTES);
}

/* Asking. */

static void ask(enum segment_part part, int host, int asked_process)
{
    if (unanswered[asked_process] & 1U << part)
        return;
    unanswered[asked_process] |= 1U << part;
    send_head(asked_process, MESSAGE_ASK, part,
              job_process_at(host, copies[part].hosts[host].next));
}

static void begin_copy(enum segment_part part, uint32_t serial)
{
    unanswered = unanswered ? unanswered : memory_zeroed((size_t)job.size, 1);
    free(copies[part].hosts);
    copies[part] =
        (struct part_copy){memory_zeroed((size_t)job.host_count, sizeof(struct host_copy)),
                           job.host_count - 1, serial};
    copies[part].hosts[job.host].next = job.host_size;
}

static void ask_more_ranks(enum segment_part part, int64_t now_ns)
{
    for (int host = 0; host < job.host_count; host++) {
        struct host_copy *progress = &copies[part].hosts[host];
        int size = job_host_size(host);
        if (progress->next == size || now_ns - progress->asked_ns < PATIENCE_NS)
            continue;
        for (int end = MIN(4 * progress->tried_count + 1, size); progress->tried_count < end;)
            ask(part, host, job_process_at(host, progress->tried_count++));
        progress->asked_ns = now_ns;
    }
}

static void on_status(int from, struct status_message *message)
{
    message->status.arrived_ns = clock_now_ns();
    rank_status_replace(segment_status(segment, message->process), &message->status);
    if (!unanswered)
        return;
    unanswered[from] &= ~(1U << message->part);
    struct part_copy *copy = &copies[message->part];
    int host = job_host_of(from);
    struct host_copy *progress = copy->hosts ? &copy->hosts[host] : NULL;
    if (!progress || progress->next == job_host_size(host))
        return;
    bool wanted = message->process == job_process_at(host, progress->next);
    if (wanted)
        *progress = (struct host_copy){progress->next + 1, 0, message->status.arrived_ns};
    if (progress->next < job_host_size(host)) {
        /* A late answer to an old query shows a rank that is free again. */
        if (wanted || progress->tried_count > 0)
            ask(message->part, host, from);
    } else if (--copy->open_count == 0) {
        atomic_store(&segment->header->copy[message->part].done, copy->serial);
        free(copy->hosts);
        copy->hosts = NULL;
    }
}

/* Answering. */

/* A rank that has left MPI has not written its latest call in its status. */
static void send_sample(int to, struct status_message *message)
{
    struct rank_status *status = segment_status(segment, message->process);
    int64_t now_ns = clock_now_ns();
    rank_status_watch(status, now_ns);
    if (message->part == PART_STACKS) {
        sampling_ask(segment, message->process, WISH_STACKS);
    } else if (rank_status_has_left_mpi(status, now_ns)) {
        sampling_ask(segment, message->process, WISH_CALL);
        sampling_await(segment, message->process, SAMPLER_PATIENCE_NS);
    }
    message->kind = MESSAGE_SAMPLE;
    rank_sample_read(segment_sample(segment, message->process), &message->sample);
    send_message(to, message, MESSAGE_HEAD_BYTES + rank_sample_bytes(&message->sample));
}

static void answer(int to, struct status_message *message)
{
    const char *profile = (const char *)segment_profile(segment, message->process);
    if (profile && message->part == PART_PROFILES) {
        uint32_t site_count = ((const struct profile *)profile)->site_count;
        size_t used_bytes = offsetof(struct profile, sites) + site_count * sizeof(struct site);
        message->kind = MESSAGE_PROFILE_PIECE;
        for (message->offset = 0; message->offset < used_bytes; message->offset += PIECE_BYTES) {
            size_t bytes = MIN(used_bytes - message->offset, PIECE_BYTES);
            memcpy(message->piece, profile + message->offset, bytes);
            send_message(to, message, MESSAGE_HEAD_BYTES + bytes);
        }
    }
    if (message->part != PART_PROFILES)
        send_sample(to, message);
    message->kind = MESSAGE_STATUS;
    rank_status_read(segment_status(segment, message->process), job.size, &message->status);
    message->status.sent_ns = clock_now_ns();
    send_message(to, message, MESSAGE_HEAD_BYTES + sizeof message->status);
}

/* The report. */

static void ask_report_writer(int for_process)
{
    report.serial = segment_request_post(&segment->header->report);
    report.for_process = for_process;
    report.pending = true;
}

void remote_status_ask_for_report(void)
{
    if (job.host == 0) {
        ask_report_writer(job.rank);
        return;
    }
    report.pending = true;
    for (int at = 0; at < MIN(job_host_size(0), REPORT_MESSENGER_LIMIT); at++)
        send_head(job_process_at(0, at), MESSAGE_ASK_REPORT, PART_PROFILES, job.rank);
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
        send_head(report.for_process, MESSAGE_REPORT_DONE, PART_PROFILES, job.rank);
}

void remote_status_tick(int64_t now_ns)
{
    for (int part = 0; job.host_count > 1 && part < PART_COUNT; part++) {
        uint32_t serial;
        if (segment_request_claim(&segment->header->copy[part], &serial))
            begin_copy(part, serial);
        if (copies[part].hosts)
            ask_more_ranks(part, now_ns);
    }
    if (report.pending && job.host == 0)
        pass_on_report();
}

bool remote_status_on_message(int from, const void *payload, size_t bytes)
{
    struct status_message message;
    if (bytes < MESSAGE_HEAD_BYTES || bytes > sizeof message || job_host_of(from) == job.host)
        return false;
    memcpy(&message, payload, bytes);
    bytes -= MESSAGE_HEAD_BYTES;
    int owner = message.kind == MESSAGE_ASK ? job.host : job_host_of(from);
    if (message.part >= PART_COUNT || message.process < 0 || message.process >= job.size ||
        job_host_of(message.process) != owner)
        return false;

    char *profile = (char *)segment_profile(segment, message.process);
    if (message.kind == MESSAGE_ASK)
        answer(from, &message);
    else if (message.kind == MESSAGE_STATUS && bytes == sizeof message.status)
        on_status(from, &message);
    else if (message.kind == MESSAGE_SAMPLE && bytes <= sizeof message.sample)
        memcpy(segment_sample(segment, message.process), &message.sample, bytes);
    else if (message.kind == MESSAGE_PROFILE_PIECE && profile &&
             message.offset + bytes <= sizeof(struct profile))
        memcpy(profile + message.offset, message.piece, bytes);
    else if (message.kind == MESSAGE_ASK_REPORT && job.host == 0)
        ask_report_writer(from);
    else if (message.kind == MESSAGE_REPORT_DONE && job.host != 0)
        report.pending = false;
    else
        return false;
    return true;
}
