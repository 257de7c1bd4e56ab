#include "coll/gather.h"

#include "coll/alltoall.h"
#include "coll/bcast.h"
#include "coll/shm/collectives.h"
#include "link/link.h"
#include "os/settings.h"

/* The largest blocks to pack, which bounds a row by a constant for each rank. */
#define PACKED_LIMIT_BYTES (2 * KIB)

/* Up to this many ranks, a message for each takes less time than the depth of a tree. */
enum { ROOTED_DIRECT_RANKS = 16, ALLGATHER_DIRECT_RANKS = 4 };

/* Room for every rank's block, by position, and each subgroup member's part of it. */
struct packed_row {
    char *base;
    size_t block_bytes;
    const size_t *offsets; /* of each position and of the end, if blocks differ in size */
    const int *firsts;     /* of each member; NULL if they have one position each, from `first` */
    int first;
};

static size_t row_offset(const struct packed_row *row, int member)
{
    int position = row->firsts ? row->firsts[member] : row->first + member;
    return row->offsets ? row->offsets[position] : (size_t)position * row->block_bytes;
}

static struct buffer row_part(const struct packed_row *row, int first_member, int end_member)
{
    size_t offset = row_offset(row, first_member);
    return buffer_of_bytes(row->base + offset, row_offset(row, end_member) - offset);
}

static struct buffer row_block(const struct packed_row *row, const struct host_layout *hosts,
                               int rank)
{
    int position = hosts ? hosts->positions[rank] : rank;
    return row_part(row, position, position + 1);
}

static struct packed_row row_of_node_ranks(struct packed_row row, const struct host_layout *hosts)
{
    row.first = hosts->firsts[hosts->leaders.rank];
    return row;
}

static struct packed_row row_of_leaders(struct packed_row row, const struct host_layout *hosts)
{
    row.firsts = hosts->firsts;
    return row;
}

/* A row for blocks of one size: `blocks` itself, if it is there and has that layout. */
static struct packed_row row_create(struct schedule *schedule, const struct blocks *blocks,
                                    size_t block_bytes)
{
    struct coll_comm *comm = schedule->id.comm;
    const struct host_layout *hosts = coll_comm_hosts(comm);
    struct packed_row row = {.block_bytes = block_bytes};
    if (blocks && !blocks->first.type && blocks->stride == (ptrdiff_t)block_bytes &&
        (!hosts || hosts->in_rank_order))
        row.base = blocks->first.base;
    else
        row.base = schedule_scratch(schedule, SCRATCH_WHOLE, block_bytes * comm->local.size);
    return row;
}

static void row_unpack(struct schedule *schedule, const struct packed_row *row,
                       const struct blocks *blocks)
{
    struct coll_comm *comm = schedule->id.comm;
    for (int rank = 0; rank < comm->local.size; rank++)
        schedule_copy(schedule, blocks_at(blocks, rank),
                      row_block(row, coll_comm_hosts(comm), rank));
}

/* In a binomial tree, a member's subtree is itself and those after it, up to this many. */
static int subtree_width(const struct subgroup *subgroup)
{
    int width = 1;
    while (width < subgroup->size && !(subgroup->rank & width))
        width *= 2;
    return width;
}

static struct buffer subtree_part(const struct subgroup *subgroup, const struct packed_row *row,
                                  int member, int width)
{
    return row_part(row, member, MIN(member + width, subgroup->size));
}

/* To member 0. */
static void subgroup_gather(struct schedule *schedule, const struct subgroup *subgroup,
                            struct packed_row row)
{
    int rank = subgroup->rank, width = subtree_width(subgroup);
    for (int step = 1; step < width && rank + step < subgroup->size; step *= 2)
        schedule_receive(schedule, subgroup, rank + step,
                         subtree_part(subgroup, &row, rank + step, step));
    schedule_join(schedule);
    if (rank > 0)
        schedule_send_now(schedule, subgroup, rank - width,
                          subtree_part(subgroup, &row, rank, width));
}

/* From member 0. */
static void subgroup_scatter(struct schedule *schedule, const struct subgroup *subgroup,
                             struct packed_row row)
{
    int rank = subgroup->rank, width = subtree_width(subgroup);
    if (rank > 0)
        schedule_receive_now(schedule, subgroup, rank - width,
                             subtree_part(subgroup, &row, rank, width));
    for (int step = width / 2; step > 0; step /= 2)
        if (rank + step < subgroup->size)
            schedule_send(schedule, subgroup, rank + step,
                          subtree_part(subgroup, &row, rank + step, step));
    schedule_join(schedule);
}

