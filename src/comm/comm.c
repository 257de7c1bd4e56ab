#include "comm/comm.h"

#include "base/memory.h"
#include "coll/coll_comm.h"
#include "comm/info.h"
#include "comm/topology.h"
#include "msg/msg.h"

static_assert(COMM_CONTEXT_COLL + COLL_CONTEXT_IDS <= COMM_CONTEXT_BOOTSTRAP, "ids overlap");

struct table comm_table;

/* These have an index, but stay out of the table, so that a call that would communicate on one
 * is refused at no cost to the calls that find theirs. */
static struct list unopened = {&unopened, &unopened};

static int open_count;

/* Weir needs none of these promises, but a program may read back what it has asserted. */
static const char *const assertions[] = {
    "mpi_assert_no_any_tag",
    "mpi_assert_no_any_source",
    "mpi_assert_exact_length",
    "mpi_assert_allow_overtaking",
    "mpi_assert_strict_persistent_collective_ordering",
};

struct comm *comm_at_any_stage(uint32_t index)
{
    if (index == INDEX_NULL || comm_at(index))
        return comm_at(index);
    LIST_FOR_EACH (link, &unopened) {
        struct comm *comm = CONTAINER_OF(link, struct comm, unopened);
        if (comm->scope.index == index)
            return comm;
    }
    return NULL;
}

bool comm_limit_is_reached(void)
{
    return open_count >= COMM_LIMIT;
}

uint32_t comm_reserve_index(void)
{
    return table_add(&comm_table, NULL);
}

struct comm *comm_create(uint32_t index, struct rank_map *local, int rank, struct rank_map *remote)
{
    struct rank_map *peers = remote ? remote : local;
    struct comm *comm = memory_allocate(sizeof *comm);
    *comm = (struct comm){
        .rank = rank,
        .size = local->size,
        .peer_count = peers->size,
        .is_inter = remote != NULL,
        .local = rank_map_hold(local),
        .peers = rank_map_hold(peers),
        .references = 1,
    };
    error_scope_init(&comm->scope, OBJECT_COMM, index, NULL);
    list_append(&unopened, &comm->unopened);
    return comm;
}

static void enter_table(struct comm *comm)
{
    list_detach(&comm->unopened);
    if (comm->scope.index != INDEX_NULL)
        comm_table.objects[comm->scope.index] = comm;
}

static void pass_on_name(struct comm *comm)
{
    if (!comm->name || !comm->context)
        return;
    context_set_name(comm->context, comm->name);
    coll_comm_set_name(comm->coll, comm->name);
}

void comm_open(struct comm *comm, uint64_t first_id)
{
    bool is_private = comm->scope.index == INDEX_NULL;
    comm->first_id = first_id;
    comm->context =
        context_open(process_msg, first_id + COMM_CONTEXT_USER,
                     is_private ? CONTEXT_INTERNAL : CONTEXT_USER, comm->peers, comm->rank);
    comm->coll = coll_comm_create(first_id + COMM_CONTEXT_COLL, comm->local, comm->rank,
                                  comm->is_inter ? comm->peers : NULL);
    if (!is_private) {
        context_set_scope(comm->context, &comm->scope);
        coll_comm_set_scope(comm->coll, &comm->scope);
    }
    if (comm->topology)
        comm->coll->neighbours = &comm->topology->neighbours;
    pass_on_name(comm);
    enter_table(comm);
    open_count++;
}

void comm_set_name(struct comm *comm, const char *name)
{
    char *copy = string_duplicate(name);
    free(comm->name);
    comm->name = copy;
    pass_on_name(comm);
}

void comm_set_hints(struct comm *comm, const struct info *hints)
{
    for (size_t i = 0; i < COUNT_OF(assertions); i++) {
        if (!info_get(hints, assertions[i]))
            continue;
        if (!comm->hints)
            comm->hints = info_create();
        bool old = info_get_bool(comm->hints, assertions[i], false);
        info_set_bool(comm->hints, assertions[i], info_get_bool(hints, assertions[i], old));
    }
}

