/* Partitioned communication. */
#include "p2p/partitioned.h"
#include "api/args/comm.h"
#include "api/args/object.h"
#include "api/args/request.h"
#include "api/args/type.h"
#include "check/partitioned.h"

static void partitioned_destroy(void *partitioned)
{
    partitioned_comm_release(partitioned);
}

static struct partitioned_comm *comm_partitioned(struct comm *comm)
{
    if (!comm->partitioned.state) {
        struct partitioned_comm *partitioned =
            partitioned_comm_open(process_msg, comm->first_id + COMM_CONTEXT_SPARE, comm->peers,
                                  comm->rank, rank_map_process(comm->local, comm->rank));
        comm->partitioned = (struct extension){partitioned, partitioned_destroy};
    }
    return comm->partitioned.state;
}

static struct buffer arg_partitions(struct call *call, const void *buf, int partitions,
                                    MPI_Count count, MPI_Datatype type)
{
    MPI_Count total = 0;
    arg_count(call, count, "count");
    if (partitions <= 0)
        call_fail(call, ERR_ARG, "partitions is %d; there must be at least one", partitions);
    else if (__builtin_mul_overflow(count, partitions, &total))
        call_fail(call, ERR_COUNT, "%d partitions of %lld elements are too many to count",
                  partitions, (long long)count);
    return arg_buffer(call, buf, total, type);
}

int MPI_Psend_init(const void *buf, int partitions, MPI_Count count, MPI_Datatype type, int dest,
                   int tag, MPI_Comm handle, MPI_Info info, MPI_Request *request)
{
    struct call *call = CALL();
    struct comm *comm = arg_comm(call, handle);
    struct buffer data = arg_partitions(call, buf, partitions, count, type);
    struct envelope to = arg_destination(call, comm, dest, tag);
    arg_info(call, info);
    arg_pointer(call, request, "request");

    if (!call_ok(call))
        return call_finish(call);
    struct request *made = partitioned_send_create(comm_partitioned(comm), &to, &data, partitions);
    if (call_is_checked(call))
        check_partitioned_made(
            made, comm, &(struct exchange_half){to, typed_array_of(buf, partitions * count, type)},
            partitions, true);
    *request = request_hand_out(made);
    return call_finish(call);
}

int MPI_Precv_init(void *buf, int partitions, MPI_Count count, MPI_Datatype type, int source,
                   int tag, MPI_Comm handle, MPI_Info info, MPI_Request *request)
{
    struct call *call = CALL();
    struct comm *comm = arg_comm(call, handle);
    struct buffer data = arg_partitions(call, buf, partitions, count, type);
    struct envelope from = arg_source(call, comm, source, tag);
    if (from.rank == RANK_ANY)
        call_fail(call, ERR_RANK, "source is MPI_ANY_SOURCE; a partitioned receive needs a rank");
    if (from.tag == TAG_ANY)
        call_fail(call, ERR_TAG, "tag is MPI_ANY_TAG; a partitioned receive needs an exact tag");
    arg_info(call, info);
    arg_pointer(call, request, "request");

    if (!call_ok(call))
        return call_finish(call);
    struct request *made =
        partitioned_receive_create(comm_partitioned(comm), &from, &data, partitions);
    if (call_is_checked(call))
        check_partitioned_made(
            made, comm,
            &(struct exchange_half){from, typed_array_of(buf, partitions * count, type)},
            partitions, false);
    *request = request_hand_out(made);
    return call_finish(call);
}

static int mark_range(struct call *call, int low, int high, MPI_Request handle)
{
    struct request *request = arg_request(call, handle);
    if (low > high)
        call_fail(call, ERR_ARG, "partition_low is %d, above partition_high, %d", low, high);
    if (call_ok(call))
        call->error = partitioned_mark_ready(request, NULL, low, (size_t)((int64_t)high - low + 1));
    for (int i = low; call_is_checked(call) && call_ok(call) && i <= high; i++)
        check_partition_ready(request, i);
    return call_finish(call);
}

int MPI_Pready(int partition, MPI_Request request)
{
    return mark_range(CALL(), partition, partition, request);
}

int MPI_Pready_range(int partition_low, int partition_high, MPI_Request request)
{
    return mark_range(CALL(), partition_low, partition_high, request);
}

int MPI_Pready_list(int length, const int partitions[], MPI_Request handle)
{
    struct call *call = CALL();
    struct request *request = arg_request(call, handle);
    size_t count = arg_count(call, length, "length");
    if (count > 0)
        arg_pointer(call, partitions, "array_of_partitions");
    if (call_ok(call))
        call->error = partitioned_mark_ready(request, partitions, 0, count);
    for (size_t i = 0; call_is_checked(call) && call_ok(call) && i < count; i++)
        check_partition_ready(request, partitions[i]);
    return call_finish(call);
}

int MPI_Parrived(MPI_Request handle, int partition, int *flag)
{
    struct call *call = CALL();
    struct request *request = handle == MPI_REQUEST_NULL ? NULL : arg_request(call, handle);
    arg_pointer(call, flag, "flag");

    bool has_arrived = true;
    if (call_ok(call) && request)
        call->error = partitioned_test_arrived(request, partition, &has_arrived);
    if (call_is_checked(call) && call_ok(call) && request && has_arrived)
        check_partition_arrived(request, partition);
    if (call_ok(call))
        *flag = has_arrived;
    return call_finish(call);
}
