/* Gathers, scatters and allgathers. Large blocks travel straight between the users' buffers. Small
 * ones are packed into a row, host by host, so that one message can carry many. */
#include "coll/board.h"
#include "coll/plan.h"

/* The largest blocks to pack, which bounds a row by a constant for each rank. */
#define PACKED_LIMIT_BYTES (2 * KIB)

/* Up to this many ranks, a message for each takes less time than the depth of a tree. */
enum { ROOTED_DIRECT_RANKS = 16, ALLGATHER_DIRECT_RANKS = 4 };

/* Room for every rank's block, by position, and the part that each member of a party stands for. */
struct row {
    char *base;
    size_t block_bytes;
    const size_t *offsets; /* of each position and of the end, if blocks differ in size */
    const int *firsts;     /* of each member; NULL if they have one position each, from `first` */
    int first;
};

static size_t row_offset(const struct row *row, int member)
{
    int position = row->firsts ? row->firsts[member] : row->first + member;
    return row->offsets ? row->offsets[position] : (size_t)position * row->block_bytes;
}

static struct buffer row_part(const struct row *row, int first_member, int end_member)
{
    size_t offset = row_offset(row, first_member);
    return buffer_of_bytes(row->base + offset, row_offset(row, end_member) - offset);
}

static struct buffer row_block(const struct row *row, const struct hosts *hosts, int rank)
{
    int position = hosts ? hosts->positions[rank] : rank;
    return row_part(row, position, position + 1);
}

static struct row row_of_mates(struct row row, const struct hosts *hosts)
{
    row.first = hosts->firsts[hosts->leaders.rank];
    return row;
}

static struct row row_of_leaders(struct row row, const struct hosts *hosts)
{
    row.firsts = hosts->firsts;
    return row;
}

/* A row for blocks of one size: `blocks` itself, if it is there and has that layout. */
static struct row row_create(struct schedule *schedule, const struct blocks *blocks,
                             size_t block_bytes)
{
    struct team *team = schedule->ticket.team;
    const struct hosts *hosts = team_hosts(team);
    struct row row = {.block_bytes = block_bytes};
    if (blocks && !blocks->first.type && blocks->stride == (ptrdiff_t)block_bytes &&
        (!hosts || hosts->in_rank_order))
        row.base = blocks->first.base;
    else
        row.base = schedule_scratch(schedule, SCRATCH_WHOLE, block_bytes * team->local.size);
    return row;
}

static void row_unpack(struct schedule *schedule, const struct row *row,
                       const struct blocks *blocks)
{
    struct team *team = schedule->ticket.team;
    for (int rank = 0; rank < team->local.size; rank++)
        schedule_copy(schedule, blocks_at(blocks, rank), row_block(row, team_hosts(team), rank));
}

/* In a binomial tree, a member's subtree is itself and those after it, up to this many. */
static int subtree_width(const struct party *party)
{
    int width = 1;
    while (width < party->size && !(party->rank & width))
        width *= 2;
    return width;
}

static struct buffer subtree_part(const struct party *party, const struct row *row, int member,
                                  int width)
{
    return row_part(row, member, MIN(member + width, party->size));
}

/* To member 0. */
static void party_gather(struct schedule *schedule, const struct party *party, struct row row)
{
    int rank = party->rank, width = subtree_width(party);
    for (int step = 1; step < width && rank + step < party->size; step *= 2)
        schedule_receive(schedule, party, rank + step,
                         subtree_part(party, &row, rank + step, step));
    schedule_join(schedule);
    if (rank > 0)
        schedule_send_now(schedule, party, rank - width, subtree_part(party, &row, rank, width));
}

/* From member 0. */
static void party_scatter(struct schedule *schedule, const struct party *party, struct row row)
{
    int rank = party->rank, width = subtree_width(party);
    if (rank > 0)
        schedule_receive_now(schedule, party, rank - width, subtree_part(party, &row, rank, width));
    for (int step = width / 2; step > 0; step /= 2)
        if (rank + step < party->size)
            schedule_send(schedule, party, rank + step,
                          subtree_part(party, &row, rank + step, step));
    schedule_join(schedule);
}

/* Bruck's algorithm, without its rotation: what a member has doubles each round, and takes two
 * messages where it wraps round the end of the row. */
