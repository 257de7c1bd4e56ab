#include "tools/selftest/data.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

/* Sizes grow fourfold, through every protocol. Those past the first limit are left out once a size
 * has been slow, so that the whole stays under a minute. */
#define ALWAYS_BYTES (256 * KIB)
#define LARGEST_BYTES (4 * MIB)
#define SLOW_SECONDS 0.25

enum { FLOOD_MESSAGES = 1000, ALL_TO_ALL_RANKS = 64 };

/* One check at one size. `sent` has this rank's pattern, and `received` has nobody's. */
struct data_sample {
    const struct rank_ring *ring;
    int bytes;
    unsigned char *sent, *received;
    uint32_t serial; /* new for each, so that stale data is wrong */
    bool is_wrong;
};

static unsigned char pattern(const struct data_sample *sample, int owner, size_t at)
{
    uint64_t mixed = at + ((uint64_t)owner << 40) + ((uint64_t)sample->serial << 28);
    return (unsigned char)(mixed * 0x9e3779b97f4a7c15 >> 56);
}

static void fill(const struct data_sample *sample, unsigned char *to, int owner)
{
    for (size_t at = 0; at < (size_t)sample->bytes; at++)
        to[at] = pattern(sample, owner, at);
}

static void compare(struct data_sample *sample, size_t at, unsigned char found,
                    unsigned char expected)
{
    if (found == expected || sample->is_wrong)
        return;
    sample->is_wrong = true;
    char host[64] = "";
    gethostname(host, sizeof host - 1);
    text_make_printable(host);
    printf("rank %d on %s got wrong data: byte %zu of %d is 0x%02x, not 0x%02x\n",
           ring_of(MPI_COMM_WORLD).rank, host, at, sample->bytes, found, expected);
}

static void verify(struct data_sample *sample, const unsigned char *found, int owner)
{
    for (size_t at = 0; at < (size_t)sample->bytes; at++)
        compare(sample, at, found[at], pattern(sample, owner, at));
}

static void pass_on(const struct data_sample *sample, const void *from, void *to, int count,
                    MPI_Datatype type)
{
    const struct rank_ring *ring = sample->ring;
    MPI_Sendrecv(from, count, type, ring->next, 0, to, count, type, ring->previous, 0, ring->comm,
                 MPI_STATUS_IGNORE);
}

