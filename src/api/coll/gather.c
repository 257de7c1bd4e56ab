/* Gathers and scatters. */
#include "coll/gather.h"
#include "api/args/collective.h"
#include "link/link.h"

/* `all` has a block for each rank and matters only at the root; `own` is a rank's one block. */
static HOT NOINLINE int rooted(struct call *call, enum collective_kind kind,
                               struct collective_side *own, struct collective_side *all, int root,
                               MPI_Comm handle, const struct collective_form *form)
{
    struct comm *comm = arg_comm(call, handle);
    struct collective collective = {.kind = kind, .root = arg_root(call, comm, root)};
    const struct blocks *own_block = NULL, *all_blocks = NULL;
    if (comm_is_root(comm, collective.root)) {
        all_blocks = arg_side(call, all, comm->peer_count);
        if (!comm->is_inter)
            own_block = arg_side_or_in_place(call, comm, own);
    } else if (collective.root != RANK_NONE) {
        own_block = arg_side(call, own, 1);
    }
    arg_sides_apart(call, own_block, all_blocks, comm->rank);

    bool is_gather = kind == COLLECTIVE_GATHER || kind == COLLECTIVE_GATHERV;
    collective.outgoing = is_gather ? own_block : all_blocks;
    collective.incoming = is_gather ? all_blocks : own_block;
    return collective_finish(call, comm, &collective, form);
}

struct plain_side {
    const void *buf;
    int count;
    MPI_Datatype type;
};

/* Either does the whole call, or nothing. Mistakes are left to rooted(). */
static ALWAYS_INLINE bool rooted_try_short(struct call *call, enum collective_kind kind,
                                           struct plain_side own, struct plain_side all, int root,
                                           MPI_Comm handle)
{
    const struct comm *comm = comm_at(comm_index(handle));
    struct buffer block, first;
    if (call->gated > CALL_LOCKED || !call_ok(call) || !comm ||
        (unsigned)root >= (unsigned)comm->peer_count ||
        !buffer_is_basic(own.buf, own.count, own.type, PACKET_INLINE_BYTES, &block) ||
        !rooted_is_short(comm->coll, block.bytes))
        return false;
    if (comm->rank == root &&
        (!buffer_is_basic(all.buf, all.count, all.type, PACKET_INLINE_BYTES, &first) ||
         first.bytes != block.bytes || first.base + (size_t)root * block.bytes == block.base))
        return false;
    call->error =
        rooted_run_short(arg_comm(call, handle)->coll, kind, root, (char *)all.buf, block);
    return true;
}

HOT int MPI_Gather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm)
{
    struct call *call = CALL();
    if (rooted_try_short(call, COLLECTIVE_GATHER, (struct plain_side){sendbuf, sendcount, sendtype},
                         (struct plain_side){recvbuf, recvcount, recvtype}, root, comm))
        return call_finish(call);
    return rooted(call, COLLECTIVE_GATHER, ONE(sendbuf, sendcount, sendtype),
                  EVEN(recvbuf, recvcount, recvtype), root, comm, BLOCKING);
}

int MPI_Gather_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                 MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm)
{
    return rooted(CALL(), COLLECTIVE_GATHER, ONE(sendbuf, sendcount, sendtype),
                  EVEN(recvbuf, recvcount, recvtype), root, comm, BLOCKING);
}

int MPI_Igather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Request *request)
{
    return rooted(CALL(), COLLECTIVE_GATHER, ONE(sendbuf, sendcount, sendtype),
                  EVEN(recvbuf, recvcount, recvtype), root, comm, NONBLOCKING(request));
}

int MPI_Igather_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                  MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
                  MPI_Request *request)
{
    return rooted(CALL(), COLLECTIVE_GATHER, ONE(sendbuf, sendcount, sendtype),
                  EVEN(recvbuf, recvcount, recvtype), root, comm, NONBLOCKING(request));
}

int MPI_Gather_init(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                    int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Info info,
                    MPI_Request *request)
{
    return rooted(CALL(), COLLECTIVE_GATHER, ONE(sendbuf, sendcount, sendtype),
                  EVEN(recvbuf, recvcount, recvtype), root, comm, PERSISTENT(info, request));
}

int MPI_Gather_init_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                      void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int root,
                      MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return rooted(CALL(), COLLECTIVE_GATHER, ONE(sendbuf, sendcount, sendtype),
                  EVEN(recvbuf, recvcount, recvtype), root, comm, PERSISTENT(info, request));
}

int MPI_Gatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                const int recvcounts[], const int displs[], MPI_Datatype recvtype, int root,
                MPI_Comm comm)
{
    return rooted(CALL(), COLLECTIVE_GATHERV, ONE(sendbuf, sendcount, sendtype),
                  VARYING(recvbuf, recvcounts, displs, recvtype), root, comm, BLOCKING);
}

int MPI_Gatherv_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                  const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype,
                  int root, MPI_Comm comm)
{
    return rooted(CALL(), COLLECTIVE_GATHERV, ONE(sendbuf, sendcount, sendtype),
                  VARYING(recvbuf, recvcounts, displs, recvtype), root, comm, BLOCKING);
}

int MPI_Igatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                 const int recvcounts[], const int displs[], MPI_Datatype recvtype, int root,
                 MPI_Comm comm, MPI_Request *request)
{
    return rooted(CALL(), COLLECTIVE_GATHERV, ONE(sendbuf, sendcount, sendtype),
                  VARYING(recvbuf, recvcounts, displs, recvtype), root, comm, NONBLOCKING(request));
}

