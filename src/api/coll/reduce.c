/* Reductions and scans. */
#include "api/args/collective.h"
#include "coll/shm/fast_path.h"

static ALWAYS_INLINE struct reduction arg_reduction(struct call *call, MPI_Count count,
                                                    MPI_Datatype type, MPI_Op op)
{
    struct reduction reduction = {.count = arg_count(call, count, "count"),
                                  .type = arg_datatype(call, type)};
    reduction.op = arg_op(call, op, reduction.type);
    return reduction;
}

static ALWAYS_INLINE char *arg_array(struct call *call, const void *buf, size_t count,
                                     struct datatype *type)
{
    if (UNLIKELY(!buf || buf == MPI_IN_PLACE || count > INT32_MAX || !datatype_is_predefined(type)))
        arg_typed_buffer(call, buf, (MPI_Count)count, type);
    return (char *)buf;
}

/* For a rank that gives an input, and gets `output_count` elements of the result. */
static ALWAYS_INLINE void arg_arrays(struct call *call, const struct comm *comm,
                                     struct reduction *reduction, const void *sendbuf,
                                     void *recvbuf, size_t output_count)
{
    if (sendbuf == MPI_IN_PLACE && !comm->is_inter) {
        reduction->output = arg_array(call, recvbuf, reduction->count, reduction->type);
        reduction->input = reduction->output;
        return;
    }
    reduction->input = arg_array(call, sendbuf, reduction->count, reduction->type);
    reduction->output = arg_array(call, recvbuf, output_count, reduction->type);
    if (UNLIKELY(sendbuf == recvbuf && output_count > 0 && reduction->type->size > 0))
        call_fail_aliased(call);
}

static ALWAYS_INLINE int reduce(struct call *call, const void *sendbuf, void *recvbuf,
                                MPI_Count count, MPI_Datatype type, MPI_Op op, int root,
                                MPI_Comm handle, const struct collective_form *form)
{
    struct comm *comm = arg_comm(call, handle);
    struct collective collective = {.kind = COLLECTIVE_REDUCE, .root = arg_root(call, comm, root)};
    if (collective.root == RANK_NONE)
        return collective_finish(call, comm, &collective, form);
    struct reduction reduction = arg_reduction(call, count, type, op);
    if (!comm_is_root(comm, collective.root))
        reduction.input = arg_array(call, sendbuf, reduction.count, reduction.type);
    else if (comm->is_inter)
        reduction.output = arg_array(call, recvbuf, reduction.count, reduction.type);
    else
        arg_arrays(call, comm, &reduction, sendbuf, recvbuf, reduction.count);
    if (!form && call_ok(call) && !call_is_checked(call)) {
        call->error = collective_reduce(comm->coll, &reduction, collective.root);
        return call_finish(call);
    }
    collective.reduction = &reduction;
    return collective_finish(call, comm, &collective, form);
}

int MPI_Reduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
               int root, MPI_Comm comm)
{
    return reduce(CALL(), sendbuf, recvbuf, count, datatype, op, root, comm, BLOCKING);
}

int MPI_Reduce_c(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                 MPI_Op op, int root, MPI_Comm comm)
{
    return reduce(CALL(), sendbuf, recvbuf, count, datatype, op, root, comm, BLOCKING);
}

int MPI_Ireduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                int root, MPI_Comm comm, MPI_Request *request)
{
    return reduce(CALL(), sendbuf, recvbuf, count, datatype, op, root, comm, NONBLOCKING(request));
}

int MPI_Ireduce_c(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                  MPI_Op op, int root, MPI_Comm comm, MPI_Request *request)
{
    return reduce(CALL(), sendbuf, recvbuf, count, datatype, op, root, comm, NONBLOCKING(request));
}

int MPI_Reduce_init(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                    int root, MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return reduce(CALL(), sendbuf, recvbuf, count, datatype, op, root, comm,
                  PERSISTENT(info, request));
}

int MPI_Reduce_init_c(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                      MPI_Op op, int root, MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return reduce(CALL(), sendbuf, recvbuf, count, datatype, op, root, comm,
                  PERSISTENT(info, request));
}

