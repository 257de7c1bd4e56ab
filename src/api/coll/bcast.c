/* Barriers and broadcasts. */
#include "api/args/collective.h"
#include "coll/shm/fast_path.h"

static ALWAYS_INLINE int barrier(struct call *call, MPI_Comm handle,
                                 const struct collective_form *form)
{
    struct comm *comm = arg_comm(call, handle);
    if (!form && call_ok(call) && !call_is_checked(call)) {
        call->error = collective_barrier(comm->coll);
        return call_finish(call);
    }
    struct collective collective = {.kind = COLLECTIVE_BARRIER, .root = UNDEFINED};
    return collective_finish(call, comm, &collective, form);
}

int MPI_Barrier(MPI_Comm comm)
{
    return barrier(CALL(), comm, BLOCKING);
}

int MPI_Ibarrier(MPI_Comm comm, MPI_Request *request)
{
    return barrier(CALL(), comm, NONBLOCKING(request));
}

int MPI_Barrier_init(MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return barrier(CALL(), comm, PERSISTENT(info, request));
}

static COLD int checked_bcast(struct call *call, struct comm *comm, int root,
                              struct collective_side *side, const struct collective_form *form)
{
    struct collective collective = {
        .kind = COLLECTIVE_BCAST, .root = root, .incoming = arg_side(call, side, 1)};
    return collective_finish(call, comm, &collective, form);
}

static ALWAYS_INLINE int bcast(struct call *call, void *buffer, MPI_Count count, MPI_Datatype type,
                               int root, MPI_Comm handle, const struct collective_form *form)
{
    struct comm *comm = arg_comm(call, handle);
    struct blocks data = {0};
    struct collective collective = {
        .kind = COLLECTIVE_BCAST, .root = arg_root(call, comm, root), .incoming = &data};
    if (call_is_checked(call) && collective.root != RANK_NONE)
        return checked_bcast(call, comm, collective.root, ONE(buffer, count, type), form);
    if (collective.root != RANK_NONE)
        data.first = arg_buffer(call, buffer, count, type);
    if (!form && call_ok(call) && !call_is_checked(call)) {
        call->error = collective_bcast(comm->coll, &data.first, collective.root);
        return call_finish(call);
    }
    return collective_finish(call, comm, &collective, form);
}

int MPI_Bcast(void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm)
{
    return bcast(CALL(), buffer, count, datatype, root, comm, BLOCKING);
}

int MPI_Bcast_c(void *buffer, MPI_Count count, MPI_Datatype datatype, int root, MPI_Comm comm)
{
    return bcast(CALL(), buffer, count, datatype, root, comm, BLOCKING);
}

int MPI_Ibcast(void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm,
               MPI_Request *request)
{
    return bcast(CALL(), buffer, count, datatype, root, comm, NONBLOCKING(request));
}

int MPI_Ibcast_c(void *buffer, MPI_Count count, MPI_Datatype datatype, int root, MPI_Comm comm,
                 MPI_Request *request)
{
    return bcast(CALL(), buffer, count, datatype, root, comm, NONBLOCKING(request));
}

int MPI_Bcast_init(void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm,
                   MPI_Info info, MPI_Request *request)
{
    return bcast(CALL(), buffer, count, datatype, root, comm, PERSISTENT(info, request));
}

int MPI_Bcast_init_c(void *buffer, MPI_Count count, MPI_Datatype datatype, int root, MPI_Comm comm,
                     MPI_Info info, MPI_Request *request)
{
    return bcast(CALL(), buffer, count, datatype, root, comm, PERSISTENT(info, request));
}
