#include "comm/construct.h"

#include "base/memory.h"
#include "coll/coll.h"
#include "coll/coll_comm.h"
#include "comm/attribute.h"
#include "comm/group.h"
#include "comm/topology.h"
#include "job/job.h"

/* Offers */

struct context_offer offer_make(bool is_first_member)
{
    return (struct context_offer){
        .first_id = is_first_member ? (int64_t)context_fresh_ids(process_msg) : INT64_MIN,
        .is_full = comm_limit_is_reached(),
    };
}

void offer_combine(struct context_offer *offer, const struct context_offer *other)
{
    offer->first_id = MAX(offer->first_id, other->first_id);
    offer->is_full = MAX(offer->is_full, other->is_full);
}

enum error offer_refuse(void)
{
    return error_set(ERR_OTHER,
                     "a member has %d communicators, windows and files already, which is the "
                     "limit; free those that are no longer needed",
                     COMM_LIMIT);
}

enum error offer_accept(const struct context_offer *offer, struct comm **comm)
{
    if (!offer->is_full) {
        comm_open(*comm, (uint64_t)offer->first_id);
        return OK;
    }
    comm_free(*comm);
    *comm = NULL;
    return offer_refuse();
}

/* The offers of a communicator's members, on their way to all of them. A reduction between two
 * groups gives each only the other's values, so there the local group needs one of its own. */
struct context_agreement {
    union {
        struct context_offer offer;
        int64_t values[2];
    } sides[2];
    struct request *parts[2];
    int side_count;
};

static enum error agreement_start(struct context_agreement *agreement, struct comm *comm,
                                  bool is_blocking)
{
    struct coll_comm *colls[] = {coll_comm_local(comm->coll), comm->coll};
    struct context_offer offer = offer_make(comm->rank == 0);
    *agreement = (struct context_agreement){.sides = {{offer}, {offer}},
                                            .side_count = comm->is_inter ? 2 : 1};
    enum error error = OK;
    for (int side = 0; side < agreement->side_count && !error; side++)
        error = coll_allreduce(colls[side], agreement->sides[side].values,
                               COUNT_OF(agreement->sides->values), COLL_MAX,
                               is_blocking ? NULL : &agreement->parts[side]);
    return error;
}

static const struct context_offer *agreement_result(struct context_agreement *agreement)
{
    offer_combine(&agreement->sides[0].offer, &agreement->sides[1].offer);
    return &agreement->sides[0].offer;
}

/* Has all of `parent` agree on `*child`, which is NULL in those that are no members of it. */
static enum error agree_on_child(struct comm *parent, struct comm **child)
{
    struct context_agreement agreement;
    enum error error = agreement_start(&agreement, parent, true);
    if (!error && agreement_result(&agreement)->is_full)
        error = offer_refuse();
    if (*child && !error)
        return offer_accept(agreement_result(&agreement), child);
    if (*child)
        comm_free(*child);
    *child = NULL;
    return error;
}

struct comm *comm_create_child(const struct comm *parent, struct rank_map *local, int rank,
                               struct rank_map *remote)
{
    struct comm *child = comm_create(comm_reserve_index(), local, rank, remote);
    error_scope_set_handler(&child->scope, parent->scope.handler);
    child->session = parent->session;
    return child;
}

/* Duplicates */

static struct rank_map *remote_group(const struct comm *comm)
{
    return comm->is_inter ? comm->peers : NULL;
}

static struct comm *create_copy(const struct comm *parent)
{
    struct comm *copy =
        comm_create_child(parent, parent->local, parent->rank, remote_group(parent));
    if (parent->topology)
        copy->topology = topology_hold(parent->topology);
    return copy;
}

/* For a duplicate that the program will never have. What its delete callbacks say is moot. */
static void abandon(struct comm *copy)
{
    attributes_abandon(&copy->attributes, copy->scope.index);
    comm_free(copy);
}