static ALWAYS_INLINE int allreduce(struct call *call, const void *sendbuf, void *recvbuf,
                                   MPI_Count count, MPI_Datatype type, MPI_Op op, MPI_Comm handle,
                                   const struct collective_form *form)
{
    struct comm *comm = arg_comm(call, handle);
    struct reduction reduction = arg_reduction(call, count, type, op);
    arg_arrays(call, comm, &reduction, sendbuf, recvbuf, reduction.count);
    if (!form && call_ok(call) && !call_is_checked(call)) {
        call->error = collective_allreduce(comm->coll, &reduction);
        return call_finish(call);
    }
    struct collective collective = {
        .kind = COLLECTIVE_ALLREDUCE, .root = UNDEFINED, .reduction = &reduction};
    return collective_finish(call, comm, &collective, form);
}

int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm)
{
    return allreduce(CALL(), sendbuf, recvbuf, count, datatype, op, comm, BLOCKING);
}

int MPI_Allreduce_c(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                    MPI_Op op, MPI_Comm comm)
{
    return allreduce(CALL(), sendbuf, recvbuf, count, datatype, op, comm, BLOCKING);
}

int MPI_Iallreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm, MPI_Request *request)
{
    return allreduce(CALL(), sendbuf, recvbuf, count, datatype, op, comm, NONBLOCKING(request));
}

int MPI_Iallreduce_c(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                     MPI_Op op, MPI_Comm comm, MPI_Request *request)
{
    return allreduce(CALL(), sendbuf, recvbuf, count, datatype, op, comm, NONBLOCKING(request));
}

int MPI_Allreduce_init(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype,
                       MPI_Op op, MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return allreduce(CALL(), sendbuf, recvbuf, count, datatype, op, comm,
                     PERSISTENT(info, request));
}

int MPI_Allreduce_init_c(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                         MPI_Op op, MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return allreduce(CALL(), sendbuf, recvbuf, count, datatype, op, comm,
                     PERSISTENT(info, request));
}

static int scan(struct call *call, enum collective_kind kind, const void *sendbuf, void *recvbuf,
                MPI_Count count, MPI_Datatype type, MPI_Op op, MPI_Comm handle,
                const struct collective_form *form)
{
    struct comm *comm = arg_intracomm(call, handle);
    struct reduction reduction = arg_reduction(call, count, type, op);

    /* An exclusive scan gives rank 0 nothing, so it may have no buffer. */
    bool has_output = kind == COLLECTIVE_SCAN || comm->rank > 0 || recvbuf;
    arg_arrays(call, comm, &reduction, sendbuf, recvbuf, has_output ? reduction.count : 0);
    struct collective collective = {.kind = kind, .root = UNDEFINED, .reduction = &reduction};
    return collective_finish(call, comm, &collective, form);
}

int MPI_Scan(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
             MPI_Comm comm)
{
    return scan(CALL(), COLLECTIVE_SCAN, sendbuf, recvbuf, count, datatype, op, comm, BLOCKING);
}

int MPI_Scan_c(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
               MPI_Op op, MPI_Comm comm)
{
    return scan(CALL(), COLLECTIVE_SCAN, sendbuf, recvbuf, count, datatype, op, comm, BLOCKING);
}

int MPI_Iscan(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
              MPI_Comm comm, MPI_Request *request)
{
    return scan(CALL(), COLLECTIVE_SCAN, sendbuf, recvbuf, count, datatype, op, comm,
                NONBLOCKING(request));
}

int MPI_Iscan_c(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                MPI_Op op, MPI_Comm comm, MPI_Request *request)
{
    return scan(CALL(), COLLECTIVE_SCAN, sendbuf, recvbuf, count, datatype, op, comm,
                NONBLOCKING(request));
}

int MPI_Scan_init(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return scan(CALL(), COLLECTIVE_SCAN, sendbuf, recvbuf, count, datatype, op, comm,
                PERSISTENT(info, request));
}

int MPI_Scan_init_c(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                    MPI_Op op, MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return scan(CALL(), COLLECTIVE_SCAN, sendbuf, recvbuf, count, datatype, op, comm,
                PERSISTENT(info, request));
}