static void party_allgather(struct schedule *schedule, const struct party *party, struct row row)
{
    int rank = party->rank, size = party->size;
    for (int distance = 1; distance < size; distance *= 2) {
        int count = MIN(distance, size - distance);
        int to = ring_step(rank, -distance, size), from = ring_step(rank, distance, size);
        schedule_send(schedule, party, to, subtree_part(party, &row, rank, count));
        if (rank + count > size)
            schedule_send(schedule, party, to, row_part(&row, 0, rank + count - size));
        schedule_receive(schedule, party, from, subtree_part(party, &row, from, count));
        if (from + count > size)
            schedule_receive(schedule, party, from, row_part(&row, 0, from + count - size));
        schedule_join(schedule);
    }
}

/* The size of every block if a gather or scatter should pack them, or else zero. In the forms with
 * a count for each rank, only the root knows enough to tell. */
static size_t rooted_packed_bytes(struct team *team, enum collective_kind kind,
                                  const struct blocks *all, const struct blocks *own)
{
    if (kind == COLLECTIVE_GATHERV || kind == COLLECTIVE_SCATTERV || team_is_inter(team) ||
        (team->local.size <= ROOTED_DIRECT_RANKS && !team_hosts(team)))
        return 0;
    size_t bytes = (all ? all : own)->first.bytes;
    return bytes <= PACKED_LIMIT_BYTES ? bytes : 0;
}

static void gather_packed(struct schedule *schedule, const struct collective *collective,
                          size_t block_bytes)
{
    struct team *team = schedule->ticket.team;
    const struct hosts *hosts = team_hosts(team);
    const struct party *all = &team->local;
    int root = collective->root;
    struct row row = row_create(schedule, collective->incoming, block_bytes);
    struct buffer own = collective->outgoing ? collective->outgoing->first
                                             : blocks_at(collective->incoming, all->rank);
    schedule->is_relayed = true;
    schedule_copy(schedule, row_block(&row, hosts, all->rank), own);
    party_gather(schedule, hosts ? &hosts->mates : all, hosts ? row_of_mates(row, hosts) : row);
    if (hosts && hosts->mates.rank == 0)
        party_gather(schedule, &hosts->leaders, row_of_leaders(row, hosts));
    if (root != 0 && all->rank == 0)
        schedule_send_now(schedule, all, root, row_part(&row, 0, all->size));
    if (root != 0 && all->rank == root)
        schedule_receive_now(schedule, all, 0, row_part(&row, 0, all->size));
    if (all->rank == root)
        row_unpack(schedule, &row, collective->incoming);
}

static void scatter_packed(struct schedule *schedule, const struct collective *collective,
                           size_t block_bytes)
{
    struct team *team = schedule->ticket.team;
    const struct hosts *hosts = team_hosts(team);
    const struct party *all = &team->local;
    int root = collective->root;

    /* Any root but rank 0 also receives into its row, which then cannot be its send buffer. */
    struct row row = row_create(schedule, root == 0 ? collective->outgoing : NULL, block_bytes);
    schedule->is_relayed = true;
    for (int rank = 0; all->rank == root && rank < all->size; rank++)
        schedule_copy(schedule, row_block(&row, hosts, rank),
                      blocks_at(collective->outgoing, rank));
    if (root != 0 && all->rank == root)
        schedule_send_now(schedule, all, 0, row_part(&row, 0, all->size));
    if (root != 0 && all->rank == 0)
        schedule_receive_now(schedule, all, root, row_part(&row, 0, all->size));
    if (hosts && hosts->mates.rank == 0)
        party_scatter(schedule, &hosts->leaders, row_of_leaders(row, hosts));
    party_scatter(schedule, hosts ? &hosts->mates : all, hosts ? row_of_mates(row, hosts) : row);
    if (collective->incoming)
        schedule_copy(schedule, collective->incoming->first, row_block(&row, hosts, all->rank));
}

typedef void transfer_function(struct schedule *schedule, const struct party *party, int peer,
                               struct buffer data);

/* The root's part of a direct gather or scatter, but for its own block and the last join. */
static void root_transfer(struct schedule *schedule, const struct blocks *blocks,
                          transfer_function *transfer)
{
    const struct team *team = schedule->ticket.team;
    const struct party *peers = team_peers(team);
    for (int rank = 0; rank < peers->size; rank++) {
        if (team_is_inter(team) || rank != peers->rank)
            transfer(schedule, peers, rank, blocks_at(blocks, rank));
        schedule_pace(schedule, rank);
    }
}

/* Empty blocks are sent too. Skipping them would turn the common slip of a receive count larger
 * than an empty send into a hang, and the opposite slip into silence. */
