#include "coll/shm/collectives.h"

#include "coll/tree.h"

/* The root copies one piece in while the others copy the one before out. */
#define BCAST_PIECE_BYTES (32 * KIB)

/* Up to this much from all ranks together, a root combines everything by itself. */
#define ROOT_COMBINES_BYTES (32 * KIB)

/* A result of this size is still in the first-level cache when it is copied to the others. */
#define COMBINED_PART_BYTES (8 * KIB)

void shm_barrier(struct shm_area *area, const struct collective_id *id)
{
    struct shm_operation operation = shm_operation_begin(area, id, 0);
    shm_sync_bare(&operation);
}

bool shm_bcast(struct shm_area *area, const struct collective_id *id, const struct buffer *data,
               int root, bool is_valid)
{
    struct shm_operation operation = shm_operation_begin(area, id, data->bytes);
    bool agree = true;
    size_t offset = 0;
    do {
        size_t bytes = MIN(BCAST_PIECE_BYTES, data->bytes - offset);
        shm_make_room(&operation, bytes, 1);
        struct shm_round round = round_take(area, bytes, 1);
        char *cell = round_cell(&round, bytes > SLOT_DATA_BYTES ? 0 : root);
        if (area->rank == root) {
            buffer_read(data, offset, cell, bytes);
            slot_publish(&operation, &round.slots[root],
                         is_valid ? operation.length : SLOT_MISMATCH);
            shm_wake_all(&operation);
        } else if (shm_await(&operation, &round, root, 1)) {
            buffer_write(data, offset, cell, bytes);
        } else if (round.slots[root].length == SLOT_MISMATCH) {
            agree = false;
        } else {
            return false;
        }
        offset += bytes;
    } while (offset < data->bytes);
    return agree;
}

static bool allreduce_whole(const struct shm_operation *operation,
                            const struct reduction *reduction, size_t bytes)
{
    struct shm_area *area = operation->area;
    if (bytes > SLOT_DATA_BYTES)
        shm_make_room(operation, bytes, area->level_count * (area->size + 1));
    struct shm_round round = round_take(area, bytes, area->size + 1);
    round_swap_cells(area, &round, bytes);
    elements_copy(reduction, round_cell(&round, area->rank), reduction->input);
    return shm_sync(operation, &round, reduction);
}

static bool reduce_whole(const struct shm_operation *operation, const struct reduction *reduction,
                         size_t bytes, int root)
{
    struct shm_area *area = operation->area;
    shm_make_room(operation, bytes, area->size);
    struct shm_round round = round_take(area, bytes, area->size);
    struct shm_operands operands = {.round = &round, .count = area->size};
    if (area->rank == root && reduction->input != reduction->output)
        operands.own = reduction->input;
    else
        elements_copy(reduction, round_cell(&round, area->rank), reduction->input);
    slot_publish(operation, &round.slots[area->rank], operation->length);
    if (area->rank != root) {
        msg_wake(process_msg, area->processes[root]);
        return true;
    }
    if (!shm_await(operation, &round, 0, area->size))
        return false;
    operands_combine(area, &operands, reduction, reduction->output);
    return true;
}

/* A large reduction goes in chunks, of which each rank combines one share. A rank's cell has room
 * for a chunk. It puts its input for each share there, and the rank that combines the share writes
 * the result over it. Lines thus cross between cores only when they carry something. */
struct shm_shares {
    struct shm_area *area;
    const struct reduction *whole;
    size_t count, bytes; /* of one */
    int root;
};

static bool shares_go_to(const struct shm_shares *shares, int rank)
{
    return shares->root == RANK_ANY || shares->root == rank;
}

/* Its count is zero past the end of the data. */
static struct reduction share_of(const struct shm_shares *shares, size_t chunk, int rank)
{
    size_t first = (chunk * shares->area->size + rank) * shares->count;
    return reduction_part(shares->whole, MIN(first, shares->whole->count), shares->count);
}

static char *share_room(const struct shm_shares *shares, const struct shm_round *round, int cell,
                        int rank)
{
    return round_cell(round, cell) + rank * shares->bytes;
}

static void shares_give(const struct shm_shares *shares, size_t chunk,
                        const struct shm_round *round)
{
    const struct shm_area *area = shares->area;
    for (int i = 1; i < area->size; i++) {
        int rank = ring_step(area->rank, i, area->size);
        struct reduction share = share_of(shares, chunk, rank);
        elements_copy(&share, share_room(shares, round, area->rank, rank), share.input);
    }
}