int MPI_Exscan(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
               MPI_Comm comm)
{
    return scan(CALL(), COLLECTIVE_EXSCAN, sendbuf, recvbuf, count, datatype, op, comm, BLOCKING);
}

int MPI_Exscan_c(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                 MPI_Op op, MPI_Comm comm)
{
    return scan(CALL(), COLLECTIVE_EXSCAN, sendbuf, recvbuf, count, datatype, op, comm, BLOCKING);
}

int MPI_Iexscan(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                MPI_Comm comm, MPI_Request *request)
{
    return scan(CALL(), COLLECTIVE_EXSCAN, sendbuf, recvbuf, count, datatype, op, comm,
                NONBLOCKING(request));
}

int MPI_Iexscan_c(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                  MPI_Op op, MPI_Comm comm, MPI_Request *request)
{
    return scan(CALL(), COLLECTIVE_EXSCAN, sendbuf, recvbuf, count, datatype, op, comm,
                NONBLOCKING(request));
}

int MPI_Exscan_init(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                    MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return scan(CALL(), COLLECTIVE_EXSCAN, sendbuf, recvbuf, count, datatype, op, comm,
                PERSISTENT(info, request));
}

int MPI_Exscan_init_c(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                      MPI_Op op, MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return scan(CALL(), COLLECTIVE_EXSCAN, sendbuf, recvbuf, count, datatype, op, comm,
                PERSISTENT(info, request));
}

/* Each local rank's share of the result of a reduce-scatter. */
struct scatter_counts {
    enum collective_kind kind;
    MPI_Count count;             /* of every rank, in the block form */
    struct integer_array counts; /* otherwise */
    size_t element_bytes;
    struct blocks blocks;
};

#define EVEN_SHARES(count_)                                                                        \
    (&(struct scatter_counts){.kind = COLLECTIVE_REDUCE_SCATTER_BLOCK, .count = (count_)})
#define SHARES(counts_)                                                                            \
    (&(struct scatter_counts){.kind = COLLECTIVE_REDUCE_SCATTER, .counts = INTEGERS(counts_)})

static MPI_Count share_count(const struct scatter_counts *shares, int rank)
{
    return shares->counts.array ? integers_at(shares->counts, rank) : shares->count;
}

static struct buffer share_block(const struct blocks *blocks, int rank)
{
    const struct scatter_counts *shares = CONTAINER_OF(blocks, struct scatter_counts, blocks);
    return buffer_of_bytes(NULL, (size_t)share_count(shares, rank) * shares->element_bytes);
}

/* Gives the sum of the counts. */
static MPI_Count arg_shares(struct call *call, const struct scatter_counts *shares, int size)
{
    if (shares->kind == COLLECTIVE_REDUCE_SCATTER)
        arg_pointer(call, shares->counts.array, "recvcounts");
    MPI_Count total = 0;
    for (int rank = 0; rank < size && call_ok(call); rank++)
        if (__builtin_add_overflow(
                total, arg_count(call, share_count(shares, rank), "a receive count"), &total))
            call_fail(call, ERR_COUNT, "the receive counts add up to more than an MPI_Count holds");
    return total;
}

static int reduce_scatter(struct call *call, const void *sendbuf, void *recvbuf,
                          struct scatter_counts *shares, MPI_Datatype type, MPI_Op op,
                          MPI_Comm handle, const struct collective_form *form)
{
    struct comm *comm = arg_comm(call, handle);
    struct reduction reduction =
        arg_reduction(call, arg_shares(call, shares, comm->size), type, op);
    if (call_ok(call))
        arg_arrays(call, comm, &reduction, sendbuf, recvbuf,
                   (size_t)share_count(shares, comm->rank));
    shares->element_bytes = reduction.type->size;
    shares->blocks.at = share_block;
    struct collective collective = {.kind = shares->kind,
                                    .root = UNDEFINED,
                                    .incoming = &shares->blocks,
                                    .reduction = &reduction};
    return collective_finish(call, comm, &collective, form);
}

