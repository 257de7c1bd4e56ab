#include "check/partitioned.h"

#include "base/map.h"
#include "check/in_use.h"
#include "check/pairing.h"

/* Only the first are followed. */
enum { PARTITION_LIMIT = 256 };

struct partition_uses {
    struct typed_array first; /* holds its datatype */
    bool is_send;
    int count;
    struct buffer_use uses[];
};

static struct map by_request;

/* These are matched in the order in which they are made, apart from other messages. */
static void pair(const struct comm *comm, const struct exchange_half *whole, bool is_send)
{
    const struct check_site *site = check_site();
    struct lane_name name = {comm->first_id + COMM_CONTEXT_SPARE,
                             rank_map_process(comm->peers, whole->peer.rank), whole->peer.tag};
    check_array(site, &whole->array);
    if (is_send) {
        pairing_announce(&name, site, &whole->array, SENT_PARTITIONED, 0);
        return;
    }
    struct outcome outcome = {.source = whole->peer.rank, .tag = whole->peer.tag};
    struct receipt *receipt = receipt_post(&name, comm->peers, &outcome, RECEIPT_PENDING, 0);
    receipt_describe(receipt, site, &whole->array);
    receipt_settle(receipt);
    receipt_release(receipt);
}

void check_partitioned_made(const struct request *request, const struct comm *comm,
                            const struct exchange_half *whole, int partition_count, bool is_send)
{
    if (whole->peer.rank == RANK_NONE)
        return;
    pair(comm, whole, is_send);
    int count = MIN(partition_count, PARTITION_LIMIT);
    struct partition_uses *partitions =
        memory_zeroed(1, sizeof *partitions + (size_t)count * sizeof *partitions->uses);
    *partitions = (struct partition_uses){whole->array, is_send, count};
    partitions->first.count /= (size_t)partition_count;
    datatype_hold(whole->array.type);
    map_set(&by_request, request->index, partitions);
}

static void begin_use(struct partition_uses *partitions, const struct check_site *site, int index)
{
    struct typed_array array = partitions->first;
    array.address = datatype_step(array.type, array.address, index * (ptrdiff_t)array.count);
    struct buffer data = typed_array_data(&array);
    use_begin(&partitions->uses[index], site, &data,
              USE_PENDING | (partitions->is_send ? 0 : USE_WRITES));
}

void check_partitioned_started(const struct request *request)
{
    struct partition_uses *partitions = map_get(&by_request, request->index);
    if (!partitions || partitions->is_send)
        return;
    const struct check_site *site = check_site();
    for (int i = 0; i < partitions->count; i++)
        begin_use(partitions, site, i);
}

void check_partition_ready(const struct request *request, int partition)
{
    struct partition_uses *partitions = map_get(&by_request, request->index);
    if (partitions && partition < partitions->count)
        begin_use(partitions, check_site(), partition);
}

void check_partition_arrived(const struct request *request, int partition)
{
    struct partition_uses *partitions = map_get(&by_request, request->index);
    if (partitions && partition < partitions->count)
        use_end(&partitions->uses[partition]);
}

void check_partitioned_over(const struct request *request)
{
    struct partition_uses *partitions = map_get(&by_request, request->index);
    for (int i = 0; partitions && i < partitions->count; i++)
        use_end(&partitions->uses[i]);
}

static void destroy(struct partition_uses *partitions)
{
    for (int i = 0; i < partitions->count; i++)
        use_abandon(&partitions->uses[i]);
    datatype_release(partitions->first.type);
    free(partitions);
}

void check_partitioned_free(const struct request *request)
{
    struct partition_uses *partitions = map_get(&by_request, request->index);
    if (!partitions)
        return;
    destroy(partitions);
    map_remove(&by_request, request->index);
}

void check_partitioned_stop(void)
{
    for (size_t i = 0; i < by_request.capacity; i++)
        if (by_request.entries[i].value)
            destroy(by_request.entries[i].value);
    map_destroy(&by_request);
}
