/* The shared memory in which tools see a job: a header, and for every rank its status and its
 * sample. Each host has one. Its own ranks write their parts, and the parts of other ranks are
 * copies, made when a tool asks. If the job is recorded, it also has the profiles of the host's own
 * ranks, and on the first host, slots that hand the others over. Only what is used is ever
 * resident. */
#ifndef WATCH_SEGMENT_H
#define WATCH_SEGMENT_H

#include "os/shared.h"
#include "watch/handoff.h"

/* How tools find the memory among the descriptors of a host's leader. */
#define SEGMENT_LABEL "weir-gallery"

enum { SEGMENT_VERSION = 3 };

/* Asking for PART_STACKS only has them taken. They come with the statuses, some time later. */
enum segment_part { PART_STATUSES, PART_PROFILES, PART_STACKS, PART_COUNT };

/* Something that one process wants of another. The counts wrap. */
struct segment_request {
    _Atomic uint32_t asked, claimed, done;
};

static inline uint32_t segment_request_post(struct segment_request *request)
{
    return atomic_fetch_add(&request->asked, 1) + 1;
}

static inline bool segment_request_is_done(const struct segment_request *request, uint32_t serial)
{
    return (int32_t)(atomic_load(&request->done) - serial) >= 0;
}

/* Returns whether there was something new, which the caller must now do. */
static inline bool segment_request_claim(struct segment_request *request, uint32_t *serial)
{
    uint32_t claimed = atomic_load_explicit(&request->claimed, memory_order_relaxed);
    *serial = atomic_load_explicit(&request->asked, memory_order_relaxed);
    return claimed != *serial &&
           atomic_compare_exchange_strong(&request->claimed, &claimed, *serial);
}

/* How a rank's sampler is reached. Only those of this host's ranks are in use. */
struct sampler_desk {
    _Atomic int32_t pid;     /* the rank's isolation_id(); 0 while it has no sampler */
    _Atomic uint32_t wishes; /* askers add theirs, and then post the request */
    struct segment_request request;
};

struct segment_header {
    /* Written by the host's leader, before others attach; the version comes last. */
    _Atomic uint32_t version;
    int32_t job_size, host, host_count, host_size;
    uint32_t recorded;
    char job_name[64];
    uint64_t shm_eager_limit_bytes, fabric_eager_limit_bytes;

    struct segment_request copy[PART_COUNT]; /* tools ask, and any rank that is inside MPI copies */
    struct segment_request report;           /* ranks ask, and the report writer writes */
    _Atomic int64_t copied_ns[PART_COUNT];   /* when that rank last got a copy */
    _Atomic uint32_t has_report_writer;
    _Atomic uint32_t has_asked_for_last_report; /* some rank of this host */

    /* So that the end of a job is explained once on each host. Any process writes them. */
    _Atomic uint32_t ending;           /* see segment_claim_ending() */
    _Atomic int32_t speaker_count;     /* of ranks that are printing their failure */
    _Atomic uint64_t failed_places[3]; /* hashes of the stacks that they print */
};

struct monitor_segment {
    struct shared_name name;
    struct segment_header *header;
};

/* The host's leader creates it, and the others attach, given the name. */
enum error segment_create(struct monitor_segment *segment);
enum error segment_attach(struct monitor_segment *segment);
void segment_leave(struct monitor_segment *segment);

struct rank_status *segment_status(const struct monitor_segment *segment, int process);

struct sampler_desk *segment_desk(const struct monitor_segment *segment, int process);
struct rank_sample *segment_sample(const struct monitor_segment *segment, int process);

/* True for the first to ask, who says where the ranks are and then finishes. A rank that has failed
 * finishes without a claim. Signal handlers may call these. */
bool segment_claim_ending(struct segment_header *header);
void segment_finish_ending(struct segment_header *header);
bool segment_ending_is_told(const struct segment_header *header);
void segment_await_ending(struct segment_header *header, int64_t patience_ns);

/* The host's own ranks, in their order. */
const int32_t *segment_own_ranks(const struct monitor_segment *segment);

/* NULL if the job is not recorded, or the rank is another host's. */
struct profile *segment_profile(const struct monitor_segment *segment, int process);

/* NULL unless this is the first of several hosts of a recorded job. */
struct handoff *segment_handoff(const struct monitor_segment *segment);

/* Asks for fresh copies, unless some are still coming: a sweep of a large job would never end if it
 * were begun again and again. */
void segment_renew_copies(struct segment_header *header, enum segment_part part);

#endif