/* The part of this rank's share that lies `at` bytes into it. */
static void share_combine(const struct shm_shares *shares, const struct reduction *part, size_t at,
                          const struct shm_round *round)
{
    const struct shm_area *area = shares->area;
    struct shm_operands operands = {round, NULL, area->size, area->rank * shares->bytes + at,
                                    part->input};
    char *result = share_room(shares, round, area->rank, area->rank) + at;
    if (shares_go_to(shares, area->rank) && part->output != part->input)
        result = part->output;
    operands_combine(area, &operands, part, result);
    for (int rank = 0; rank < area->size; rank++) {
        char *to =
            rank == area->rank ? part->output : share_room(shares, round, rank, area->rank) + at;
        if (shares_go_to(shares, rank) && to != result)
            elements_copy(part, to, result);
    }
}

static void shares_combine(const struct shm_shares *shares, size_t chunk,
                           const struct shm_round *round)
{
    struct reduction share = share_of(shares, chunk, shares->area->rank);
    size_t extent = (size_t)share.type->extent, step = COMBINED_PART_BYTES / extent;
    for (size_t first = 0; first < share.count; first += step) {
        struct reduction part = reduction_part(&share, first, step);
        share_combine(shares, &part, first * extent, round);
    }
}

static void shares_collect(const struct shm_shares *shares, size_t chunk,
                           const struct shm_round *round)
{
    const struct shm_area *area = shares->area;
    for (int i = 1; shares_go_to(shares, area->rank) && i < area->size; i++) {
        int rank = ring_step(area->rank, i, area->size);
        struct reduction share = share_of(shares, chunk, rank);
        elements_fetch(&share, share.output, share_room(shares, round, area->rank, rank));
    }
}

/* In each epoch a rank collects one chunk from its cell, gives the next but one there, and combines
 * the one between, which is in the other bank. So the cells must lie alike in every epoch. */
static NOINLINE bool reduce_by_shares(const struct shm_operation *operation,
                                      const struct reduction *reduction, int root)
{
    struct shm_area *area = operation->area;
    size_t size = (size_t)area->size, extent = (size_t)reduction->type->extent;
    size_t count = MIN(area->share_bytes / extent, (reduction->count + size - 1) / size);
    struct shm_shares shares = {area, reduction, count, round_up(count * extent, CACHE_LINE_BYTES),
                                root};
    size_t chunk_count = (reduction->count + count * size - 1) / (count * size);

    if (area->round_count > 0)
        shm_sync_bare(operation);
    struct shm_round previous = {0};
    for (size_t chunk = 0; chunk < chunk_count + 2; chunk++) {
        struct shm_round round = round_take(area, shares.bytes * size, area->size);
        if (chunk >= 2)
            shares_collect(&shares, chunk - 2, &round);
        if (chunk < chunk_count)
            shares_give(&shares, chunk, &round);
        if (chunk >= 1 && chunk <= chunk_count)
            shares_combine(&shares, chunk - 1, &previous);
        if (!shm_sync(operation, &round, NULL))
            return false;
        previous = round;
    }
    return true;
}

bool shm_reduce(struct shm_area *area, const struct collective_id *id,
                const struct reduction *reduction, int root)
{
    size_t bytes = reduction->count * reduction->type->extent;
    struct shm_operation operation = shm_operation_begin(area, id, bytes);
    bool is_small = bytes <= area->whole_limit_bytes;
    if (LIKELY(root == RANK_ANY && is_small))
        return allreduce_whole(&operation, reduction, bytes);
    if (root != RANK_ANY && (is_small || bytes * area->size <= ROOT_COMBINES_BYTES))
        return reduce_whole(&operation, reduction, bytes, root);
    return reduce_by_shares(&operation, reduction, root);
}

bool shm_exchange(struct shm_area *area, const struct collective_id *id,
                  const struct blocks *outgoing, int block_count, const struct blocks *incoming)
{
    size_t bytes = incoming->first.bytes, given_bytes = outgoing->first.bytes;
    struct shm_operation operation = shm_operation_begin(area, id, bytes);
    if (given_bytes != bytes)
        operation.length = SLOT_MISMATCH;
    shm_make_room(&operation, bytes * block_count, area->size);
    struct shm_round round = round_take(area, bytes * block_count, area->size);
    round_swap_cells(area, &round, bytes * block_count);
    for (int i = 0; i < block_count; i++) {
        struct buffer block = blocks_at(outgoing, i);
        buffer_read(&block, 0, round_cell(&round, area->rank) + i * bytes, MIN(bytes, given_bytes));
    }
    size_t offset = block_count > 1 ? area->rank * bytes : 0;
    struct buffer own = blocks_at(incoming, area->rank);
    if (given_bytes == bytes)
        buffer_write(&own, 0, round_cell(&round, area->rank) + offset, bytes);
    if (!shm_sync(&operation, &round, NULL) || given_bytes != bytes)
        return false;
    for (int rank = 0; rank < area->size; rank++) {
        struct buffer block = blocks_at(incoming, rank);
        if (rank != area->rank)
            buffer_write(&block, 0, round_cell(&round, rank) + offset, bytes);
    }
    return true;
}
