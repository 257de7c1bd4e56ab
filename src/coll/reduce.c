#include "coll/reduce.h"

#include "coll/bcast.h"
#include "coll/shm/collectives.h"

/* From here on, having each rank combine only a share saves more than the extra rounds cost. */
#define HALVING_LEAST_BYTES (16 * KIB)

/* A rank's way up the tree. Of the two ranks in a leaf, only one goes: the root, or the first. */
struct reduce_walk {
    struct schedule *schedule;
    const struct subgroup *subgroup;
    struct reduction_tree tree;
    int leaf, root; /* RANK_ANY: every rank wants the result */
    size_t count;
    const char *value; /* over the ranks so far: at first the input, then `partial` */
    char *partial;
};

static int walk_rank_of_leaf(const struct reduce_walk *walk, int leaf)
{
    bool has_root = walk->root != RANK_ANY && tree_leaf_of(walk->tree, walk->root) == leaf;
    return has_root ? walk->root : tree_first_rank(walk->tree, leaf);
}

/* Whether, of two leaves that differ in `bit`, this one hands its value over and stops. */
static bool walk_stops(const struct reduce_walk *walk, int bit)
{
    return walk->root != RANK_ANY && (walk->leaf ^ tree_leaf_of(walk->tree, walk->root)) & bit;
}

static struct buffer walk_part(const struct reduce_walk *walk, const char *array, size_t first,
                               size_t end)
{
    return array_buffer(walk->schedule, array_at(walk->schedule, array, first), end - first);
}

/* Receives the elements from `first` to `end` from `peer`, and combines them into the value. */
static void walk_combine_from(struct reduce_walk *walk, int peer, size_t first, size_t end)
{
    struct schedule *schedule = walk->schedule;
    size_t count = end - first;
    char *out = array_at(schedule, walk->partial, first);
    char *arriving = walk->value != walk->partial
                         ? out
                         : schedule_scratch_array(schedule, SCRATCH_INCOMING, count);
    schedule_receive_now(schedule, walk->subgroup, peer, array_buffer(schedule, arriving, count));
    array_merge(schedule, count, array_at(schedule, walk->value, first), arriving,
                walk->subgroup->rank < peer, out);
    walk->value = walk->partial;
}

/* Recursive doubling; with a root, a binomial tree. */
static void reduce_recursive_doubling(struct reduce_walk *walk)
{
    for (int bit = 1; bit < walk->tree.leaf_count; bit *= 2) {
        int peer = walk_rank_of_leaf(walk, walk->leaf ^ bit);
        struct buffer value = walk_part(walk, walk->value, 0, walk->count);
        if (walk_stops(walk, bit)) {
            schedule_send_now(walk->schedule, walk->subgroup, peer, value);
            return;
        }
        if (walk->root == RANK_ANY)
            schedule_send(walk->schedule, walk->subgroup, peer, value);
        walk_combine_from(walk, peer, 0, walk->count);
    }
}

/* Rabenseifner's algorithm: two leaves split the elements from `first` to `end`, finish their
 * halves with the leaves further away, and then put them together. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the tree
static void reduce_recursive_halving(struct reduce_walk *walk, int bit, size_t first, size_t end)
{
    if (bit == walk->tree.leaf_count)
        return;
    struct schedule *schedule = walk->schedule;
    int peer = walk_rank_of_leaf(walk, walk->leaf ^ bit);
    size_t bounds[] = {first, first + (end - first) / 2, end};
    const size_t *kept = walk->leaf & bit ? bounds + 1 : bounds;
    const size_t *given = walk->leaf & bit ? bounds : bounds + 1;

    schedule_send(schedule, walk->subgroup, peer, walk_part(walk, walk->value, given[0], given[1]));
    walk_combine_from(walk, peer, kept[0], kept[1]);
    reduce_recursive_halving(walk, 2 * bit, kept[0], kept[1]);

    /* With a root, those that have handed their part over further up are done. */
    if (walk_stops(walk, -2 * bit))
        return;
    if (walk->root == RANK_ANY || walk_stops(walk, bit))
        schedule_send(schedule, walk->subgroup, peer,
                      walk_part(walk, walk->partial, kept[0], kept[1]));
    if (!walk_stops(walk, bit))
        schedule_receive(schedule, walk->subgroup, peer,
                         walk_part(walk, walk->partial, given[0], given[1]));
    schedule_join(schedule);
}

