/* The calls that make communicators without a topology. */
#include "api/args/comm.h"
#include "api/args/object.h"
#include "api/args/request.h"
#include "api/args/value.h"
#include "comm/bootstrap.h"
#include "comm/construct.h"
#include "comm/group.h"
#include "comm/resource.h"

static_assert(MPI_MAX_STRINGTAG_LEN <= BOOTSTRAP_TEXT_LIMIT,
              "a stringtag must fit in a bootstrap key");

static int hand_out_with_hints(struct call *call, struct comm *comm, const struct info *hints,
                               MPI_Comm *handle)
{
    if (comm)
        comm_set_hints(comm, hints);
    return comm_hand_out(call, comm, handle);
}

static int duplicate(struct call *call, MPI_Comm handle, MPI_Info info, MPI_Comm *newcomm)
{
    struct comm *parent = arg_comm(call, handle), *child = NULL;
    struct info *hints = arg_info(call, info);
    arg_new_comm(call, newcomm);
    call_hold_scope(call);
    check_constructor(call, parent, &(struct collective_call){.name = "dup"});
    if (call_ok(call))
        call->error = comm_duplicate(parent, &child);
    return hand_out_with_hints(call, child, hints, newcomm);
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *newcomm)
{
    return duplicate(CALL(), comm, MPI_INFO_NULL, newcomm);
}

int MPI_Comm_dup_with_info(MPI_Comm comm, MPI_Info info, MPI_Comm *newcomm)
{
    return duplicate(CALL(), comm, info, newcomm);
}

static int start_duplicate(struct call *call, MPI_Comm handle, MPI_Info info, MPI_Comm *newcomm,
                           MPI_Request *request)
{
    struct comm *parent = arg_comm(call, handle), *child = NULL;
    struct info *hints = arg_info(call, info);
    arg_new_comm(call, newcomm);
    arg_pointer(call, request, "request");
    call_hold_scope(call);
    struct request *started;
    check_constructor(call, parent, &(struct collective_call){.name = "idup", .is_local = true});
    if (call_ok(call))
        call->error = comm_start_duplicate(parent, &child, &started);
    if (child)
        *request = request_hand_out(started);
    return hand_out_with_hints(call, child, hints, newcomm);
}

int MPI_Comm_idup(MPI_Comm comm, MPI_Comm *newcomm, MPI_Request *request)
{
    return start_duplicate(CALL(), comm, MPI_INFO_NULL, newcomm, request);
}

int MPI_Comm_idup_with_info(MPI_Comm comm, MPI_Info info, MPI_Comm *newcomm, MPI_Request *request)
{
    return start_duplicate(CALL(), comm, info, newcomm, request);
}

int MPI_Comm_split(MPI_Comm comm, int color, int key, MPI_Comm *newcomm)
{
    struct call *call = CALL();
    struct comm *parent = arg_comm(call, comm), *child = NULL;
    if (color < 0 && color != MPI_UNDEFINED)
        call_fail(call, ERR_ARG, "color is %d; it must be MPI_UNDEFINED, or not negative", color);
    arg_new_comm(call, newcomm);
    check_constructor(call, parent, &(struct collective_call){.name = __func__});
    if (call_ok(call))
        call->error = comm_split(parent, color < 0 ? UNDEFINED : color, key, &child);
    return comm_hand_out(call, child, newcomm);
}

static enum sharing arg_split_type(struct call *call, int split_type)
{
    switch (split_type) {
    case MPI_COMM_TYPE_SHARED:
        return SHARING_MEMORY;
    case MPI_COMM_TYPE_HW_GUIDED:
    case MPI_COMM_TYPE_RESOURCE_GUIDED:
        return SHARING_AS_HINTED;
    case MPI_COMM_TYPE_HW_UNGUIDED:
        return SHARING_NEXT_LEVEL;
    default:
        if (split_type != MPI_UNDEFINED)
            call_fail(call, ERR_ARG, "split_type is %d, which is no MPI_COMM_TYPE_", split_type);
        return SHARING_NOTHING;
    }
}

