#include "coll/alltoall.h"

#include "coll/shm/collectives.h"

/* Bruck's algorithm moves each block several times, to save messages. */
enum { BRUCK_LEAST_RANKS = 13, BRUCK_LIMIT_BYTES = 256 };

/* A leader copies every block of its host twice, to save all but one message to each other host. */
enum { LEADERS_LIMIT_HOSTS = 32, LEADERS_LIMIT_BYTES = 256, LEADERS_LIMIT_BLOCKS = 4096 };

/* Ranks walk round a ring in opposite directions for sending and receiving, so each window of
 * sends meets the same window of receives. Between two groups the ring fits the larger.
 * Empty blocks are skipped, since programs give counts of zero to make an exchange sparse. */
void peers_exchange(struct schedule *schedule, const struct blocks *outgoing,
                    const struct blocks *incoming)
{
    const struct coll_comm *comm = schedule->id.comm;
    const struct subgroup *peers = coll_comm_peers(comm);
    int rank = peers->rank, places = MAX(peers->size, comm->local.size);
    struct buffer nothing = buffer_of_bytes(NULL, 0);
    for (int distance = coll_comm_is_inter(comm) ? 0 : 1; distance < places; distance++) {
        int to = ring_step(rank, distance, places), from = ring_step(rank, -distance, places);
        struct buffer sent = to < peers->size ? blocks_at(outgoing, to) : nothing;
        struct buffer received = from < peers->size ? blocks_at(incoming, from) : nothing;
        if (sent.bytes > 0)
            schedule_send(schedule, peers, to, sent);
        if (received.bytes > 0)
            schedule_receive(schedule, peers, from, received);
        schedule_pace(schedule, distance);
    }
    if (!coll_comm_is_inter(comm))
        schedule_copy(schedule, blocks_at(incoming, rank), blocks_at(outgoing, rank));
    schedule_join(schedule);
}

/* In each round, ranks whose numbers add up to the round swap blocks, a segment at a time. */
static void alltoall_in_place(struct schedule *schedule, const struct blocks *blocks)
{
    const struct subgroup *subgroup = &schedule->id.comm->local;
    size_t largest_bytes = 0;
    for (int peer = 0; peer < subgroup->size; peer++)
        largest_bytes = MAX(largest_bytes, blocks_at(blocks, peer).bytes);
    largest_bytes = MIN(largest_bytes, SEGMENT_BYTES);
    char *outgoing = schedule_scratch(schedule, SCRATCH_OUTGOING, largest_bytes);
    schedule_scratch(schedule, SCRATCH_INCOMING, largest_bytes);

    for (int round = 0; round < subgroup->size; round++) {
        int peer = ring_step(round, -subgroup->rank, subgroup->size);
        struct buffer block = blocks_at(blocks, peer);
        for (size_t at = 0; peer != subgroup->rank && at < block.bytes; at += SEGMENT_BYTES) {
            struct buffer copy = buffer_of_bytes(outgoing, MIN(SEGMENT_BYTES, block.bytes - at));
            struct buffer arriving = stage_of(schedule, SCRATCH_INCOMING, block, at, copy.bytes);
            schedule_copy_part(schedule, copy, 0, block, at, copy.bytes);
            schedule_exchange(schedule, subgroup, peer, copy, arriving);
            stage_drain(schedule, arriving, block, at);
        }
    }
}

/* Copies between `packed_blocks` and every second run of slots. Returns how many bytes that is. */
static size_t bruck_copy(struct schedule *schedule, struct buffer slots,
                         struct buffer packed_blocks, size_t run_bytes, bool is_packing)
{
    size_t packed = 0;
    for (size_t at = run_bytes; at < slots.bytes; at += 2 * run_bytes) {
        size_t bytes = MIN(run_bytes, slots.bytes - at);
        if (is_packing)
            schedule_copy_part(schedule, packed_blocks, packed, slots, at, bytes);
        else
            schedule_copy_part(schedule, slots, at, packed_blocks, packed, bytes);
        packed += bytes;
    }
    return packed;
}

