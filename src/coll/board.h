/* Blocking collectives through memory that a team's ranks on one host share: a board.
 * coll/post.h tells how a board works. Roots are numbered within the party that has the board, and
 * a result of false means that the ranks gave different sizes. */
#ifndef COLL_BOARD_H
#define COLL_BOARD_H

#include "coll/post.h"

struct schedule;

/* A board costs some system calls in every rank, so a team first has to show that it is in use. */
enum { BOARD_FIRST_TRY = 16 };
#define BOARD_NEVER UINT64_MAX

/* Collective over the team's ranks on this host. Gives their party a board, unless one of them
 * cannot have it, and tells the team when to try again. */
void board_set_up(struct schedule *schedule);
void board_close(struct board *board);

void board_barrier(struct board *board, const struct ticket *ticket);

/* Between two ranks, a message needs no more copies than the board does, and often one fewer. */
static inline bool board_can_bcast(const struct board *board, size_t bytes)
{
    return board->size > 2 || bytes <= 4 * KIB;
}

/* A root whose data is not `sound` makes the others fail. */
bool board_bcast(struct board *board, const struct ticket *ticket, const struct buffer *data,
                 int root, bool is_sound);

/* Elements lie on the board as they do in an array, so they must not overlap or be far apart. */
static inline bool board_can_reduce(const struct board *board, const struct reduction *reduction)
{
    const struct datatype *type = reduction->type;
    if (type->true_lb != 0 || type->true_extent > type->extent || type->extent > SHARE_LEAST_BYTES)
        return false;
    return board->share_bytes >= SHARE_LEAST_BYTES ||
           reduction->count * (size_t)type->extent <= board->whole_limit_bytes;
}

/* With RANK_ANY as the root, every rank gets the result. There must be some data. */
bool board_reduce(struct board *board, const struct ticket *ticket,
                  const struct reduction *reduction, int root);

/* Each rank gives `block_count` blocks: one for all ranks, or one for each. */
static inline bool board_can_exchange(const struct board *board, size_t block_bytes,
                                      int block_count)
{
    return block_bytes <= 8 * KIB && block_bytes * block_count <= board->cell_limit_bytes;
}

bool board_exchange(struct board *board, const struct ticket *ticket, const struct blocks *outgoing,
                    int block_count, const struct blocks *incoming);

#endif
