#include "link/shm/host.h"

#include "base/memory.h"
#include "job/job.h"
#include "os/isolation.h"
#include "os/memcheck.h"

#include <unistd.h>

enum {
    PAGE_BYTES = 4096,
    RING_PACKETS = 512,

    /* An inbox has room for two packets from each of up to 512 ranks at once. */
    INBOX_LEAST_PACKETS = 256,
    INBOX_GREATEST_PACKETS = 1024,
    INBOX_DATA_BYTES_PER_PACKET = 256,

    /* A rank's first busy peers get long rings, and its last ones short rings, which bounds the
       memory of a rank that has many. */
    LONG_RING_COUNT = 2,
    FIRST_SHORT_RING = 12,
    RING_DATA_BYTES = 256 * KIB,
    SHORT_RING_BYTES = 64 * KIB,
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

static size_t inbox_bytes(const struct host *host)
{
    return host->inbox_packets * (sizeof(struct packet) + INBOX_DATA_BYTES_PER_PACKET);
}

static uint32_t ring_data_bytes(int index)
{
    return index < LONG_RING_COUNT    ? HOST_LONG_RING_BYTES
           : index < FIRST_SHORT_RING ? RING_DATA_BYTES
                                      : SHORT_RING_BYTES;
}

/* Within a rank's part. Each ring starts with a page for its control. */
static size_t ring_offset(const struct host *host, int index)
{
    size_t offset = inbox_bytes(host);
    for (int earlier = 0; earlier < index; earlier++)
        offset += PAGE_BYTES + RING_PACKETS * sizeof(struct packet) + ring_data_bytes(earlier);
    return offset;
}

/* Returns the size of the whole. */
static size_t host_measure(struct host *host, int size)
{
    host->size = size;
    host->ring_count = MIN(size, HOST_RING_LIMIT);
    host->inbox_packets = INBOX_LEAST_PACKETS;
    while (host->inbox_packets < MIN(2 * (uint32_t)size, INBOX_GREATEST_PACKETS))
        host->inbox_packets *= 2;
    host->rank_rings_bytes = ring_offset(host, host->ring_count) + HOST_CLAIM_COUNT;
    return rings_offset(size) + (size_t)size * host->rank_rings_bytes;
}

static void host_lay_out(struct host *host, void *memory, int size)
{
    host_measure(host, size);
    host->header = memory;
    host->mailboxes = (struct mailbox *)((char *)memory + PAGE_BYTES);
    host->cells = (char *)memory + cells_offset(size);
    host->rings = (char *)memory + rings_offset(size);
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
    size_t bytes = host_measure(host, job.host_size);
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
    /* Pairs with the load in bulk.c: whoever sees the address sees the pid. */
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
    char *memory = host->rings + (size_t)host_rank * host->rank_rings_bytes;
    return ring_at(&host->mailboxes[host_rank].inbox, memory, host->inbox_packets,
                   host->inbox_packets * INBOX_DATA_BYTES_PER_PACKET);
}

struct ring host_ring(const struct host *host, int host_rank, int index)
{
    char *memory =
        host->rings + (size_t)host_rank * host->rank_rings_bytes + ring_offset(host, index);
    return ring_at((struct ring_control *)memory, memory + PAGE_BYTES, RING_PACKETS,
                   ring_data_bytes(index));
}

_Atomic uint8_t *host_claims(const struct host *host, int host_rank)
{
    return (_Atomic uint8_t *)(host->rings + ((size_t)host_rank + 1) * host->rank_rings_bytes -
                               HOST_CLAIM_COUNT);
}

void host_populate_first_cells(const struct host *host, int host_rank)
{
    memory_populate(host_cell(host, host_rank * CELLS_PER_RANK),
                    (size_t)CELLS_PER_RANK / 4 * CELL_STRIDE_BYTES);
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
