/* Reduce and allreduce, a segment at a time, in the order of coll/tree.h. */
#include "coll/reduce.h"

#include "coll/board.h"

/* From here on, having each rank combine only a share saves more than the extra rounds cost. */
#define HALVING_LEAST_BYTES (16 * KIB)

/* A rank's way up the tree. Of the two ranks in a leaf, only one goes: the root, or the first. */
struct climb {
    struct schedule *schedule;
    const struct party *party;
    struct tree tree;
    int leaf, root; /* RANK_ANY: every rank wants the result */
    size_t count;
    const char *value; /* over the ranks so far: at first the input, then `partial` */
    char *partial;
};

static int climber_of(const struct climb *climb, int leaf)
{
    bool has_root = climb->root != RANK_ANY && tree_leaf_of(climb->tree, climb->root) == leaf;
    return has_root ? climb->root : tree_first_rank(climb->tree, leaf);
}

/* Whether, of two leaves that differ in `bit`, this one hands its value over and stops. */
static bool climb_stops(const struct climb *climb, int bit)
{
    return climb->root != RANK_ANY && (climb->leaf ^ tree_leaf_of(climb->tree, climb->root)) & bit;
}

static struct buffer climb_part(const struct climb *climb, const char *array, size_t first,
                                size_t end)
{
    return array_buffer(climb->schedule, array_at(climb->schedule, array, first), end - first);
}

/* Receives the elements from `first` to `end` from `peer`, and combines them into the value. */
static void climb_absorb(struct climb *climb, int peer, size_t first, size_t end)
{
    struct schedule *schedule = climb->schedule;
    size_t count = end - first;
    char *out = array_at(schedule, climb->partial, first);
    char *landing = climb->value != climb->partial
                        ? out
                        : schedule_scratch_array(schedule, SCRATCH_INCOMING, count);
    schedule_receive_now(schedule, climb->party, peer, array_buffer(schedule, landing, count));
    array_merge(schedule, count, array_at(schedule, climb->value, first), landing,
                climb->party->rank < peer, out);
    climb->value = climb->partial;
}

/* Recursive doubling; with a root, a binomial tree. */
static void climb_whole(struct climb *climb)
{
    for (int bit = 1; bit < climb->tree.leaf_count; bit *= 2) {
        int peer = climber_of(climb, climb->leaf ^ bit);
        struct buffer value = climb_part(climb, climb->value, 0, climb->count);
        if (climb_stops(climb, bit)) {
            schedule_send_now(climb->schedule, climb->party, peer, value);
            return;
        }
        if (climb->root == RANK_ANY)
            schedule_send(climb->schedule, climb->party, peer, value);
        climb_absorb(climb, peer, 0, climb->count);
    }
}

/* Rabenseifner's algorithm: two leaves split the elements from `first` to `end`, finish their
 * halves with the leaves further away, and then put them together. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the tree
static void climb_halving(struct climb *climb, int bit, size_t first, size_t end)
{
    if (bit == climb->tree.leaf_count)
        return;
    struct schedule *schedule = climb->schedule;
    int peer = climber_of(climb, climb->leaf ^ bit);
    size_t bounds[] = {first, first + (end - first) / 2, end};
    const size_t *kept = climb->leaf & bit ? bounds + 1 : bounds;
    const size_t *given = climb->leaf & bit ? bounds : bounds + 1;

    schedule_send(schedule, climb->party, peer,
                  climb_part(climb, climb->value, given[0], given[1]));
    climb_absorb(climb, peer, kept[0], kept[1]);
    climb_halving(climb, 2 * bit, kept[0], kept[1]);

    /* With a root, those that have handed their part over further up are done. */
    if (climb_stops(climb, -2 * bit))
        return;
    if (climb->root == RANK_ANY || climb_stops(climb, bit))
        schedule_send(schedule, climb->party, peer,
                      climb_part(climb, climb->partial, kept[0], kept[1]));
    if (!climb_stops(climb, bit))
        schedule_receive(schedule, climb->party, peer,
                         climb_part(climb, climb->partial, given[0], given[1]));
    schedule_join(schedule);
}