static void check_expected(struct data_sample *sample)
{
    const struct rank_ring *ring = sample->ring;
    MPI_Request request;
    MPI_Irecv(sample->received, sample->bytes, MPI_BYTE, ring->previous, 0, ring->comm, &request);
    MPI_Barrier(ring->comm);
    MPI_Send(sample->sent, sample->bytes, MPI_BYTE, ring->next, 0, ring->comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    verify(sample, sample->received, ring->previous);
}

static void check_unexpected(struct data_sample *sample)
{
    const struct rank_ring *ring = sample->ring;
    MPI_Request request;
    MPI_Isend(sample->sent, sample->bytes, MPI_BYTE, ring->next, 0, ring->comm, &request);
    MPI_Probe(ring->previous, 0, ring->comm, MPI_STATUS_IGNORE);
    MPI_Recv(sample->received, sample->bytes, MPI_BYTE, MPI_ANY_SOURCE, 0, ring->comm,
             MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    verify(sample, sample->received, ring->previous);
}

/* The buffer goes in many pieces, which must keep their order. */
static void check_flood(struct data_sample *sample)
{
    const struct rank_ring *ring = sample->ring;
    int count = MIN(sample->bytes, FLOOD_MESSAGES), piece = sample->bytes / count;
    MPI_Request *requests = memory_zeroed((size_t)count, sizeof(MPI_Request));
    for (int i = 0, at = 0; i < count; i++, at += piece)
        MPI_Isend(sample->sent + at, i == count - 1 ? sample->bytes - at : piece, MPI_BYTE,
                  ring->next, 0, ring->comm, &requests[i]);
    for (int i = 0, at = 0; i < count; i++, at += piece)
        MPI_Recv(sample->received + at, sample->bytes - at, MPI_BYTE, ring->previous, 0, ring->comm,
                 MPI_STATUS_IGNORE);
    for (int i = 0; i < count; i++)
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    free(requests);
    verify(sample, sample->received, ring->previous);
}

/* Five bytes of every eight. The gaps must stay as they were. */
static void check_strided(struct data_sample *sample)
{
    int count = sample->bytes / 8;
    MPI_Datatype type;
    MPI_Type_vector(count, 5, 8, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    pass_on(sample, sample->sent, sample->received, 1, type);
    MPI_Type_free(&type);
    for (size_t at = 0; at < 8 * (size_t)count; at++)
        compare(sample, at, sample->received[at],
                pattern(sample, at % 8 < 5 ? sample->ring->previous : -1, at));
}

/* New pages at an old address, which a stale registration with the adapter would miss. */
static void check_remapped(struct data_sample *sample)
{
    size_t bytes = 2 * (size_t)sample->bytes;
    unsigned char *memory = NULL;
    for (int turn = 0; turn < 2; turn++, sample->serial++) {
        memory = mmap(memory, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED) {
            perror("weir selftest: cannot map memory");
            MPI_Abort(MPI_COMM_WORLD, 1);
        }
        fill(sample, memory, sample->ring->rank);
        pass_on(sample, memory, memory + sample->bytes, sample->bytes, MPI_BYTE);
        verify(sample, memory + sample->bytes, sample->ring->previous);
        munmap(memory, bytes);
    }
}

/* Puts the pattern in the next rank, gets it back, and cancels it there by exclusive or. */
static void window_check(struct data_sample *sample, MPI_Win window, const unsigned char *exposed)
{
    const struct rank_ring *ring = sample->ring;
    int bytes = sample->bytes;
    MPI_Win_fence(0, window);
    MPI_Put(sample->sent, bytes, MPI_BYTE, ring->next, 0, bytes, MPI_BYTE, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    verify(sample, exposed, ring->previous);

    unsigned char *fetched = memory_zeroed((size_t)bytes, 1);
    MPI_Win_lock(MPI_LOCK_SHARED, ring->next, 0, window);
    MPI_Get(fetched, bytes, MPI_BYTE, ring->next, 0, bytes, MPI_BYTE, window);
    MPI_Win_unlock(ring->next, window);
    verify(sample, fetched, ring->rank);
    free(fetched);

    MPI_Barrier(ring->comm);
    MPI_Win_fence(0, window);
    MPI_Accumulate(sample->sent, bytes, MPI_BYTE, ring->next, 0, bytes, MPI_BYTE, MPI_BXOR, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    for (size_t at = 0; at < (size_t)bytes; at++)
        compare(sample, at, exposed[at], 0);
    MPI_Win_free(&window);
}

static void check_windows(struct data_sample *sample)
{
    MPI_Comm comm = sample->ring->comm;
    MPI_Win window;
    MPI_Win_create(sample->received, sample->bytes, 1, MPI_INFO_NULL, comm, &window);
    window_check(sample, window, sample->received);
    unsigned char *allocated;
    MPI_Win_allocate(sample->bytes, 1, MPI_INFO_NULL, comm, &allocated, &window);
    window_check(sample, window, allocated);
}

static void check_collectives(struct data_sample *sample)
{
    const struct rank_ring *ring = sample->ring;
    int root = ring->size - 1;
    MPI_Bcast(ring->rank == root ? sample->sent : sample->received, sample->bytes, MPI_BYTE, root,
              ring->comm);
    verify(sample, ring->rank == root ? sample->sent : sample->received, root);

    size_t block = (size_t)(sample->bytes / ring->size);
    if (ring->size <= ALL_TO_ALL_RANKS) {
        MPI_Alltoall(sample->sent, (int)block, MPI_BYTE, sample->received, (int)block, MPI_BYTE,
                     ring->comm);
        for (size_t at = 0; at < block * (size_t)ring->size; at++)
            compare(sample, at, sample->received[at],
                    pattern(sample, (int)(at / block), (size_t)ring->rank * block + at % block));
    }

    /* Each rank's pattern less the next one's: the sum round the ring is zero. */
    for (size_t at = 0; at < (size_t)sample->bytes; at++)
        sample->sent[at] -= pattern(sample, ring->next, at);
    MPI_Allreduce(sample->sent, sample->received, sample->bytes, MPI_UNSIGNED_CHAR, MPI_SUM,
                  ring->comm);
    for (size_t at = 0; at < (size_t)sample->bytes; at++)
        compare(sample, at, sample->received[at], 0);
}

static const struct data_path {
    const char *name;
    void (*check)(struct data_sample *sample);
} paths[] = {
    {"expected messages", check_expected},
    {"unexpected messages", check_unexpected},
    {"floods", check_flood},
    {"strided data", check_strided},
    {"remapped memory", check_remapped},
    {"windows", check_windows},
    {"collectives", check_collectives},
};

static bool sample_is_wrong(const struct data_path *path, const struct rank_ring *ring, int bytes)
{
    static uint32_t serial;
    serial += 2; /* in every rank, to keep them in step */
    if (ring->size == 1)
        return false;
    struct data_sample sample = {.ring = ring,
                                 .bytes = bytes,
                                 .sent = memory_allocate((size_t)bytes),
                                 .received = memory_allocate((size_t)bytes),
                                 .serial = serial};
    fill(&sample, sample.sent, ring->rank);
    fill(&sample, sample.received, -1);
    path->check(&sample);
    free(sample.sent);
    free(sample.received);
    return sample.is_wrong;
}

static bool path_check(const struct data_path *path, const struct rank_ring *ring,
                       const char *where)
{
    bool is_wrong = false;
    size_t bytes = 1;
    for (;; bytes *= 4) {
        double began = MPI_Wtime();
        /* Not a power of two, so that every tail is copied too. */
        is_wrong = sample_is_wrong(path, ring, (int)(bytes + bytes / 1024 + 2));
        int anywhere[] = {is_wrong, MPI_Wtime() - began > SLOW_SECONDS};
        MPI_Allreduce(MPI_IN_PLACE, anywhere, 2, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
        is_wrong |= anywhere[0];
        if (anywhere[0] || bytes >= (anywhere[1] ? ALWAYS_BYTES : LARGEST_BYTES))
            break;
    }
    if (ring_of(MPI_COMM_WORLD).rank == 0)
        printf("%-6s %s %s, %s %s\n", is_wrong ? "WRONG" : "ok", path->name, where,
               is_wrong ? "at" : "up to", size_text(bytes).chars);
    return !is_wrong;
}

bool data_check(const struct rank_ring *ring, const char *where)
{
    bool is_right = true;
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        is_right &= path_check(&paths[i], ring, where);
    return is_right;
}