/* Slot n holds a block that has to travel n ranks on, and does so one bit of n at a time. */
static void alltoall_bruck(struct schedule *schedule, const struct blocks *outgoing,
                           const struct blocks *incoming)
{
    const struct subgroup *subgroup = &schedule->id.comm->local;
    int rank = subgroup->rank, size = subgroup->size;
    size_t bytes = incoming->first.bytes, total_bytes = bytes * size;
    char *memory = schedule_scratch(schedule, SCRATCH_WHOLE, 2 * total_bytes);
    struct buffer slots = buffer_of_bytes(memory, total_bytes);
    struct buffer sent = buffer_of_bytes(memory + total_bytes, 0);
    struct buffer received = buffer_of_bytes(sent.base + total_bytes / 2, 0);
    schedule->is_relayed = true;

    for (int slot = 0; slot < size; slot++)
        schedule_copy(schedule, buffer_of_bytes(memory + slot * bytes, bytes),
                      blocks_at(outgoing, ring_step(rank, slot, size)));
    for (int distance = 1; distance < size; distance *= 2) {
        sent.bytes = received.bytes = bruck_copy(schedule, slots, sent, distance * bytes, true);
        schedule_send(schedule, subgroup, ring_step(rank, distance, size), sent);
        schedule_receive_now(schedule, subgroup, ring_step(rank, -distance, size), received);
        bruck_copy(schedule, slots, received, distance * bytes, false);
    }
    for (int slot = 0; slot < size; slot++)
        schedule_copy_part(schedule, blocks_at(incoming, ring_step(rank, -slot, size)), 0, slots,
                           slot * bytes, bytes);
}

/* The limits count the largest host, so that all ranks agree. */
static bool leaders_pay(const struct host_layout *hosts, int size, size_t block_bytes)
{
    if (!hosts || hosts->leaders.size > LEADERS_LIMIT_HOSTS || block_bytes > LEADERS_LIMIT_BYTES)
        return false;
    size_t block_count = 0;
    for (int host = 0; host < hosts->leaders.size; host++)
        block_count = MAX(block_count, (size_t)host_size_of(hosts, host) * size);
    return block_count <= LEADERS_LIMIT_BLOCKS;
}

/* Blocks of one size, in a row. */
struct block_table {
    char *base;
    size_t block_bytes;
};

static struct buffer table_part(struct block_table table, int first, int count)
{
    return buffer_of_bytes(table.base + first * table.block_bytes, count * table.block_bytes);
}

/* `rows` has each node rank's blocks by position, and `columns` gets what each is to receive. */
static void leaders_exchange(struct schedule *schedule, const struct host_layout *hosts,
                             struct block_table rows, struct block_table columns)
{
    const struct subgroup *leaders = &hosts->leaders;
    int width = hosts->node_ranks.size, size = hosts->firsts[leaders->size];
    for (int position = 0; position < size; position++)
        for (int member = 0; member < width; member++)
            schedule_copy(schedule, table_part(columns, position * width + member, 1),
                          table_part(rows, member * size + position, 1));
    for (int distance = 0; distance < leaders->size; distance++) {
        int host = ring_step(leaders->rank, distance, leaders->size);
        int first = hosts->firsts[host] * width, count = host_size_of(hosts, host) * width;
        if (distance == 0) {
            schedule_copy(schedule, table_part(rows, first, count),
                          table_part(columns, first, count));
        } else {
            schedule_send(schedule, leaders, host, table_part(columns, first, count));
            schedule_receive(schedule, leaders, host, table_part(rows, first, count));
        }
    }
    schedule_join(schedule);
    for (int host = 0; host < leaders->size; host++) {
        int first = hosts->firsts[host], count = host_size_of(hosts, host);
        for (int member = 0; member < width; member++)
            schedule_copy(schedule, table_part(columns, member * size + first, count),
                          table_part(rows, first * width + member * count, count));
    }
}

