#include "link/shm/host.h"

#include "job/job.h"
#include "os/isolation.h"
#include "os/memcheck.h"

#include <unistd.h>

enum {
    PAGE_BYTES = 4096,
    INBOX_PACKETS = 256,
    INBOX_DATA_BYTES = 64 * KIB,
    RING_PACKETS = 512,
    RING_DATA_BYTES = 256 * KIB,
    LONG_RING_COUNT = 2, /* for a rank's first busy peers */

    INBOX_BYTES = INBOX_PACKETS * sizeof(struct packet) + INBOX_DATA_BYTES,
    RING_BYTES = PAGE_BYTES + RING_PACKETS * sizeof(struct packet) + RING_DATA_BYTES,
    LONG_RING_EXTRA_BYTES = HOST_LONG_RING_BYTES - RING_DATA_BYTES,
    RANK_RINGS_BYTES = INBOX_BYTES + HOST_RING_COUNT * RING_BYTES +
                       LONG_RING_COUNT * LONG_RING_EXTRA_BYTES + HOST_CLAIM_COUNT,
};

static const char key[] = "host";

static size_t cells_offset(int size)
{
    return PAGE_BYTES + round_up((size_t)size * sizeof(struct mailbox), PAGE_BYTES);
}

static size_t rings_offset(int size)
{
    return cells_offset(size) + (size_t)size * CELLS_PER_RANK * CELL_STRIDE_BYTES;
}

static void host_lay_out(struct host *host, void *memory, int size)
{
    host->header = memory;
    host->mailboxes = (struct mailbox *)((char *)memory + PAGE_BYTES);
    host->cells = (char *)memory + cells_offset(size);
    host->rings = (char *)memory + rings_offset(size);
    host->size = size;
    memcheck_untrack(host->cells, host->name.bytes - cells_offset(size));
}

enum error host_create(struct host *host)
{
    if (job.host_size > HOST_RANK_LIMIT)
        return error_set(ERR_OTHER, "%d ranks on one host is over the limit of %d; use more hosts",
                         job.host_size, HOST_RANK_LIMIT);
    if (job.rank != job.host_leader)
        return OK;
    void *memory;
    size_t bytes = rings_offset(job.host_size) + (size_t)job.host_size * RANK_RINGS_BYTES;
    enum error error = shared_create("weir-host", bytes, &host->name, &memory);
    if (error)
        return error;
    host_lay_out(host, memory, job.host_size);
    *host->header =
        (struct host_header){.version = HOST_VERSION, .processor_quota = processor_quota()};
    if (job.host_size > 1)
        job_put(key, &host->name, sizeof host->name);
    return OK;
}

static enum error attach(struct host *host)
{
    void *memory;
    job_get(job.host_leader, key, &host->name, sizeof host->name);
    enum error error = shared_attach(&host->name, &memory);
    if (error)
        return error;
    host_lay_out(host, memory, job.host_size);
    if (host->header->version != HOST_VERSION)
        return error_set(ERR_OTHER, "rank %d runs another version of Weir; use one for the job",
                         job.host_leader);
    return OK;
}

enum error host_join(struct host *host)
{
    enum error error = job.rank == job.host_leader ? OK : attach(host);
    if (error)
        return error;
    struct mailbox *own = &host->mailboxes[job.host_rank];
    own->bell.pid = isolation_id();
    own->process = job.rank;
    /* Pairs with the load in shm.c: whoever sees the address sees the pid. */
    atomic_store_explicit(&own->probe_address, (uintptr_t)host, memory_order_release);

    uint64_t mask[PROCESSOR_MASK_WORDS];
    processor_read_affinity(mask);
    for (int word = 0; word < PROCESSOR_MASK_WORDS; word++)
        if (mask[word])
            atomic_fetch_or(&host->header->processors[word], mask[word]);
    atomic_fetch_add(&host->header->joined, 1);
    return OK;
}

void host_leave(struct host *host)
{
    if (job.rank == job.host_leader)
        shared_withdraw(&host->name);
    if (host->header)
        shared_detach(host->header, host->name.bytes);
    *host = (struct host){0};
}

static struct ring ring_at(struct ring_control *control, char *memory, uint32_t packet_count,
                           uint32_t data_bytes)
{
    return (struct ring){control, (struct packet *)memory,
                         memory + packet_count * sizeof(struct packet), packet_count, data_bytes};
}

struct ring host_inbox(const struct host *host, int host_rank)
{
    char *memory = host->rings + (size_t)host_rank * RANK_RINGS_BYTES;
    return ring_at(&host->mailboxes[host_rank].inbox, memory, INBOX_PACKETS, INBOX_DATA_BYTES);
}

struct ring host_ring(const struct host *host, int host_rank, int index)
{
    char *memory = host->rings + (size_t)host_rank * RANK_RINGS_BYTES + INBOX_BYTES +
                   (size_t)index * RING_BYTES +
                   (size_t)MIN(index, LONG_RING_COUNT) * LONG_RING_EXTRA_BYTES;
    return ring_at((struct ring_control *)memory, memory + PAGE_BYTES, RING_PACKETS,
                   index < LONG_RING_COUNT ? HOST_LONG_RING_BYTES : RING_DATA_BYTES);
}

_Atomic uint8_t *host_claims(const struct host *host, int host_rank)
{
    return (_Atomic uint8_t *)(host->rings + ((size_t)host_rank + 1) * RANK_RINGS_BYTES -
                               HOST_CLAIM_COUNT);
}

bool host_has_joined(const struct host *host, int host_rank)
{
    return atomic_load(&host->mailboxes[host_rank].probe_address) != 0;
}

int host_processor_count(const struct host *host, bool *settled)
{
    *settled = atomic_load(&host->header->joined) == host->size;
    int processors = 0;
    for (int word = 0; word < PROCESSOR_MASK_WORDS; word++)
        processors += __builtin_popcountll(atomic_load(&host->header->processors[word]));
    return MIN(processors, host->header->processor_quota);
}
