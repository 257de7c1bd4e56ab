#include "api/args/comm.h"

#include "api/args/object.h"
#include "check/leak.h"

struct comm *arg_comm_refuse(struct call *call, MPI_Comm handle)
{
    static struct rank_map nobody;
    static struct comm none = {.local = &nobody, .peers = &nobody};

    uint32_t index = comm_index(handle);
    struct comm *unopened = comm_at_any_stage(index);
    if (unopened) {
        call->scope = call->scope ? call->scope : &unopened->scope;
        call_fail(call, ERR_COMM,
                  "the communicator is not ready; complete its MPI_Comm_idup first");
    } else if (index == COMM_WORLD_INDEX || index == COMM_SELF_INDEX) {
        call_fail(call, ERR_COMM,
                  "MPI_COMM_WORLD and MPI_COMM_SELF exist only from MPI_Init to MPI_Finalize");
    } else {
        call_fail_handle(call, ERR_COMM, "communicator", index, HANDLE_BITS(handle));
    }
    return &none;
}

static void release_comm(void *comm)
{
    comm_release(comm);
}

NOINLINE void call_hold_comm(struct call *call, struct comm *comm)
{
    if (!(call->gated & CALL_HOLDS_COMM)) {
        call->gated |= CALL_HOLDS_COMM;
        call->comm = comm_hold(comm);
    } else {
        call_hold(call, comm_hold(comm), release_comm);
    }
    if (!call->scope)
        call->scope = &comm->scope;
}

void call_hold_scope(struct call *call)
{
    if (call->scope && call->scope->kind == OBJECT_COMM)
        call_hold_comm(call, CONTAINER_OF(call->scope, struct comm, scope));
}

static struct comm *arg_found_comm(struct call *call, MPI_Comm handle, struct comm *comm)
{
    if (!comm)
        return arg_comm_refuse(call, handle);
    call_hold_comm(call, comm);
    return comm;
}

struct comm *arg_further_comm(struct call *call, MPI_Comm handle)
{
    if (!call->scope)
        return arg_comm(call, handle);
    return arg_found_comm(call, handle, comm_at(comm_index(handle)));
}

struct comm *arg_comm_at_any_stage(struct call *call, MPI_Comm handle)
{
    return arg_found_comm(call, handle, comm_at_any_stage(comm_index(handle)));
}

struct comm *arg_intracomm(struct call *call, MPI_Comm handle)
{
    struct comm *comm = arg_further_comm(call, handle);
    if (comm->is_inter)
        call_fail(call, ERR_COMM, "this call does not take an intercommunicator");
    return comm;
}

struct comm *arg_intercomm(struct call *call, MPI_Comm handle)
{
    struct comm *comm = arg_further_comm(call, handle);
    if (!comm->is_inter)
        call_fail(call, ERR_COMM, "this call takes only an intercommunicator");
    return comm;
}

static void refuse_peer(struct call *call, enum error class, const struct comm *comm, int rank,
                        const char *name)
{
    call_fail(call, class, "%s is %d, but the %s has only ranks 0 to %d", name, rank,
              comm->is_inter ? "remote group" : "communicator", comm->peer_count - 1);
}

struct envelope arg_envelope_unusual(struct call *call, const struct comm *comm, int rank, int tag,
                                     bool is_source)
{
    bool is_special = rank == MPI_PROC_NULL || (is_source && rank == MPI_ANY_SOURCE);
    if (!is_special && (rank < 0 || rank >= comm->peer_count))
        refuse_peer(call, ERR_RANK, comm, rank, is_source ? "source" : "dest");
    arg_tag(call, tag);
    return (struct envelope){comm->context, RANK_NONE, 0};
}

int arg_root_refuse(struct call *call, const struct comm *comm, int root)
{
    refuse_peer(call, ERR_ROOT, comm, root, "root");
    return 0;
}

void arg_rank(struct call *call, int rank, int size, const char *name)
{
    if (rank < 0 || rank >= size)
        call_fail(call, ERR_RANK, "%s is %d; it must be at least 0 and under %d", name, rank, size);
}

void arg_tag(struct call *call, int tag)
{
    if (tag < 0)
        call_fail(call, ERR_TAG, "tag is %d; it must be from 0 to %d", tag, TAG_LIMIT);
}

void arg_new_comm(struct call *call, MPI_Comm *handle)
{
    arg_pointer(call, handle, "the place for the new communicator");
    if (handle)
        *handle = MPI_COMM_NULL;
}

int comm_hand_out(struct call *call, const struct comm *comm, MPI_Comm *handle)
{
    if (comm) {
        *handle = comm_handle(comm->scope.index);
        leak_watch(LEAK_COMM, comm->scope.index);
    }
    return call_finish(call);
}
