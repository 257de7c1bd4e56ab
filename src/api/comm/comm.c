/* Questions about a communicator, its name and hints, and its end. */
#include "api/args/comm.h"
#include "api/args/object.h"
#include "api/args/value.h"
#include "coll/coll.h"
#include "comm/attribute.h"
#include "comm/group.h"

int MPI_Comm_rank(MPI_Comm comm, int *rank)
{
    struct call *call = CALL();
    return integer_hand_out(call, arg_comm(call, comm)->rank, rank, "rank");
}

int MPI_Comm_size(MPI_Comm comm, int *size)
{
    struct call *call = CALL();
    return integer_hand_out(call, arg_comm(call, comm)->size, size, "size");
}

int MPI_Comm_remote_size(MPI_Comm comm, int *size)
{
    struct call *call = CALL();
    return integer_hand_out(call, arg_intercomm(call, comm)->peer_count, size, "size");
}

int MPI_Comm_test_inter(MPI_Comm comm, int *flag)
{
    struct call *call = CALL();
    return integer_hand_out(call, arg_comm_at_any_stage(call, comm)->is_inter, flag, "flag");
}

static int compare(const struct comm *first, const struct comm *second)
{
    if (first == second)
        return MPI_IDENT;
    if (first->is_inter != second->is_inter)
        return MPI_UNEQUAL;
    enum likeness local = ranks_compare(first->local, second->local);
    enum likeness remote = first->is_inter ? ranks_compare(first->peers, second->peers) : local;
    if (MAX(local, remote) == LIKENESS_IDENTICAL)
        return MPI_CONGRUENT;
    return MAX(local, remote) == LIKENESS_SIMILAR ? MPI_SIMILAR : MPI_UNEQUAL;
}

int MPI_Comm_compare(MPI_Comm comm1, MPI_Comm comm2, int *result)
{
    struct call *call = CALL();
    struct comm *first = arg_comm(call, comm1);
    struct comm *second = arg_further_comm(call, comm2);
    return integer_hand_out(call, compare(first, second), result, "result");
}

static int give_group(struct call *call, const struct comm *comm, struct rank_map *map,
                      MPI_Group *group)
{
    arg_pointer(call, group, "group");
    if (call_ok(call))
        *group = group_hand_out(map, comm->session);
    return call_finish(call);
}

int MPI_Comm_group(MPI_Comm handle, MPI_Group *group)
{
    struct call *call = CALL();
    struct comm *comm = arg_comm(call, handle);
    return give_group(call, comm, comm->local, group);
}

int MPI_Comm_remote_group(MPI_Comm handle, MPI_Group *group)
{
    struct call *call = CALL();
    struct comm *comm = arg_intercomm(call, handle);
    return give_group(call, comm, comm->peers, group);
}

/* Nothing spawns processes, so none has a parent. */
int MPI_Comm_set_name(MPI_Comm handle, const char *comm_name)
{
    struct call *call = CALL();
    struct comm *comm = arg_comm_at_any_stage(call, handle);
    struct object_name name = arg_object_name(call, comm_name, "comm_name");
    if (call_ok(call))
        comm_set_name(comm, name.chars);
    return call_finish(call);
}

int MPI_Comm_get_name(MPI_Comm handle, char *comm_name, int *resultlen)
{
    struct call *call = CALL();
    const char *name =
        handle == MPI_COMM_NULL ? "MPI_COMM_NULL" : arg_comm_at_any_stage(call, handle)->name;
    return name_hand_out(call, name, comm_name, "comm_name", resultlen);
}

int MPI_Comm_set_info(MPI_Comm handle, MPI_Info info)
{
    struct call *call = CALL();
    struct comm *comm = arg_comm(call, handle);
    struct info *hints = arg_info(call, info);
    if (call_ok(call))
        comm_set_hints(comm, hints);
    return call_finish(call);
}

int MPI_Comm_get_info(MPI_Comm handle, MPI_Info *info_used)
{
    struct call *call = CALL();
    struct comm *comm = arg_comm(call, handle);
    arg_pointer(call, info_used, "info_used");
    if (call_ok(call))
        *info_used = info_hand_out(comm_hints(comm));
    return call_finish(call);
}

static int release(struct call *call, MPI_Comm *handle, bool waits_for_members)
{
    arg_pointer(call, handle, "comm");
    if (!call_ok(call))
        return call_finish(call);
    struct comm *comm = arg_comm(call, *handle);
    if (*handle == MPI_COMM_WORLD || *handle == MPI_COMM_SELF)
        call_fail(call, ERR_COMM, "MPI_COMM_WORLD and MPI_COMM_SELF cannot be freed");
    if (comm->freed)
        call_fail(call, ERR_COMM, "the communicator has been freed already");
    if (call_ok(call))
        call->error = attributes_delete_all(&comm->attributes, comm->scope.index);
    if (call_ok(call) && waits_for_members) {
        comm_flush(comm);
        call->error = coll_barrier(comm->coll, NULL);
    }
    if (call_ok(call)) {
        (waits_for_members ? comm_disconnect : comm_free)(comm);
        *handle = MPI_COMM_NULL;
    }
    return call_finish(call);
}

int MPI_Comm_free(MPI_Comm *comm)
{
    return release(CALL(), comm, false);
}

int MPI_Comm_disconnect(MPI_Comm *comm)
{
    return release(CALL(), comm, true);
}