/* Bruck's algorithm, without its rotation: what a member has doubles each round, and takes two
 * messages where it wraps round the end of the row. */
static void subgroup_allgather(struct schedule *schedule, const struct subgroup *subgroup,
                               struct packed_row row)
{
    int rank = subgroup->rank, size = subgroup->size;
    for (int distance = 1; distance < size; distance *= 2) {
        int count = MIN(distance, size - distance);
        int to = ring_step(rank, -distance, size), from = ring_step(rank, distance, size);
        schedule_send(schedule, subgroup, to, subtree_part(subgroup, &row, rank, count));
        if (rank + count > size)
            schedule_send(schedule, subgroup, to, row_part(&row, 0, rank + count - size));
        schedule_receive(schedule, subgroup, from, subtree_part(subgroup, &row, from, count));
        if (from + count > size)
            schedule_receive(schedule, subgroup, from, row_part(&row, 0, from + count - size));
        schedule_join(schedule);
    }
}

/* The size of every block if a gather or scatter should pack them, or else zero. In the forms with
 * a count for each rank, only the root knows enough to tell. */
static size_t rooted_packed_bytes(struct coll_comm *comm, enum collective_kind kind,
                                  const struct blocks *all, const struct blocks *own)
{
    if (kind == COLLECTIVE_GATHERV || kind == COLLECTIVE_SCATTERV || coll_comm_is_inter(comm) ||
        (comm->local.size <= ROOTED_DIRECT_RANKS && !coll_comm_hosts(comm)))
        return 0;
    size_t bytes = (all ? all : own)->first.bytes;
    return bytes <= PACKED_LIMIT_BYTES ? bytes : 0;
}

static NOINLINE void gather_packed(struct schedule *schedule, const struct collective *collective,
                                   size_t block_bytes)
{
    struct coll_comm *comm = schedule->id.comm;
    const struct host_layout *hosts = coll_comm_hosts(comm);
    const struct subgroup *all = &comm->local;
    int root = collective->root;
    struct packed_row row = row_create(schedule, collective->incoming, block_bytes);
    struct buffer own = collective->outgoing ? collective->outgoing->first
                                             : blocks_at(collective->incoming, all->rank);
    schedule->is_relayed = true;
    schedule_copy(schedule, row_block(&row, hosts, all->rank), own);
    subgroup_gather(schedule, hosts ? &hosts->node_ranks : all,
                    hosts ? row_of_node_ranks(row, hosts) : row);
    if (hosts && hosts->node_ranks.rank == 0)
        subgroup_gather(schedule, &hosts->leaders, row_of_leaders(row, hosts));
    if (root != 0 && all->rank == 0)
        schedule_send_now(schedule, all, root, row_part(&row, 0, all->size));
    if (root != 0 && all->rank == root)
        schedule_receive_now(schedule, all, 0, row_part(&row, 0, all->size));
    if (all->rank == root)
        row_unpack(schedule, &row, collective->incoming);
}

static NOINLINE void scatter_packed(struct schedule *schedule, const struct collective *collective,
                                    size_t block_bytes)
{
    struct coll_comm *comm = schedule->id.comm;
    const struct host_layout *hosts = coll_comm_hosts(comm);
    const struct subgroup *all = &comm->local;
    int root = collective->root;

    /* Any root but rank 0 also receives into its row, which then cannot be its send buffer. */
    struct packed_row row =
        row_create(schedule, root == 0 ? collective->outgoing : NULL, block_bytes);
    schedule->is_relayed = true;
    for (int rank = 0; all->rank == root && rank < all->size; rank++)
        schedule_copy(schedule, row_block(&row, hosts, rank),
                      blocks_at(collective->outgoing, rank));
    if (root != 0 && all->rank == root)
        schedule_send_now(schedule, all, 0, row_part(&row, 0, all->size));
    if (root != 0 && all->rank == 0)
        schedule_receive_now(schedule, all, root, row_part(&row, 0, all->size));
    if (hosts && hosts->node_ranks.rank == 0)
        subgroup_scatter(schedule, &hosts->leaders, row_of_leaders(row, hosts));
    subgroup_scatter(schedule, hosts ? &hosts->node_ranks : all,
                     hosts ? row_of_node_ranks(row, hosts) : row);
    if (collective->incoming)
        schedule_copy(schedule, collective->incoming->first, row_block(&row, hosts, all->rank));
}

