#include "coll/coll_comm.h"

#include "coll/shm/area.h"
#include "job/job.h"

/* A shared area costs some system calls in every rank, so a communicator must first be in use. */
enum { SHM_FIRST_TRY = 16 };

static struct coll_comm *coll_comm_allocate(struct context *context, struct rank_map *local,
                                            int rank)
{
    struct coll_comm *comm = memory_zeroed(1, sizeof *comm);
    comm->local = (struct subgroup){.context = context, .size = local->size, .rank = rank};
    comm->local_map = rank_map_hold(local);
    comm->shm_due = SHM_FIRST_TRY;
    comm->owner = comm;
    comm->references = 1;
    list_init(&comm->running);
    list_init(&comm->queued);
    return comm;
}

struct coll_comm *coll_comm_create(uint64_t first_context_id, struct rank_map *local, int rank,
                                   struct rank_map *remote)
{
    struct coll_comm *comm = coll_comm_allocate(
        context_open(process_msg, first_context_id, CONTEXT_COLLECTIVE, local, rank), local, rank);
    if (remote) {
        struct context *across =
            context_open(process_msg, first_context_id + 1, CONTEXT_COLLECTIVE, remote, rank);
        comm->remote = (struct subgroup){.context = across, .size = remote->size, .rank = rank};
        comm->remote_map = rank_map_hold(remote);
    }
    return comm;
}

struct coll_comm *coll_comm_local(struct coll_comm *comm)
{
    if (!coll_comm_is_inter(comm))
        return comm;
    if (!comm->local_comm) {
        comm->local_comm =
            coll_comm_allocate(comm->local.context, comm->local_map, comm->local.rank);
        comm->local_comm->owner = comm;
    }
    return comm->local_comm;
}

static void coll_comm_free(struct coll_comm *comm)
{
    struct shm_area *area = comm->hosts ? comm->hosts->node_ranks.area : comm->local.area;
    if (area)
        shm_area_close(area);
    if (comm->hosts)
        free(comm->hosts->ranks);
    free(comm->hosts);
    rank_map_release(comm->local_map);
    if (comm->remote_map)
        rank_map_release(comm->remote_map);
    free(comm);
}

void coll_comm_hold(struct coll_comm *comm)
{
    comm->owner->references++;
}

NOINLINE void coll_comm_release(struct coll_comm *comm)
{
    struct coll_comm *owner = comm->owner;
    if (--owner->references > 0)
        return;
    context_close(owner->local.context);
    if (coll_comm_is_inter(owner))
        context_close(owner->remote.context);
    if (owner->local_comm)
        coll_comm_free(owner->local_comm);
    coll_comm_free(owner);
}

void coll_comm_close(struct coll_comm *comm)
{
    coll_comm_set_scope(comm, NULL);
    if (comm->successor)
        coll_comm_release(comm->successor);
    coll_comm_release(comm);
}

bool coll_comm_has_requests(const struct coll_comm *comm)
{
    return context_has_requests(coll_comm_peers(comm)->context);
}

void coll_comm_set_name(struct coll_comm *comm, const char *name)
{
    context_set_name(comm->local.context, name);
    if (coll_comm_is_inter(comm))
        context_set_name(comm->remote.context, name);
}

void coll_comm_set_scope(struct coll_comm *comm, struct error_scope *scope)
{
    context_set_scope(coll_comm_peers(comm)->context, scope);
}

/* Numbers the group's hosts in the order of their lowest ranks, and returns how many there are. */
static int hosts_number(const struct rank_map *map, int *host_of)
{
    int *numbers =
        memory_zeroed((size_t)job.processes.host_count, sizeof(int)); /* one more than each */
    int count = 0;
    for (int rank = 0; rank < map->size; rank++) {
        int *number = &numbers[job_host_of(rank_map_process(map, rank))];
        if (*number == 0)
            *number = ++count;
        host_of[rank] = *number - 1;
    }
    free(numbers);
    return count;
}

/* A counting sort of the ranks by host. */
static void hosts_sort(struct host_layout *hosts, int size, int count)
{
    for (int rank = 0; rank < size; rank++)
        hosts->positions[rank] = hosts->firsts[hosts->host_of[rank] + 1]++;
    for (int host = 0; host < count; host++)
        hosts->firsts[host + 1] += hosts->firsts[host];
    hosts->in_rank_order = true;
    for (int rank = 0; rank < size; rank++) {
        hosts->positions[rank] += hosts->firsts[hosts->host_of[rank]];
        hosts->ranks[hosts->positions[rank]] = rank;
        hosts->in_rank_order &= hosts->positions[rank] == rank;
    }
    for (int host = 0; host < count; host++)
        hosts->leader_ranks[host] = hosts->ranks[hosts->firsts[host]];
}

static struct host_layout *hosts_find(const struct coll_comm *comm)
{
    size_t size = (size_t)comm->local.size;
    int *numbers = memory_zeroed(5 * size + 1, sizeof(int));
    struct host_layout hosts = {.ranks = numbers,
                                .positions = numbers + size,
                                .host_of = numbers + 2 * size,
                                .leader_ranks = numbers + 3 * size,
                                .firsts = numbers + 4 * size};
    int count = hosts_number(comm->local_map, hosts.host_of);
    if (count == 1 || count == comm->local.size) {
        free(numbers);
        return NULL;
    }
    hosts_sort(&hosts, comm->local.size, count);
    int host = hosts.host_of[comm->local.rank], first = hosts.firsts[host];
    hosts.node_ranks = (struct subgroup){.context = comm->local.context,
                                         .size = host_size_of(&hosts, host),
                                         .rank = hosts.positions[comm->local.rank] - first,
                                         .members = hosts.ranks + first};
    hosts.leaders = (struct subgroup){
        .context = comm->local.context, .size = count, .rank = host, .members = hosts.leader_ranks};
    return memory_duplicate(&hosts, sizeof hosts);
}

struct host_layout *coll_comm_hosts(struct coll_comm *comm)
{
    if (job.processes.host_count > 1 && !comm->hosts_are_known) {
        comm->hosts = hosts_find(comm);
        comm->hosts_are_known = true;
    }
    return comm->hosts;
}

struct subgroup *coll_comm_node_ranks(struct coll_comm *comm)
{
    struct host_layout *hosts = coll_comm_hosts(comm);
    if (hosts)
        return hosts->node_ranks.size > 1 ? &hosts->node_ranks : NULL;
    const struct rank_map *map = comm->local_map;
    bool is_one_host = map->size > 1 && job_host_of(rank_map_process(map, 0)) ==
                                            job_host_of(rank_map_process(map, 1));
    return is_one_host ? &comm->local : NULL;
}