struct info *comm_hints(const struct comm *comm)
{
    struct info *hints = info_create();
    for (size_t i = 0; i < COUNT_OF(assertions); i++)
        info_set_bool(hints, assertions[i], info_get_bool(comm->hints, assertions[i], false));
    info_set(hints, "mpi_memory_alloc_kinds", MEMORY_KINDS);
    return hints;
}

void extension_destroy(struct extension *extension)
{
    /* Emptied first, since other threads run while it waits, and may free what it is part of. */
    struct extension old = *extension;
    *extension = (struct extension){0};
    if (old.destroy)
        old.destroy(old.state);
}

/* Freed communicators that still had requests. Those need the error handler, which needs the
 * handle, and sends among them must be flushed in the end. The list holds a reference to each. */
static struct list deferred_frees = {&deferred_frees, &deferred_frees};

static bool has_requests(const struct comm *comm)
{
    return context_has_requests(comm->context) || coll_comm_has_requests(comm->coll);
}

/* Looks at two whenever a communicator is freed, so those that are over do not pile up. */
static void deferred_frees_sweep(void)
{
    for (int i = 0; i < 2 && !list_is_empty(&deferred_frees); i++) {
        struct comm *oldest = CONTAINER_OF(deferred_frees.next, struct comm, in_deferred_frees);
        list_remove(&oldest->in_deferred_frees);
        if (has_requests(oldest))
            list_append(&deferred_frees, &oldest->in_deferred_frees);
        else
            comm_release(oldest);
    }
}

void comms_flush_freed(uint32_t session)
{
    /* Taken out first, since other threads run during the waits. */
    struct list own = {&own, &own};
    LIST_FOR_EACH_SAFE (at, &deferred_frees) {
        if (CONTAINER_OF(at, struct comm, in_deferred_frees)->session == session) {
            list_remove(at);
            list_append(&own, at);
        }
    }
    LIST_FOR_EACH_SAFE (at, &own) {
        struct comm *comm = CONTAINER_OF(at, struct comm, in_deferred_frees);
        context_flush_sends(comm->context);
        comm_release(comm);
    }
}

void comms_abandon(void)
{
    list_init(&deferred_frees);
    list_init(&unopened);
    table_abandon(&comm_table);
    open_count = 0;
}

void comm_flush(struct comm *comm)
{
    comm_hold(comm);
    extension_destroy(&comm->send_buffer);
    context_flush_sends(comm->context);
    comm_release(comm);
}

void comm_free(struct comm *comm)
{
    comm->freed = true;
    extension_destroy(&comm->send_buffer);
    comm_release(comm);
}

static void close_contexts(struct comm *comm)
{
    extension_destroy(&comm->partitioned);
    context_close(comm->context);
    coll_comm_close(comm->coll);
    comm->context = NULL;
}

void comm_disconnect(struct comm *comm)
{
    if (joined_is_in(comm->local) || joined_is_in(comm->peers)) {
        /* Not left to the last release, since the call itself may hold it. */
        comm->freed = true;
        if (!has_requests(comm)) {
            close_contexts(comm);
            open_count--;
        }
        deferred_frees_sweep();
        joined_part(comm->local, comm->peers);
    }
    comm_free(comm);
}

struct comm *comm_hold(struct comm *comm)
{
    comm->references++;
    return comm;
}

void comm_release(struct comm *comm)
{
    if (--comm->references > 0)
        return;
    if (comm->context && !comm->is_deferred) {
        open_count--;
        deferred_frees_sweep();
        if (has_requests(comm)) {
            /* A private one's scope is that of its window or file, which is going. */
            if (comm->scope.index == INDEX_NULL)
                context_set_scope(comm->context, NULL);
            comm->is_deferred = true;
            list_append(&deferred_frees, &comm_hold(comm)->in_deferred_frees);
            return;
        }
    }
    extension_destroy(&comm->agreement);
    if (comm->context)
        close_contexts(comm);
    else
        enter_table(comm);
    if (comm->scope.index != INDEX_NULL)
        table_remove(&comm_table, comm->scope.index);
    if (comm->topology)
        topology_release(comm->topology);
    error_scope_destroy(&comm->scope);
    rank_map_release(comm->local);
    rank_map_release(comm->peers);
    info_free(comm->hints);
    free(comm->name);
    free(comm);
}
