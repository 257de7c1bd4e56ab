/* What a rank shows of itself to `weir ps` and `weir top`: plain data, which it rewrites a few
 * times a second while it is inside MPI. A reader never makes the writer wait; it tries again. */
#ifndef WATCH_RANK_STATUS_H
#define WATCH_RANK_STATUS_H

#include "job/process_table.h"
#include "link/ofi/choice.h"
#include "os/clock.h"
#include "os/symbols.h"
#include "stall/record.h"
#include "watch/figures.h"

#include <stdatomic.h>

enum { STATUS_PEER_LIMIT = 8, STATUS_ENTRY_LIMIT = 4, STATUS_JOB_LIMIT = 8 };

enum status_state {
    STATUS_BLANK,
    STATUS_RUNNING,
    STATUS_WAITING,
    STATUS_POLLING,
    STATUS_STATE_COUNT,
};

/* One of the peers with the longest queues. */
struct status_peer {
    int32_t process;
    uint8_t holds_back; /* this rank is out of credit with it */
    uint64_t posted, unexpected, backlogged;
    uint64_t unexpected_bytes, spilled_bytes;
    uint64_t credit_bytes, lent_bytes; /* that this rank has, and that the peer has */
};

enum status_queue { QUEUE_POSTED, QUEUE_UNEXPECTED, QUEUE_BACKLOGGED, QUEUE_COUNT };

struct status_entry {
    int32_t process, tag; /* may be RANK_ANY and TAG_ANY; the library's own have UNDEFINED tags */
    uint64_t bytes;
    char context[NAME_BYTES];
};

/* Another job that the rank is connected to, and the processes that stand for its ranks here. */
struct status_job {
    int32_t first, size;
    uint8_t kinship;
    char name[JOB_NAME_BYTES];
};

struct rank_status {
    _Atomic uint32_t sequence;        /* odd while it is being written */
    _Atomic int64_t watched_until_ns; /* written by tools, and not part of a copy */
    uint8_t state;
    uint8_t finalized;
    uint8_t described; /* everything from `description` on is of the present wait */
    int32_t pid;
    char host[64], program[64];
    struct fabric_choice fabric;

    /* By the rank's own clock. */
    int64_t started_ns, updated_ns, waiting_since_ns;

    /* Only in a copy from another host: that host's clock and this one's, when it was made. */
    int64_t sent_ns, arrived_ns;

    struct msg_figures figures;
    char call[NAME_BYTES]; /* the present one, or else the latest that was noticed */
    struct place place;

    uint32_t peer_count, entry_counts[QUEUE_COUNT];
    struct status_peer peers[STATUS_PEER_LIMIT];
    struct status_entry entries[QUEUE_COUNT][STATUS_ENTRY_LIMIT]; /* the oldest */
    uint32_t job_count;
    struct status_job jobs[STATUS_JOB_LIMIT];

    /* While the rank is watched, the stack is that of `call` even if nothing else is described. */
    struct wait_description description;
    int32_t waiting_thread;
    struct wait_record record;
};

/* A rank that is inside MPI rewrites its status ten times a second, or four while it sleeps. */
static inline bool rank_status_has_left_mpi(const struct rank_status *status, int64_t now_ns)
{
    return status->state != STATUS_WAITING && now_ns - status->updated_ns > 300 * MILLISECOND_NS;
}

/* Only a rank that is watched takes a stack each time that it writes its status. */
static inline void rank_status_watch(struct rank_status *status, int64_t now_ns)
{
    atomic_store_explicit(&status->watched_until_ns, now_ns + SECOND_NS, memory_order_relaxed);
}

static inline bool rank_status_is_watched(const struct rank_status *status, int64_t now_ns)
{
    return now_ns < atomic_load_explicit(&status->watched_until_ns, memory_order_relaxed);
}

/* False if somebody else is writing, which can happen only to a copy. */
bool rank_status_begin(struct rank_status *status);
void rank_status_end(struct rank_status *status);

/* A consistent copy, which is safe to use whatever the source held. False if none could be had,
 * because the writer was stopped or killed in the middle. */
bool rank_status_read(const struct rank_status *status, int process_count,
                      struct rank_status *copy);

/* Replaces a copy with a newer one. */
void rank_status_replace(struct rank_status *status, const struct rank_status *newer);

#endif
