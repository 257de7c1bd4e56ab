/* The memory that the ranks of one host share: a header, then for each rank a mailbox, its cells
 * and its incoming rings. Its size is linear in the ranks, and only what is used is ever resident.
 */
#ifndef LINK_SHM_HOST_H
#define LINK_SHM_HOST_H

#include "base/error.h"
#include "link/shm/ring.h"
#include "os/processor.h"
#include "os/shared.h"

enum {
    HOST_RANK_LIMIT = 4096,
    /* Private rings that a rank reads, and that it writes: enough for a 27-point stencil and a
       collective beside it. More would cost every pass of progress more than they save. */
    HOST_RING_LIMIT = 64,
    /* So long that a line leaves the reader's own cache before it is written again. */
    HOST_LONG_RING_BYTES = MIB,
    HOST_CLAIM_COUNT = MIB,
    HOST_VERSION = 4,
};

struct host_header {
    uint32_t version; /* this much is written by the host's leader, before others attach */
    int32_t processor_quota;
    struct shared_name segment;
    _Atomic int32_t joined;         /* each rank adds 1 after it has added its processors */
    _Atomic uint32_t notices;       /* a bit for each notice that some rank has given */
    _Atomic uint64_t guessed_bytes; /* each rank adds and takes back its own */
    _Atomic uint64_t processors[PROCESSOR_MASK_WORDS];
    _Alignas(128) _Atomic int32_t parked; /* see msg_count_parked() */

    /* The keys of what --check has told, in no order. Any rank may replace the first 0. */
    _Alignas(128) _Atomic uint64_t findings[256];
};

/* A rank's place, where its peers find it. */
struct mailbox {
    _Alignas(128) struct doorbell bell;
    int32_t process;
    _Atomic uint64_t probe_address; /* of a readable word, to try cross-memory copy on */
    _Alignas(128) _Atomic uint64_t rings_taken; /* writers set a bit; the owner clears it */
    _Atomic uint64_t room_waiters[HOST_RANK_LIMIT / 64]; /* writers set; the owner clears */
    _Alignas(128) _Atomic cell_set cells_returned;       /* borrowers set; the owner clears */
    struct ring_control inbox;
};

struct host {
    struct shared_name name;
    struct host_header *header;
    struct mailbox *mailboxes;
    char *cells, *rings;
    int size, ring_count;
    uint32_t inbox_packets;
    size_t rank_rings_bytes;
};

/* Joining takes two steps, with job_meet() between them. */
enum error host_create(struct host *host);
enum error host_join(struct host *host);
void host_leave(struct host *host);
bool host_has_joined(const struct host *host, int host_rank);

struct ring host_inbox(const struct host *host, int host_rank);
struct ring host_ring(const struct host *host, int host_rank, int index);

/* A byte for each of a rank's sends, which msg/ gives its meaning. */
_Atomic uint8_t *host_claims(const struct host *host, int host_rank);

static inline void *host_cell(const struct host *host, int cell)
{
    return host->cells + (size_t)cell * CELL_STRIDE_BYTES;
}

/* A page's first use takes ten times as long as copying it, and a job's first exchanges would pay
 * for each in turn. */
void host_populate_first_cells(const struct host *host, int host_rank);

/* How many processors the ranks may use. Until all have joined, the answer may be too low, and
 * `*settled` is false. */
int host_processor_count(const struct host *host, bool *settled);

#endif
