#include "coll/board.h"

#include "coll/tree.h"

/* The root copies one piece in while the others copy the one before out. */
#define BCAST_PIECE_BYTES (32 * KIB)

/* Up to this much from all ranks together, a root combines everything by itself. */
#define ROOT_COMBINES_BYTES (32 * KIB)

void board_barrier(struct board *board, const struct ticket *ticket)
{
    struct visit visit = visit_begin(board, ticket, 0);
    visit_meet_bare(&visit);
}

bool board_bcast(struct board *board, const struct ticket *ticket, const struct buffer *data,
                 int root, bool is_sound)
{
    struct visit visit = visit_begin(board, ticket, data->bytes);
    bool agree = true;
    size_t offset = 0;
    do {
        size_t bytes = MIN(BCAST_PIECE_BYTES, data->bytes - offset);
        visit_make_room(&visit, bytes, 1);
        struct round round = round_take(board, bytes, 1);
        char *cell = round_cell(&round, bytes > POST_DATA_BYTES ? 0 : root);
        if (board->rank == root) {
            buffer_read(data, offset, cell, bytes);
            post_publish(&visit, &round.posts[root], is_sound ? visit.length : POST_UNSOUND);
            visit_wake_all(&visit);
        } else if (visit_await(&visit, &round, root, 1)) {
            buffer_write(data, offset, cell, bytes);
        } else if (round.posts[root].length == POST_UNSOUND) {
            agree = false;
        } else {
            return false;
        }
        offset += bytes;
    } while (offset < data->bytes);
    return agree;
}

static bool allreduce_whole(const struct visit *visit, const struct reduction *reduction,
                            size_t bytes)
{
    struct board *board = visit->board;
    if (bytes > POST_DATA_BYTES)
        visit_make_room(visit, bytes, board->level_count * (board->size + 1));
    struct round round = round_take(board, bytes, board->size + 1);
    elements_copy(reduction, round_cell(&round, board->rank), reduction->input);
    return visit_meet(visit, &round, reduction);
}

static bool reduce_whole(const struct visit *visit, const struct reduction *reduction, size_t bytes,
                         int root)
{
    struct board *board = visit->board;
    visit_make_room(visit, bytes, board->size);
    struct round round = round_take(board, bytes, board->size);
    struct operands operands = {.round = &round, .count = board->size};
    if (board->rank == root && reduction->input != reduction->output)
        operands.own = reduction->input;
    else
        elements_copy(reduction, round_cell(&round, board->rank), reduction->input);
    post_publish(visit, &round.posts[board->rank], visit->length);
    if (board->rank != root) {
        msg_wake(process_msg, board->processes[root]);
        return true;
    }
    if (!visit_await(visit, &round, 0, board->size))
        return false;
    operands_combine(board, &operands, reduction, reduction->output);
    return true;
}

/* A large reduction goes in chunks, of which each rank combines one share. A rank's cell has room
 * for a chunk. It puts its input for each share there, and the rank that combines the share writes
 * the result over it. Lines thus cross between cores only when they carry something. */
struct shares {
    struct board *board;
    const struct reduction *whole;
    size_t count, bytes; /* of one */
    int root;
};

static bool shares_go_to(const struct shares *shares, int rank)
{
    return shares->root == RANK_ANY || shares->root == rank;
}

/* Its count is zero past the end of the data. */
static struct reduction share_of(const struct shares *shares, size_t chunk, int rank)
{
    size_t first = (chunk * shares->board->size + rank) * shares->count;
    return reduction_part(shares->whole, MIN(first, shares->whole->count), shares->count);
}

static char *share_room(const struct shares *shares, const struct round *round, int cell, int rank)
{
    return round_cell(round, cell) + rank * shares->bytes;
}

static void shares_give(const struct shares *shares, size_t chunk, const struct round *round)
{
    const struct board *board = shares->board;
    for (int i = 1; i < board->size; i++) {
        int rank = ring_step(board->rank, i, board->size);
        struct reduction share = share_of(shares, chunk, rank);
        elements_copy(&share, share_room(shares, round, board->rank, rank), share.input);
    }
}