static void alltoall_by_leaders(struct schedule *schedule, const struct host_layout *hosts,
                                const struct blocks *outgoing, const struct blocks *incoming)
{
    const struct subgroup *node = &hosts->node_ranks;
    int size = schedule->id.comm->local.size, width = node->rank == 0 ? node->size : 1;
    size_t block_bytes = incoming->first.bytes, table_bytes = block_bytes * size * width;
    struct block_table rows = {schedule_scratch(schedule, SCRATCH_WHOLE, 2 * table_bytes),
                               block_bytes};
    struct block_table columns = {rows.base + table_bytes, block_bytes};
    schedule->is_relayed = true;

    for (int position = 0; position < size; position++)
        schedule_copy(schedule, table_part(rows, position, 1),
                      blocks_at(outgoing, hosts->ranks[position]));
    if (node->rank > 0) {
        schedule_exchange(schedule, node, 0, table_part(rows, 0, size),
                          table_part(columns, 0, size));
    } else {
        for (int member = 1; member < width; member++)
            schedule_receive(schedule, node, member, table_part(rows, member * size, size));
        schedule_join(schedule);
        leaders_exchange(schedule, hosts, rows, columns);
        for (int member = 1; member < width; member++)
            schedule_send(schedule, node, member, table_part(columns, member * size, size));
    }
    for (int position = 0; position < size; position++)
        schedule_copy(schedule, blocks_at(incoming, hosts->ranks[position]),
                      table_part(columns, position, 1));
    schedule_join(schedule);
}

void plan_alltoall(struct schedule *schedule, const struct collective *collective)
{
    struct coll_comm *comm = schedule->id.comm;
    const struct blocks *incoming = collective->incoming;
    const struct blocks *outgoing = collective->outgoing ? collective->outgoing : incoming;
    struct shm_area *area = schedule_shm_area(schedule, &comm->local);
    int size = comm->local.size;
    size_t bytes = incoming->first.bytes;
    bool is_even =
        collective->kind == COLLECTIVE_ALLTOALL && !coll_comm_is_inter(comm) && bytes > 0;

    if (is_even && area && shm_can_exchange(area, bytes, size)) {
        if (!shm_exchange(area, &schedule->id, outgoing, size, incoming))
            schedule_fail(schedule, RANK_ANY, bytes);
    } else if (is_even && leaders_pay(coll_comm_hosts(comm), size, bytes)) {
        alltoall_by_leaders(schedule, coll_comm_hosts(comm), outgoing, incoming);
    } else if (is_even && size >= BRUCK_LEAST_RANKS && bytes <= BRUCK_LIMIT_BYTES) {
        alltoall_bruck(schedule, outgoing, incoming);
    } else if (collective->outgoing) {
        peers_exchange(schedule, outgoing, incoming);
    } else {
        alltoall_in_place(schedule, incoming);
    }
}

/* Neighbours list each other in no common order, so all transfers start together. */
void plan_neighbours(struct schedule *schedule, const struct collective *collective)
{
    const struct coll_comm *comm = schedule->id.comm;
    const struct neighbours *neighbours = comm->neighbours;
    for (int i = 0; i < neighbours->destination_count; i++) {
        /* Sending upwards first meets the receive from below, which is posted first. */
        int index = neighbours->cartesian ? i ^ 1 : i;
        if (neighbours->destinations[index] != RANK_NONE)
            schedule_send(schedule, &comm->local, neighbours->destinations[index],
                          blocks_at(collective->outgoing, index));
    }
    for (int i = 0; i < neighbours->source_count; i++)
        if (neighbours->sources[i] != RANK_NONE)
            schedule_receive(schedule, &comm->local, neighbours->sources[i],
                             blocks_at(collective->incoming, i));
    schedule_join(schedule);
}