typedef void transfer_function(struct schedule *schedule, const struct subgroup *subgroup, int peer,
                               struct buffer data);

/* The root's part of a direct gather or scatter, but for its own block and the last join. */
static ALWAYS_INLINE void root_transfer(struct schedule *schedule, const struct blocks *blocks,
                                        transfer_function *transfer)
{
    const struct coll_comm *comm = schedule->id.comm;
    const struct subgroup *peers = coll_comm_peers(comm);
    for (int rank = 0; rank < peers->size; rank++) {
        if (coll_comm_is_inter(comm) || rank != peers->rank)
            transfer(schedule, peers, rank, blocks_at(blocks, rank));
        schedule_pace(schedule, rank);
    }
}

/* Empty blocks are sent too. Skipping them would turn the common slip of a receive count larger
 * than an empty send into a hang, and the opposite slip into silence. */
void plan_gather(struct schedule *schedule, const struct collective *collective)
{
    struct coll_comm *comm = schedule->id.comm;
    const struct blocks *own = collective->outgoing, *all = collective->incoming;
    size_t packed_bytes = rooted_packed_bytes(comm, collective->kind, all, own);
    if (packed_bytes > 0) {
        gather_packed(schedule, collective, packed_bytes);
    } else if (!all) {
        schedule_send_now(schedule, coll_comm_peers(comm), collective->root, own->first);
    } else {
        root_transfer(schedule, all, schedule_receive);
        if (own)
            schedule_copy(schedule, blocks_at(all, comm->local.rank), own->first);
        schedule_join(schedule);
    }
}

void plan_scatter(struct schedule *schedule, const struct collective *collective)
{
    struct coll_comm *comm = schedule->id.comm;
    const struct blocks *all = collective->outgoing, *own = collective->incoming;
    size_t packed_bytes = rooted_packed_bytes(comm, collective->kind, all, own);
    if (packed_bytes > 0) {
        scatter_packed(schedule, collective, packed_bytes);
    } else if (!all) {
        schedule_receive_now(schedule, coll_comm_peers(comm), collective->root, own->first);
    } else {
        root_transfer(schedule, all, schedule_send);
        if (own)
            schedule_copy(schedule, own->first, blocks_at(all, comm->local.rank));
        schedule_join(schedule);
    }
}

/* A rank that only sends runs ahead of the others, at a pace that its own instructions set. */

bool rooted_is_short(struct coll_comm *comm, size_t block_bytes)
{
    return block_bytes - 1 < PACKET_INLINE_BYTES && !coll_comm_is_inter(comm) &&
           comm->local.size <= ROOTED_DIRECT_RANKS && !coll_comm_hosts(comm) && !settings.strict;
}

/* One rank's transfers: a block for each other rank from `next` to `end`. */
struct short_transfers {
    bool are_sends;
    int tag, next, end;
    char *block;
    size_t block_bytes;
};

static NOINLINE enum error short_transfers_finish(struct collective_id id,
                                                  struct short_transfers rest)
{
    const struct subgroup *all = &id.comm->local;
    struct schedule schedule;
    schedule_begin(&schedule, &id, false);
    schedule.tag = rest.tag;
    for (; rest.next < rest.end; rest.next++, rest.block += rest.block_bytes)
        if (rest.next != all->rank)
            (rest.are_sends ? schedule_send : schedule_receive)(
                &schedule, all, rest.next, buffer_of_bytes(rest.block, rest.block_bytes));
    schedule_join(&schedule);
    schedule_end(&schedule);
    return schedule_result(&schedule);
}

enum error rooted_run_short(struct coll_comm *comm, enum collective_kind kind, int root, char *all,
                            struct buffer own)
{
    struct collective_id id = collective_id_take(comm, kind, root, NULL);
    coll_comm_progress_if_due(comm);
    int rank = comm->local.rank;
    struct short_transfers left = {
        .are_sends = (rank == root) == (kind == COLLECTIVE_SCATTER),
        .tag = (int)collective_id_blocking_tag(&id, collective_id_subject(&id, root, false)),
        .next = rank == root ? 0 : root,
        .end = rank == root ? comm->local.size : root + 1,
        .block = rank == root ? all : own.base,
        .block_bytes = own.bytes};
    if (rank == root) {
        char *place = all + (size_t)rank * own.bytes;
        memory_copy_short(left.are_sends ? own.base : place, left.are_sends ? place : own.base,
                          own.bytes);
    }
    for (; left.next < left.end; left.next++, left.block += own.bytes) {
        struct envelope peer = {comm->local.context, left.next, left.tag};
        struct buffer block = buffer_of_bytes(left.block, own.bytes);
        if (left.next != rank && UNLIKELY(left.are_sends ? !msg_send_short(&peer, &block)
                                                         : !msg_receive_short(&peer, &block)))
            return short_transfers_finish(id, left);
    }
    return OK;
}