static void reduce_by_messages(struct schedule *schedule, const struct subgroup *subgroup,
                               const struct reduction *reduction, int root)
{
    size_t count = reduction->count;
    struct reduction_tree tree = tree_of(subgroup->size);
    int rank = subgroup->rank, leaf = tree_leaf_of(tree, rank);
    struct reduce_walk walk = {schedule, subgroup, tree, leaf, root, count, reduction->input, NULL};
    bool is_paired = leaf < tree.pair_count;
    if (rank != walk_rank_of_leaf(&walk, leaf)) {
        schedule_send_now(schedule, subgroup, rank ^ 1, array_buffer(schedule, walk.value, count));
        if (root == RANK_ANY)
            schedule_receive_now(schedule, subgroup, rank ^ 1,
                                 array_buffer(schedule, reduction->output, count));
        return;
    }
    walk.partial = root == RANK_ANY || root == rank
                       ? reduction->output
                       : schedule_scratch_array(schedule, SCRATCH_PARTIAL, count);
    if (is_paired)
        walk_combine_from(&walk, rank ^ 1, 0, count);

    /* Between two leaves, halving moves as much data, in two rounds. */
    if (count * schedule->type->size >= HALVING_LEAST_BYTES && count >= (size_t)tree.leaf_count &&
        tree.leaf_count > 2)
        reduce_recursive_halving(&walk, 1, 0, count);
    else
        reduce_recursive_doubling(&walk);
    if (is_paired && root == RANK_ANY)
        schedule_send_now(schedule, subgroup, rank ^ 1,
                          array_buffer(schedule, walk.partial, count));
}

void subgroup_reduce(struct schedule *schedule, const struct subgroup *subgroup,
                     const struct reduction *reduction, int root)
{
    struct shm_area *area = schedule_shm_area(schedule, subgroup);
    if (subgroup->size == 1)
        array_copy(schedule, reduction->output, reduction->input, reduction->count);
    else if (!area || !shm_can_reduce(area, reduction, root))
        reduce_by_messages(schedule, subgroup, reduction, root);
    else if (!shm_reduce(area, &schedule->id, reduction, root))
        schedule_fail(schedule, RANK_ANY, reduction->count * reduction->type->size);
}

/* Over the local group: within each host first, unless that would reorder operands that must not
 * be. With RANK_ANY as the root, every rank gets the result. */
static void group_reduce(struct schedule *schedule, const struct reduction *segment, int root)
{
    struct coll_comm *comm = schedule->id.comm;
    const struct host_layout *hosts = coll_comm_hosts(comm);
    if (!hosts || !(hosts->in_rank_order || segment->op->commutative)) {
        subgroup_reduce(schedule, &comm->local, segment, root);
        return;
    }
    int node_root;
    struct subgroup leaders = hosts_leaders_for(hosts, MAX(root, 0), &node_root);
    struct reduction stage = *segment;
    if (hosts->node_ranks.rank == node_root && root != RANK_ANY && root != comm->local.rank)
        stage.output = schedule_scratch_array(schedule, SCRATCH_HOST, stage.count);
    subgroup_reduce(schedule, &hosts->node_ranks, &stage, node_root);
    stage.input = stage.output;
    if (hosts->node_ranks.rank == node_root)
        subgroup_reduce(schedule, &leaders, &stage, root == RANK_ANY ? root : hosts->host_of[root]);
    if (root == RANK_ANY)
        subgroup_bcast(schedule, &hosts->node_ranks,
                       array_buffer(schedule, stage.output, stage.count), 0);
}

/* The local group's result, which only its rank 0 has, for sending to the other group. */
static struct buffer group_reduce_for_remote(struct schedule *schedule, struct reduction segment)
{
    if (schedule->id.comm->local.rank == 0)
        segment.output = schedule_scratch_array(schedule, SCRATCH_GROUP, segment.count);
    group_reduce(schedule, &segment, 0);
    return array_buffer(schedule, segment.output, segment.count);
}

static void segment_reduce(struct schedule *schedule, const struct reduction *segment, int root)
{
    const struct coll_comm *comm = schedule->id.comm;
    if (!coll_comm_is_inter(comm)) {
        group_reduce(schedule, segment, root);
    } else if (root == RANK_ROOT) {
        schedule_receive_now(schedule, &comm->remote, 0,
                             array_buffer(schedule, segment->output, segment->count));
    } else {
        struct buffer result = group_reduce_for_remote(schedule, *segment);
        if (comm->local.rank == 0)
            schedule_send_now(schedule, &comm->remote, root, result);
    }
}

void segment_allreduce(struct schedule *schedule, const struct reduction *segment)
{
    const struct coll_comm *comm = schedule->id.comm;
    if (!coll_comm_is_inter(comm)) {
        group_reduce(schedule, segment, RANK_ANY);
        return;
    }
    struct buffer result = group_reduce_for_remote(schedule, *segment);
    struct buffer output = array_buffer(schedule, segment->output, segment->count);
    if (comm->local.rank == 0)
        schedule_exchange(schedule, &comm->remote, 0, result, output);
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