int MPI_Reduce_scatter(const void *sendbuf, void *recvbuf, const int recvcounts[],
                       MPI_Datatype datatype, MPI_Op op, MPI_Comm comm)
{
    return reduce_scatter(CALL(), sendbuf, recvbuf, SHARES(recvcounts), datatype, op, comm,
                          BLOCKING);
}

int MPI_Reduce_scatter_c(const void *sendbuf, void *recvbuf, const MPI_Count recvcounts[],
                         MPI_Datatype datatype, MPI_Op op, MPI_Comm comm)
{
    return reduce_scatter(CALL(), sendbuf, recvbuf, SHARES(recvcounts), datatype, op, comm,
                          BLOCKING);
}

int MPI_Ireduce_scatter(const void *sendbuf, void *recvbuf, const int recvcounts[],
                        MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Request *request)
{
    return reduce_scatter(CALL(), sendbuf, recvbuf, SHARES(recvcounts), datatype, op, comm,
                          NONBLOCKING(request));
}

int MPI_Ireduce_scatter_c(const void *sendbuf, void *recvbuf, const MPI_Count recvcounts[],
                          MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Request *request)
{
    return reduce_scatter(CALL(), sendbuf, recvbuf, SHARES(recvcounts), datatype, op, comm,
                          NONBLOCKING(request));
}

int MPI_Reduce_scatter_init(const void *sendbuf, void *recvbuf, const int recvcounts[],
                            MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Info info,
                            MPI_Request *request)
{
    return reduce_scatter(CALL(), sendbuf, recvbuf, SHARES(recvcounts), datatype, op, comm,
                          PERSISTENT(info, request));
}

int MPI_Reduce_scatter_init_c(const void *sendbuf, void *recvbuf, const MPI_Count recvcounts[],
                              MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Info info,
                              MPI_Request *request)
{
    return reduce_scatter(CALL(), sendbuf, recvbuf, SHARES(recvcounts), datatype, op, comm,
                          PERSISTENT(info, request));
}

int MPI_Reduce_scatter_block(const void *sendbuf, void *recvbuf, int recvcount,
                             MPI_Datatype datatype, MPI_Op op, MPI_Comm comm)
{
    return reduce_scatter(CALL(), sendbuf, recvbuf, EVEN_SHARES(recvcount), datatype, op, comm,
                          BLOCKING);
}

int MPI_Reduce_scatter_block_c(const void *sendbuf, void *recvbuf, MPI_Count recvcount,
                               MPI_Datatype datatype, MPI_Op op, MPI_Comm comm)
{
    return reduce_scatter(CALL(), sendbuf, recvbuf, EVEN_SHARES(recvcount), datatype, op, comm,
                          BLOCKING);
}

int MPI_Ireduce_scatter_block(const void *sendbuf, void *recvbuf, int recvcount,
                              MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Request *request)
{
    return reduce_scatter(CALL(), sendbuf, recvbuf, EVEN_SHARES(recvcount), datatype, op, comm,
                          NONBLOCKING(request));
}

int MPI_Ireduce_scatter_block_c(const void *sendbuf, void *recvbuf, MPI_Count recvcount,
                                MPI_Datatype datatype, MPI_Op op, MPI_Comm comm,
                                MPI_Request *request)
{
    return reduce_scatter(CALL(), sendbuf, recvbuf, EVEN_SHARES(recvcount), datatype, op, comm,
                          NONBLOCKING(request));
}

int MPI_Reduce_scatter_block_init(const void *sendbuf, void *recvbuf, int recvcount,
                                  MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Info info,
                                  MPI_Request *request)
{
    return reduce_scatter(CALL(), sendbuf, recvbuf, EVEN_SHARES(recvcount), datatype, op, comm,
                          PERSISTENT(info, request));
}

int MPI_Reduce_scatter_block_init_c(const void *sendbuf, void *recvbuf, MPI_Count recvcount,
                                    MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Info info,
                                    MPI_Request *request)
{
    return reduce_scatter(CALL(), sendbuf, recvbuf, EVEN_SHARES(recvcount), datatype, op, comm,
                          PERSISTENT(info, request));
}