static void allgather_packed(struct schedule *schedule, const struct blocks *all, struct buffer own)
{
    struct coll_comm *comm = schedule->id.comm;
    const struct host_layout *hosts = coll_comm_hosts(comm);
    int size = comm->local.size;
    size_t *offsets = NULL;
    struct packed_row row;
    if (all->at) {
        offsets = memory_zeroed((size_t)size + 1, sizeof *offsets);
        for (int at = 0; at < size; at++)
            offsets[at + 1] = offsets[at] + blocks_at(all, hosts ? hosts->ranks[at] : at).bytes;
        row = (struct packed_row){.base = schedule_scratch(schedule, SCRATCH_WHOLE, offsets[size]),
                                  .offsets = offsets};
    } else {
        row = row_create(schedule, all, all->first.bytes);
    }
    schedule->is_relayed = true;
    schedule_copy(schedule, row_block(&row, hosts, comm->local.rank), own);
    if (hosts) {
        subgroup_gather(schedule, &hosts->node_ranks, row_of_node_ranks(row, hosts));
        if (hosts->node_ranks.rank == 0)
            subgroup_allgather(schedule, &hosts->leaders, row_of_leaders(row, hosts));
        subgroup_bcast(schedule, &hosts->node_ranks, row_part(&row, 0, size), 0);
    } else {
        subgroup_allgather(schedule, &comm->local, row);
    }
    row_unpack(schedule, &row, all);
    free(offsets);
}

/* Round a ring that visits the hosts in turn, so that a block enters each host once. */
static void allgather_ring(struct schedule *schedule, const struct host_layout *hosts,
                           const struct blocks *all)
{
    const struct subgroup *subgroup = &schedule->id.comm->local;
    int size = subgroup->size, position = hosts->positions[subgroup->rank];
    int next = hosts->ranks[ring_step(position, 1, size)];
    int previous = hosts->ranks[ring_step(position, -1, size)];
    schedule->is_relayed = true;
    for (int round = 0; round < size - 1; round++) {
        schedule_send(schedule, subgroup, next,
                      blocks_at(all, hosts->ranks[ring_step(position, -round, size)]));
        schedule_receive_now(schedule, subgroup, previous,
                             blocks_at(all, hosts->ranks[ring_step(position, -round - 1, size)]));
    }
}

static bool blocks_are_small(const struct blocks *blocks, int count)
{
    if (!blocks->at)
        return blocks->first.bytes <= PACKED_LIMIT_BYTES;
    size_t total_bytes = 0;
    for (int i = 0; i < count; i++)
        total_bytes += blocks_at(blocks, i).bytes;
    return total_bytes <= PACKED_LIMIT_BYTES * count;
}

void plan_allgather(struct schedule *schedule, const struct collective *collective)
{
    struct coll_comm *comm = schedule->id.comm;
    const struct blocks *all = collective->incoming;
    if (coll_comm_is_inter(comm)) {
        peers_exchange(schedule, collective->outgoing, all);
        return;
    }
    const struct subgroup *subgroup = &comm->local;
    const struct host_layout *hosts = coll_comm_hosts(comm);
    struct shm_area *area = schedule_shm_area(schedule, subgroup);
    struct blocks own = {.first = collective->outgoing ? collective->outgoing->first
                                                       : blocks_at(all, subgroup->rank)};
    if (area && !all->at && shm_can_exchange(area, all->first.bytes, 1)) {
        if (!shm_exchange(area, &schedule->id, &own, 1, all))
            schedule_fail(schedule, RANK_ANY, all->first.bytes);
    } else if ((hosts || subgroup->size > ALLGATHER_DIRECT_RANKS) &&
               blocks_are_small(all, subgroup->size)) {
        allgather_packed(schedule, all, own.first);
    } else if (hosts) {
        schedule_copy(schedule, blocks_at(all, subgroup->rank), own.first);
        allgather_ring(schedule, hosts, all);
    } else {
        peers_exchange(schedule, &own, all);
    }
}