static enum error copy_attributes(struct comm *parent, struct comm **copy)
{
    enum error error =
        attributes_copy(parent->attributes, parent->scope.index, &(*copy)->attributes);
    if (error) {
        abandon(*copy);
        *copy = NULL;
    }
    return error;
}

enum error comm_duplicate_private(struct comm *parent, struct comm **duplicate)
{
    *duplicate = comm_create(INDEX_NULL, parent->local, parent->rank, remote_group(parent));
    (*duplicate)->session = parent->session;
    return agree_on_child(parent, duplicate);
}

enum error comm_duplicate(struct comm *parent, struct comm **duplicate)
{
    *duplicate = create_copy(parent);
    enum error error = agree_on_child(parent, duplicate);
    return error ? error : copy_attributes(parent, duplicate);
}

struct duplication {
    struct hook hook;
    struct context_agreement agreement;
    struct comm *copy; /* NULL once it is the program's */
    struct request *request;
};

static bool duplication_progress(struct hook *hook)
{
    struct duplication *duplication = CONTAINER_OF(hook, struct duplication, hook);
    struct context_agreement *agreement = &duplication->agreement;
    for (int side = 0; side < agreement->side_count; side++)
        if (!agreement->parts[side]->complete)
            return false;
    for (int side = 0; side < agreement->side_count; side++)
        request_free(agreement->parts[side]);
    msg_remove_hook(process_msg, hook);

    if (agreement_result(agreement)->is_full) {
        duplication->request->outcome.error = ERR_OTHER;
    } else {
        offer_accept(agreement_result(agreement), &duplication->copy);
        duplication->copy = NULL;
    }
    request_complete(duplication->request);
    return true;
}

static void duplication_describe(const struct request *request, struct wait_for *wait_for)
{
    const struct duplication *duplication = request->state;
    for (int side = 0; side < duplication->agreement.side_count; side++)
        request_describe(duplication->agreement.parts[side], wait_for);
}

static enum error duplication_result(struct request *request)
{
    return request->outcome.error ? offer_refuse() : OK;
}

static enum error duplication_destroy(struct request *request)
{
    struct duplication *duplication = request->state;
    if (duplication->copy)
        abandon(duplication->copy);
    free(duplication);
    return OK;
}

enum error comm_start_duplicate(struct comm *parent, struct comm **duplicate,
                                struct request **request)
{
    static const struct request_kind kind = {
        .describe = duplication_describe,
        .result = duplication_result,
        .destroy = duplication_destroy,
    };
    *duplicate = create_copy(parent);
    enum error error = copy_attributes(parent, duplicate);
    if (error)
        return error;

    struct duplication *duplication = memory_allocate(sizeof *duplication);
    *request = request_create(process_msg, &kind, parent->context, duplication);
    *duplication = (struct duplication){
        .hook.progress = duplication_progress,
        .copy = *duplicate,
        .request = *request,
    };
    agreement_start(&duplication->agreement, parent, false);
    msg_add_hook(process_msg, &duplication->hook);
    return OK;
}

/* Splits */

struct split_entry {
    int64_t colour;
    int key, rank;
    struct context_offer offer;
};

static int compare_entries(const void *left, const void *right)
{
    const struct split_entry *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : a->rank - b->rank;
}

/* Gathers the entries of `group` through `coll`. Gives those with my colour as a map, in
 * their new order, and adds their offers to `offer`. A full member of any colour fails them all. */
static enum error split_gather(struct coll_comm *coll, const struct rank_map *group,
                               const struct split_entry *mine, struct context_offer *offer,
                               struct rank_map **members)
{
    struct split_entry *entries = memory_zeroed((size_t)group->size, sizeof *entries);
    enum error error = coll_allgather(coll, mine, entries, sizeof *mine, NULL);
    int count = 0;
    for (int rank = 0; rank < group->size && !error; rank++) {
        if (entries[rank].colour == UNDEFINED)
            continue;
        offer->is_full |= entries[rank].offer.is_full;
        if (entries[rank].colour == mine->colour)
            entries[count++] = entries[rank];
    }
    qsort(entries, (size_t)count, sizeof *entries, compare_entries);