int MPI_Comm_split_type(MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm *newcomm)
{
    struct call *call = CALL();
    struct comm *parent = arg_comm(call, comm), *child = NULL;
    enum sharing sharing = arg_split_type(call, split_type);
    struct info *hints = arg_info(call, info);
    arg_new_comm(call, newcomm);
    check_constructor(call, parent, &(struct collective_call){.name = __func__});
    if (call_ok(call))
        call->error = comm_split_by_resource(parent, sharing, hints, key, &child);
    return hand_out_with_hints(call, child, hints, newcomm);
}

static struct group *arg_subgroup(struct call *call, MPI_Group handle, const struct comm *parent)
{
    struct group *group = arg_group(call, handle);
    int strangers = group->map->size - ranks_count_shared(group->map, parent->local);
    if (strangers > 0)
        call_fail(call, ERR_GROUP, "%d of the group's %d processes are not in the communicator",
                  strangers, group->map->size);
    return group;
}

int MPI_Comm_create(MPI_Comm comm, MPI_Group handle, MPI_Comm *newcomm)
{
    struct call *call = CALL();
    struct comm *parent = arg_comm(call, comm), *child = NULL;
    struct group *group = arg_subgroup(call, handle, parent);
    arg_new_comm(call, newcomm);
    if (call_is_checked(call) && call_ok(call))
        check_collective_call(parent, &(struct collective_call){
                                          __func__, .digested = "the members of a new communicator",
                                          .digest = digest_of_group(group->map, group->rank),
                                          .digests_cancel = true});
    if (call_ok(call)) {
        /* Members may give different groups if those are disjoint, so a first process names one. */
        int colour = UNDEFINED;
        if (group->rank != UNDEFINED)
            colour = parent->is_inter
                         ? 0
                         : rank_map_find(parent->local, rank_map_process(group->map, 0));
        call->error = comm_split(parent, colour, group->rank, &child);
    }
    return comm_hand_out(call, child, newcomm);
}

int MPI_Comm_create_group(MPI_Comm comm, MPI_Group handle, int tag, MPI_Comm *newcomm)
{
    struct call *call = CALL();
    struct comm *parent = arg_intracomm(call, comm), *child = NULL;
    struct group *group = arg_subgroup(call, handle, parent);
    arg_tag(call, tag);
    arg_new_comm(call, newcomm);
    if (call_ok(call) && group->rank != UNDEFINED) {
        child = comm_create_child(parent, group->map, group->rank, NULL);
        call->error = bootstrap_open_comm(bootstrap_key_of_tag(parent, tag), &child);
    }
    return comm_hand_out(call, child, newcomm);
}

/* For a communicator that has no parent to inherit from. */
static void endow(struct comm *comm, struct errhandler *handler, uint32_t session)
{
    if (comm) {
        error_scope_set_handler(&comm->scope, handler);
        comm->session = session;
    }
}

int MPI_Comm_create_from_group(MPI_Group handle, const char *stringtag, MPI_Info info,
                               MPI_Errhandler errhandler, MPI_Comm *newcomm)
{
    struct call *call = CALL();
    struct error_scope scope;
    arg_initial_errhandler(call, errhandler, OBJECT_COMM, &scope);
    struct group *group = arg_group(call, handle);
    arg_text(call, stringtag, MPI_MAX_STRINGTAG_LEN, ERR_ARG, "stringtag");
    struct info *hints = arg_info(call, info);
    arg_new_comm(call, newcomm);
    struct comm *comm = NULL;
    if (call_ok(call) && group->rank != UNDEFINED) {
        comm = comm_create(comm_reserve_index(), group->map, group->rank, NULL);
        endow(comm, scope.handler, group->session);
        call->error = bootstrap_open_comm(bootstrap_key_of_text(stringtag), &comm);
    }
    return hand_out_with_hints(call, comm, hints, newcomm);
}

