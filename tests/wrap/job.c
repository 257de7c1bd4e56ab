/* job PLACE: runs every kind of traffic in a job whose counters start just below boundaries[PLACE].
 * The library's objects are linked in, so that this can reach them. */
#include "job/job.h"
#include "below.h"
#include "coll/coll_comm.h"
#include "comm/comm.h"
#include "faults/rounds.h"
#include "link/shm/host.h"
#include "msg/engine/engine.h"

#include <mpi.h>

#include <stdio.h>

enum { SHORT_OF = 20, ROUNDS = 20 };

/* The mailboxes follow the header's page, and each has the address of its owner's `struct host`. */
static struct host find_host(void)
{
    char line[512];
    FILE *maps = fopen("/proc/self/maps", "r");
    assert(maps);
    while (fgets(line, sizeof line, maps) && !strstr(line, "weir-host")) {
    }
    fclose(maps);
    assert(strstr(line, "weir-host"));
    const struct mailbox *mailboxes = (void *)(uintptr_t)(strtoull(line, NULL, 16) + 4 * KIB);
    const struct host *host = (void *)(uintptr_t)mailboxes[job.host_rank].probe_address;
    assert(host->mailboxes == mailboxes);
    return *host;
}

/* Both ends of a pair add the same, so their accounts still agree. Nothing has been sent yet. */
static void age_peer(struct peer *peer, uint64_t count)
{
    uint64_t bytes = count - KIB;
    uint64_t *counts[] = {&peer->channel.packets_out,
                          &peer->sends.messages,
                          &peer->credit.unpaid_envelopes,
                          &peer->credit.limits.serial,
                          &peer->channel.packets_in,
                          &peer->credit.limits.unpaid_envelopes,
                          &peer->flow.credit.limits.serial,
                          &peer->flow.credit.unpaid_envelopes,
                          &peer->flow.credit.limits.unpaid_envelopes};
    uint64_t *sizes[] = {&peer->credit.spent_bytes, &peer->credit.limits.bytes,
                         &peer->flow.credit.charged_bytes, &peer->flow.credit.limits.bytes,
                         &peer->flow.credit.review_at_charged};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        *counts[i] += count;
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        *sizes[i] += bytes;
    peer->channel.unanswered_count = (unsigned)count;
}

static void age(const struct host *host, uint64_t boundary)
{
    struct msg *msg = process_msg;
    struct comm *world = comm_at(COMM_WORLD_INDEX);
    struct coll_comm *coll = world->coll;
    uint64_t count = boundary - SHORT_OF;
    assert(msg->activity.message_count == 0);
    for (int index = 0; index < host->ring_count; index++) {
        struct ring ring = host_ring(host, job.host_rank, index);
        ring_start_below(&ring, boundary);
    }
    for (int process = 0; process < job.size; process++)
        age_peer(peer_of(msg, process), count);
    msg->activity.message_count = msg->matcher.usage.arrivals = msg->activity.epoch =
        msg->activity.busy_calls = msg->progress.failed_polls = count;
    msg->spill.cache.clock = world->context->queues.posted_order = count;
    msg->contexts.fresh_id_count = boundary - 1;
    coll->sequence = coll->nonblocking_count = boundary - 3;
}

int main(int argc, char **argv)
{
    assert(argc == 2);
    uint64_t boundary = boundaries[strtoul(argv[1], NULL, 10) % COUNT_OF(boundaries)];
    MPI_Init(NULL, NULL);
    struct host host = find_host();
    age(&host, boundary);
    job_fence();

    rounds_start(boundary);
    for (int round = 0; round < ROUNDS; round++) {
        rounds_run_one("mixed");
        MPI_Barrier(MPI_COMM_WORLD);
    }
    struct ring_position end = atomic_load(&host_ring(&host, job.host_rank, 0).control->consumed);
    assert(has_passed(end.packets, boundary));
    assert(process_msg->matcher.usage.arrivals > boundary);
    assert(comm_at(COMM_WORLD_INDEX)->coll->nonblocking_count > boundary);
    return MPI_Finalize();
}