static void reduce_by_messages(struct schedule *schedule, const struct party *party,
                               const struct reduction *reduction, int root)
{
    size_t count = reduction->count;
    struct tree tree = tree_of(party->size);
    int rank = party->rank, leaf = tree_leaf_of(tree, rank);
    struct climb climb = {schedule, party, tree, leaf, root, count, reduction->input, NULL};
    bool is_paired = leaf < tree.pair_count;
    if (rank != climber_of(&climb, leaf)) {
        schedule_send_now(schedule, party, rank ^ 1, array_buffer(schedule, climb.value, count));
        if (root == RANK_ANY)
            schedule_receive_now(schedule, party, rank ^ 1,
                                 array_buffer(schedule, reduction->output, count));
        return;
    }
    climb.partial = root == RANK_ANY || root == rank
                        ? reduction->output
                        : schedule_scratch_array(schedule, SCRATCH_PARTIAL, count);
    if (is_paired)
        climb_absorb(&climb, rank ^ 1, 0, count);

    /* Between two leaves, halving moves as much data, in two rounds. */
    if (count * schedule->type->size >= HALVING_LEAST_BYTES && count >= (size_t)tree.leaf_count &&
        tree.leaf_count > 2)
        climb_halving(&climb, 1, 0, count);
    else
        climb_whole(&climb);
    if (is_paired && root == RANK_ANY)
        schedule_send_now(schedule, party, rank ^ 1, array_buffer(schedule, climb.partial, count));
}

void party_reduce(struct schedule *schedule, const struct party *party,
                  const struct reduction *reduction, int root)
{
    struct board *board = schedule_board(schedule, party);
    if (party->size == 1)
        array_copy(schedule, reduction->output, reduction->input, reduction->count);
    else if (!board || !board_can_reduce(board, reduction))
        reduce_by_messages(schedule, party, reduction, root);
    else if (!board_reduce(board, &schedule->ticket, reduction, root))
        schedule_fail(schedule, RANK_ANY, reduction->count * reduction->type->size);
}

/* Over the local group: within each host first, unless that would reorder operands that must not
 * be. With RANK_ANY as the root, every rank gets the result. */
static void group_reduce(struct schedule *schedule, const struct reduction *segment, int root)
{
    struct team *team = schedule->ticket.team;
    const struct hosts *hosts = team_hosts(team);
    if (!hosts || !(hosts->in_rank_order || segment->op->commutative)) {
        party_reduce(schedule, &team->local, segment, root);
        return;
    }
    int delegate;
    struct party leaders = hosts_leaders_for(hosts, MAX(root, 0), &delegate);
    struct reduction stage = *segment;
    if (hosts->mates.rank == delegate && root != RANK_ANY && root != team->local.rank)
        stage.output = schedule_scratch_array(schedule, SCRATCH_HOST, stage.count);
    party_reduce(schedule, &hosts->mates, &stage, delegate);
    stage.input = stage.output;
    if (hosts->mates.rank == delegate)
        party_reduce(schedule, &leaders, &stage, root == RANK_ANY ? root : hosts->host_of[root]);
    if (root == RANK_ANY)
        party_bcast(schedule, &hosts->mates, array_buffer(schedule, stage.output, stage.count), 0);
}

/* The local group's result, which only its rank 0 has, for sending to the other group. */
static struct buffer group_reduce_for_remote(struct schedule *schedule, struct reduction segment)
{
    if (schedule->ticket.team->local.rank == 0)
        segment.output = schedule_scratch_array(schedule, SCRATCH_GROUP, segment.count);
    group_reduce(schedule, &segment, 0);
    return array_buffer(schedule, segment.output, segment.count);
}

static void segment_reduce(struct schedule *schedule, const struct reduction *segment, int root)
{
    const struct team *team = schedule->ticket.team;
    if (!team_is_inter(team)) {
        group_reduce(schedule, segment, root);
    } else if (root == RANK_ROOT) {
        schedule_receive_now(schedule, &team->remote, 0,
                             array_buffer(schedule, segment->output, segment->count));
    } else {
        struct buffer result = group_reduce_for_remote(schedule, *segment);
        if (team->local.rank == 0)
            schedule_send_now(schedule, &team->remote, root, result);
    }
}

void segment_allreduce(struct schedule *schedule, const struct reduction *segment)
{
    const struct team *team = schedule->ticket.team;
    if (!team_is_inter(team)) {
        group_reduce(schedule, segment, RANK_ANY);
        return;
    }
    struct buffer result = group_reduce_for_remote(schedule, *segment);
    struct buffer output = array_buffer(schedule, segment->output, segment->count);
    if (team->local.rank == 0)
        schedule_exchange(schedule, &team->remote, 0, result, output);
    group_bcast(schedule, output, 0);
}

void plan_reduce(struct schedule *schedule, const struct collective *collective)
{
    size_t step = elements_in(schedule, SEGMENT_BYTES);
    for (size_t first = 0; first < collective->reduction->count; first += step) {
        struct reduction segment = reduction_part(collective->reduction, first, step);
        segment_reduce(schedule, &segment, collective->root);
    }
}

void plan_allreduce(struct schedule *schedule, const struct collective *collective)
{
    size_t step = elements_in(schedule, SEGMENT_BYTES);
    for (size_t first = 0; first < collective->reduction->count; first += step) {
        struct reduction segment = reduction_part(collective->reduction, first, step);
        segment_allreduce(schedule, &segment);
    }
}