static int arg_process(struct call *call, const struct rank_map *group, int rank, const char *name)
{
    arg_rank(call, rank, group->size, name);
    return call_ok(call) ? rank_map_process(group, rank) : UNDEFINED;
}

int MPI_Intercomm_create(MPI_Comm local_comm, int local_leader, MPI_Comm peer_comm,
                         int remote_leader, int tag, MPI_Comm *newintercomm)
{
    struct call *call = CALL();
    struct comm *local = arg_intracomm(call, local_comm), *inter = NULL;
    arg_new_comm(call, newintercomm);
    arg_rank(call, local_leader, local->size, "local_leader");
    struct intercomm_side side = {.group = local->local,
                                  .rank = local->rank,
                                  .leader = local_leader,
                                  .group_key = bootstrap_key_of_tag(local, TAG_ANY)};
    if (local->rank == local_leader) {
        struct comm *peer = arg_further_comm(call, peer_comm);
        side.remote_leader = arg_process(call, peer->peers, remote_leader, "remote_leader");
        arg_tag(call, tag);
        side.leaders_key = bootstrap_key_of_tag(peer, tag);
    }
    check_constructor(call, local, &(struct collective_call){__func__, .leader = &local_leader});
    if (call_ok(call))
        call->error = bootstrap_join_groups(&side, &inter);
    endow(inter, local->scope.handler, local->session);
    return comm_hand_out(call, inter, newintercomm);
}

int MPI_Intercomm_create_from_groups(MPI_Group local_group, int local_leader,
                                     MPI_Group remote_group, int remote_leader,
                                     const char *stringtag, MPI_Info info,
                                     MPI_Errhandler errhandler, MPI_Comm *newintercomm)
{
    struct call *call = CALL();
    struct error_scope scope;
    arg_initial_errhandler(call, errhandler, OBJECT_COMM, &scope);
    struct group *local = arg_group(call, local_group);
    arg_text(call, stringtag, MPI_MAX_STRINGTAG_LEN, ERR_ARG, "stringtag");
    struct info *hints = arg_info(call, info);
    arg_new_comm(call, newintercomm);
    if (!call_ok(call) || local_group == MPI_GROUP_EMPTY || remote_group == MPI_GROUP_EMPTY)
        return call_finish(call);

    if (local->rank == UNDEFINED)
        call_fail(call, ERR_GROUP, "the calling process is not in local_group");
    arg_rank(call, local_leader, local->map->size, "local_leader");
    struct bootstrap_key key = bootstrap_key_of_text(stringtag);
    struct intercomm_side side = {local->map, local->rank, local_leader, key, UNDEFINED, key};
    if (local->rank == local_leader)
        side.remote_leader =
            arg_process(call, arg_group(call, remote_group)->map, remote_leader, "remote_leader");
    struct comm *inter = NULL;
    if (call_ok(call))
        call->error = bootstrap_join_groups(&side, &inter);
    endow(inter, scope.handler, local->session);
    return hand_out_with_hints(call, inter, hints, newintercomm);
}

int MPI_Intercomm_merge(MPI_Comm intercomm, int high, MPI_Comm *newintracomm)
{
    struct call *call = CALL();
    struct comm *inter = arg_intercomm(call, intercomm), *merged = NULL;
    arg_new_comm(call, newintracomm);
    check_constructor(call, inter,
                      &(struct collective_call){__func__, .digested = "which group is high",
                                                .digest = high != 0});
    if (call_ok(call))
        call->error = comm_merge(inter, high != 0, &merged);
    return comm_hand_out(call, merged, newintracomm);
}

int MPI_Get_hw_resource_info(MPI_Info *hw_info)
{
    struct call *call = CALL();
    arg_pointer(call, hw_info, "hw_info");
    if (call_ok(call))
        *hw_info = info_hand_out(resources_describe());
    return call_finish(call);
}