int MPI_Igatherv_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                   const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype,
                   int root, MPI_Comm comm, MPI_Request *request)
{
    return rooted(CALL(), COLLECTIVE_GATHERV, ONE(sendbuf, sendcount, sendtype),
                  VARYING(recvbuf, recvcounts, displs, recvtype), root, comm, NONBLOCKING(request));
}

int MPI_Gatherv_init(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                     const int recvcounts[], const int displs[], MPI_Datatype recvtype, int root,
                     MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return rooted(CALL(), COLLECTIVE_GATHERV, ONE(sendbuf, sendcount, sendtype),
                  VARYING(recvbuf, recvcounts, displs, recvtype), root, comm,
                  PERSISTENT(info, request));
}

int MPI_Gatherv_init_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                       void *recvbuf, const MPI_Count recvcounts[], const MPI_Aint displs[],
                       MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Info info,
                       MPI_Request *request)
{
    return rooted(CALL(), COLLECTIVE_GATHERV, ONE(sendbuf, sendcount, sendtype),
                  VARYING(recvbuf, recvcounts, displs, recvtype), root, comm,
                  PERSISTENT(info, request));
}

HOT int MPI_Scatter(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                    int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm)
{
    struct call *call = CALL();
    if (rooted_try_short(call, COLLECTIVE_SCATTER,
                         (struct plain_side){recvbuf, recvcount, recvtype},
                         (struct plain_side){sendbuf, sendcount, sendtype}, root, comm))
        return call_finish(call);
    return rooted(call, COLLECTIVE_SCATTER, ONE(recvbuf, recvcount, recvtype),
                  EVEN(sendbuf, sendcount, sendtype), root, comm, BLOCKING);
}

int MPI_Scatter_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                  MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm)
{
    return rooted(CALL(), COLLECTIVE_SCATTER, ONE(recvbuf, recvcount, recvtype),
                  EVEN(sendbuf, sendcount, sendtype), root, comm, BLOCKING);
}

int MPI_Iscatter(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                 int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
                 MPI_Request *request)
{
    return rooted(CALL(), COLLECTIVE_SCATTER, ONE(recvbuf, recvcount, recvtype),
                  EVEN(sendbuf, sendcount, sendtype), root, comm, NONBLOCKING(request));
}

int MPI_Iscatter_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                   MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
                   MPI_Request *request)
{
    return rooted(CALL(), COLLECTIVE_SCATTER, ONE(recvbuf, recvcount, recvtype),
                  EVEN(sendbuf, sendcount, sendtype), root, comm, NONBLOCKING(request));
}

int MPI_Scatter_init(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                     int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Info info,
                     MPI_Request *request)
{
    return rooted(CALL(), COLLECTIVE_SCATTER, ONE(recvbuf, recvcount, recvtype),
                  EVEN(sendbuf, sendcount, sendtype), root, comm, PERSISTENT(info, request));
}

int MPI_Scatter_init_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                       void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int root,
                       MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return rooted(CALL(), COLLECTIVE_SCATTER, ONE(recvbuf, recvcount, recvtype),
                  EVEN(sendbuf, sendcount, sendtype), root, comm, PERSISTENT(info, request));
}

int MPI_Scatterv(const void *sendbuf, const int sendcounts[], const int displs[],
                 MPI_Datatype sendtype, void *recvbuf, int recvcount, MPI_Datatype recvtype,
                 int root, MPI_Comm comm)
{
    return rooted(CALL(), COLLECTIVE_SCATTERV, ONE(recvbuf, recvcount, recvtype),
                  VARYING(sendbuf, sendcounts, displs, sendtype), root, comm, BLOCKING);
}

int MPI_Scatterv_c(const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint displs[],
                   MPI_Datatype sendtype, void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                   int root, MPI_Comm comm)
{
    return rooted(CALL(), COLLECTIVE_SCATTERV, ONE(recvbuf, recvcount, recvtype),
                  VARYING(sendbuf, sendcounts, displs, sendtype), root, comm, BLOCKING);
}

int MPI_Iscatterv(const void *sendbuf, const int sendcounts[], const int displs[],
                  MPI_Datatype sendtype, void *recvbuf, int recvcount, MPI_Datatype recvtype,
                  int root, MPI_Comm comm, MPI_Request *request)
{
    return rooted(CALL(), COLLECTIVE_SCATTERV, ONE(recvbuf, recvcount, recvtype),
                  VARYING(sendbuf, sendcounts, displs, sendtype), root, comm, NONBLOCKING(request));
}

int MPI_Iscatterv_c(const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint displs[],
                    MPI_Datatype sendtype, void *recvbuf, MPI_Count recvcount,
                    MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Request *request)
{
    return rooted(CALL(), COLLECTIVE_SCATTERV, ONE(recvbuf, recvcount, recvtype),
                  VARYING(sendbuf, sendcounts, displs, sendtype), root, comm, NONBLOCKING(request));
}

int MPI_Scatterv_init(const void *sendbuf, const int sendcounts[], const int displs[],
                      MPI_Datatype sendtype, void *recvbuf, int recvcount, MPI_Datatype recvtype,
                      int root, MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return rooted(CALL(), COLLECTIVE_SCATTERV, ONE(recvbuf, recvcount, recvtype),
                  VARYING(sendbuf, sendcounts, displs, sendtype), root, comm,
                  PERSISTENT(info, request));
}

int MPI_Scatterv_init_c(const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint displs[],
                        MPI_Datatype sendtype, void *recvbuf, MPI_Count recvcount,
                        MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Info info,
                        MPI_Request *request)
{
    return rooted(CALL(), COLLECTIVE_SCATTERV, ONE(recvbuf, recvcount, recvtype),
                  VARYING(sendbuf, sendcounts, displs, sendtype), root, comm,
                  PERSISTENT(info, request));
}