    int *ranks = memory_zeroed((size_t)count, sizeof *ranks);
    for (int i = 0; i < count; i++) {
        ranks[i] = entries[i].rank;
        offer_combine(offer, &entries[i].offer);
    }
    *members = ranks_include(group, count, ranks);
    free(ranks);
    free(entries);
    return error;
}

enum error comm_split(struct comm *parent, int64_t colour, int key, struct comm **child)
{
    /* Nobody knows yet who will come first, so all offer ids. */
    struct split_entry mine = {colour, key, parent->rank, offer_make(colour != UNDEFINED)};
    struct context_offer offer = {.first_id = INT64_MIN};
    struct rank_map *local, *remote = NULL;
    enum error error =
        split_gather(coll_comm_local(parent->coll), parent->local, &mine, &offer, &local);
    if (!error && parent->is_inter)
        error = split_gather(parent->coll, parent->peers, &mine, &offer, &remote);

    if (!error && offer.is_full)
        error = offer_refuse();

    *child = NULL;
    if (!error && local->size > 0 && (!remote || remote->size > 0)) {
        int rank = rank_map_find(local, rank_map_process(parent->local, parent->rank));
        *child = comm_create_child(parent, local, rank, remote);
        error = offer_accept(&offer, child);
    }
    rank_map_release(local);
    if (remote)
        rank_map_release(remote);
    return error;
}

enum error comm_create_with_topology(struct comm *parent, int count, struct topology *topology,
                                     struct comm **child)
{
    *child = NULL;
    if (topology) {
        struct rank_map *members = count == parent->size
                                       ? rank_map_hold(parent->local)
                                       : ranks_include(parent->local, count, NULL);
        *child = comm_create_child(parent, members, parent->rank, NULL);
        (*child)->topology = topology;
        rank_map_release(members);
    }
    return agree_on_child(parent, child);
}

enum error comm_cartesian_sub(struct comm *parent, const int *kept, struct comm **child)
{
    const struct grid *whole = &parent->topology->grid;
    size_t room = (size_t)whole->dimension_count;
    int *coordinates = memory_zeroed(3 * room, sizeof *coordinates);
    int *extents = coordinates + room, *periodic = extents + room;
    grid_coordinates(whole, parent->rank, coordinates);
    int count = 0, colour = 0;
    for (int dimension = 0; dimension < whole->dimension_count; dimension++) {
        if (kept[dimension]) {
            extents[count] = whole->extents[dimension];
            periodic[count++] = whole->periodic[dimension];
        } else {
            colour = colour * whole->extents[dimension] + coordinates[dimension];
        }
    }

    enum error error = comm_split(parent, colour, parent->rank, child);
    if (*child) {
        struct grid slice = {count, extents, periodic};
        (*child)->topology = topology_create_cartesian(&slice, (*child)->rank);
        (*child)->coll->neighbours = &(*child)->topology->neighbours;
    }
    free(coordinates);
    return error;
}

enum error comm_merge(struct comm *inter, bool is_high, struct comm **merged)
{
    int64_t remote_is_high = is_high;
    enum error error = coll_allreduce(inter->coll, &remote_is_high, 1, COLL_MAX, NULL);
    if (error)
        return error;
    if (is_high == remote_is_high)
        is_high = process_table_precedes(&job.processes, rank_map_process(inter->peers, 0),
                                         rank_map_process(inter->local, 0));

    struct rank_map *members =
        is_high ? ranks_union(inter->peers, inter->local) : ranks_union(inter->local, inter->peers);
    *merged =
        comm_create_child(inter, members, inter->rank + (is_high ? inter->peer_count : 0), NULL);
    rank_map_release(members);
    return agree_on_child(inter, merged);
}