void plan_gather(struct schedule *schedule, const struct collective *collective)
{
    struct team *team = schedule->ticket.team;
    const struct blocks *own = collective->outgoing, *all = collective->incoming;
    size_t packed_bytes = rooted_packed_bytes(team, collective->kind, all, own);
    if (packed_bytes > 0) {
        gather_packed(schedule, collective, packed_bytes);
    } else if (!all) {
        schedule_send_now(schedule, team_peers(team), collective->root, own->first);
    } else {
        root_transfer(schedule, all, schedule_receive);
        if (own)
            schedule_copy(schedule, blocks_at(all, team->local.rank), own->first);
        schedule_join(schedule);
    }
}

void plan_scatter(struct schedule *schedule, const struct collective *collective)
{
    struct team *team = schedule->ticket.team;
    const struct blocks *all = collective->outgoing, *own = collective->incoming;
    size_t packed_bytes = rooted_packed_bytes(team, collective->kind, all, own);
    if (packed_bytes > 0) {
        scatter_packed(schedule, collective, packed_bytes);
    } else if (!all) {
        schedule_receive_now(schedule, team_peers(team), collective->root, own->first);
    } else {
        root_transfer(schedule, all, schedule_send);
        if (own)
            schedule_copy(schedule, own->first, blocks_at(all, team->local.rank));
        schedule_join(schedule);
    }
}

static void allgather_packed(struct schedule *schedule, const struct blocks *all, struct buffer own)
{
    struct team *team = schedule->ticket.team;
    const struct hosts *hosts = team_hosts(team);
    int size = team->local.size;
    size_t *offsets = NULL;
    struct row row;
    if (all->at) {
        offsets = memory_zeroed((size_t)size + 1, sizeof *offsets);
        for (int at = 0; at < size; at++)
            offsets[at + 1] = offsets[at] + blocks_at(all, hosts ? hosts->ranks[at] : at).bytes;
        row = (struct row){.base = schedule_scratch(schedule, SCRATCH_WHOLE, offsets[size]),
                           .offsets = offsets};
    } else {
        row = row_create(schedule, all, all->first.bytes);
    }
    schedule->is_relayed = true;
    schedule_copy(schedule, row_block(&row, hosts, team->local.rank), own);
    if (hosts) {
        party_gather(schedule, &hosts->mates, row_of_mates(row, hosts));
        if (hosts->mates.rank == 0)
            party_allgather(schedule, &hosts->leaders, row_of_leaders(row, hosts));
        party_bcast(schedule, &hosts->mates, row_part(&row, 0, size), 0);
    } else {
        party_allgather(schedule, &team->local, row);
    }
    row_unpack(schedule, &row, all);
    free(offsets);
}

/* Round a ring that visits the hosts in turn, so that a block enters each host once. */
static void allgather_ring(struct schedule *schedule, const struct hosts *hosts,
                           const struct blocks *all)
{
    const struct party *party = &schedule->ticket.team->local;
    int size = party->size, position = hosts->positions[party->rank];
    int next = hosts->ranks[ring_step(position, 1, size)];
    int previous = hosts->ranks[ring_step(position, -1, size)];
    schedule->is_relayed = true;
    for (int round = 0; round < size - 1; round++) {
        schedule_send(schedule, party, next,
                      blocks_at(all, hosts->ranks[ring_step(position, -round, size)]));
        schedule_receive_now(schedule, party, previous,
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
    struct team *team = schedule->ticket.team;
    const struct blocks *all = collective->incoming;
    if (team_is_inter(team)) {
        peers_exchange(schedule, collective->outgoing, all);
        return;
    }
    const struct party *party = &team->local;
    const struct hosts *hosts = team_hosts(team);
    struct board *board = schedule_board(schedule, party);
    struct blocks own = {.first = collective->outgoing ? collective->outgoing->first
                                                       : blocks_at(all, party->rank)};
    if (board && !all->at && board_can_exchange(board, all->first.bytes, 1)) {
        if (!board_exchange(board, &schedule->ticket, &own, 1, all))
            schedule_fail(schedule, RANK_ANY, all->first.bytes);
    } else if ((hosts || party->size > ALLGATHER_DIRECT_RANKS) &&
               blocks_are_small(all, party->size)) {
        allgather_packed(schedule, all, own.first);
    } else if (hosts) {
        schedule_copy(schedule, blocks_at(all, party->rank), own.first);
        allgather_ring(schedule, hosts, all);
    } else {
        peers_exchange(schedule, &own, all);
    }
}