static void shares_combine(const struct shares *shares, size_t chunk, const struct round *round)
{
    const struct board *board = shares->board;
    struct reduction share = share_of(shares, chunk, board->rank);
    struct operands operands = {round, NULL, board->size, board->rank * shares->bytes, share.input};
    char *result = share_room(shares, round, board->rank, board->rank);
    if (shares_go_to(shares, board->rank) && share.output != share.input)
        result = share.output;
    operands_combine(board, &operands, &share, result);
    for (int rank = 0; rank < board->size; rank++) {
        char *to =
            rank == board->rank ? share.output : share_room(shares, round, rank, board->rank);
        if (shares_go_to(shares, rank) && to != result)
            elements_copy(&share, to, result);
    }
}

static void shares_collect(const struct shares *shares, size_t chunk, const struct round *round)
{
    const struct board *board = shares->board;
    for (int i = 1; shares_go_to(shares, board->rank) && i < board->size; i++) {
        int rank = ring_step(board->rank, i, board->size);
        struct reduction share = share_of(shares, chunk, rank);
        elements_copy(&share, share.output, share_room(shares, round, board->rank, rank));
    }
}

/* In each epoch a rank collects one chunk from its cell, gives the next but one there, and combines
 * the one between, which is in the other bank. So the cells must lie alike in every epoch. */
static NOINLINE bool reduce_by_shares(const struct visit *visit, const struct reduction *reduction,
                                      int root)
{
    struct board *board = visit->board;
    size_t size = (size_t)board->size, extent = (size_t)reduction->type->extent;
    size_t count = MIN(board->share_bytes / extent, (reduction->count + size - 1) / size);
    struct shares shares = {board, reduction, count, round_up(count * extent, CACHE_LINE_BYTES),
                            root};
    size_t chunk_count = (reduction->count + count * size - 1) / (count * size);

    if (board->round_count > 0)
        visit_meet_bare(visit);
    struct round previous = {0};
    for (size_t chunk = 0; chunk < chunk_count + 2; chunk++) {
        struct round round = round_take(board, shares.bytes * size, board->size);
        if (chunk >= 2)
            shares_collect(&shares, chunk - 2, &round);
        if (chunk < chunk_count)
            shares_give(&shares, chunk, &round);
        if (chunk >= 1 && chunk <= chunk_count)
            shares_combine(&shares, chunk - 1, &previous);
        if (!visit_meet(visit, &round, NULL))
            return false;
        previous = round;
    }
    return true;
}

bool board_reduce(struct board *board, const struct ticket *ticket,
                  const struct reduction *reduction, int root)
{
    size_t bytes = reduction->count * reduction->type->extent;
    struct visit visit = visit_begin(board, ticket, bytes);
    bool is_small = bytes <= board->whole_limit_bytes;
    if (LIKELY(root == RANK_ANY && is_small))
        return allreduce_whole(&visit, reduction, bytes);
    if (root != RANK_ANY && (is_small || bytes * board->size <= ROOT_COMBINES_BYTES))
        return reduce_whole(&visit, reduction, bytes, root);
    return reduce_by_shares(&visit, reduction, root);
}

bool board_exchange(struct board *board, const struct ticket *ticket, const struct blocks *outgoing,
                    int block_count, const struct blocks *incoming)
{
    size_t bytes = incoming->first.bytes, given_bytes = outgoing->first.bytes;
    struct visit visit = visit_begin(board, ticket, bytes);
    if (given_bytes != bytes)
        visit.length = POST_UNSOUND;
    visit_make_room(&visit, bytes * block_count, board->size);
    struct round round = round_take(board, bytes * block_count, board->size);
    for (int i = 0; i < block_count; i++) {
        struct buffer block = blocks_at(outgoing, i);
        buffer_read(&block, 0, round_cell(&round, board->rank) + i * bytes,
                    MIN(bytes, given_bytes));
    }
    size_t offset = block_count > 1 ? board->rank * bytes : 0;
    struct buffer own = blocks_at(incoming, board->rank);
    if (given_bytes == bytes)
        buffer_write(&own, 0, round_cell(&round, board->rank) + offset, bytes);
    if (!visit_meet(&visit, &round, NULL) || given_bytes != bytes)
        return false;
    for (int rank = 0; rank < board->size; rank++) {
        struct buffer block = blocks_at(incoming, rank);
        if (rank != board->rank)
            buffer_write(&block, 0, round_cell(&round, rank) + offset, bytes);
    }
    return true;
}
