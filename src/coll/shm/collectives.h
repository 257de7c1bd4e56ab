/* Blocking collectives through a shared area. Roots are numbered within the subgroup that has the
 * area, and a result of false means that the ranks gave different sizes. */
#ifndef COLL_SHM_COLLECTIVES_H
#define COLL_SHM_COLLECTIVES_H

#include "coll/shm/slot.h"

/* Of a large reduction; smaller shares do not pay for the syncs. */
enum { SHARE_LEAST_BYTES = 512 };

void shm_barrier(struct shm_area *area, const struct collective_id *id);

/* Between two ranks, a message needs no more copies than the area does, and often one fewer. */
static inline bool shm_can_bcast(const struct shm_area *area, size_t bytes)
{
    return area->size > 2 || bytes <= 4 * KIB;
}

/* A root whose data is not valid makes the others fail. */
bool shm_bcast(struct shm_area *area, const struct collective_id *id, const struct buffer *data,
               int root, bool is_valid);

/* Elements lie in the area as they do in an array, so they must not overlap or be far apart. */
static inline bool shm_can_reduce(const struct shm_area *area, const struct reduction *reduction,
                                  int root)
{
    const struct datatype *type = reduction->type;
    size_t bytes = reduction->count * (size_t)type->extent;
    /* A pair does a sixth better with one exchange of messages, while they need no rendezvous. */
    if (area->size == 2 && area->is_flat && root == RANK_ANY && bytes > KIB && bytes <= 64 * KIB)
        return false;
    if (type->true_lb != 0 || type->true_extent > type->extent || type->extent > SHARE_LEAST_BYTES)
        return false;
    if (bytes <= area->whole_limit_bytes)
        return true;
    /* A rank deals with every other's share, so among many, short ones lose to a tree. */
    bool shares_are_short = area->level_count > 1 && bytes < (size_t)area->size * KIB;
    return area->share_bytes >= SHARE_LEAST_BYTES && (area->is_oversubscribed || !shares_are_short);
}

/* With RANK_ANY as the root, every rank gets the result. There must be some data. */
bool shm_reduce(struct shm_area *area, const struct collective_id *id,
                const struct reduction *reduction, int root);

/* Each rank gives `block_count` blocks: one for all ranks, or one for each. */
static inline bool shm_can_exchange(const struct shm_area *area, size_t block_bytes,
                                    int block_count)
{
    return block_bytes <= 8 * KIB && block_bytes * block_count <= area->cell_limit_bytes;
}

bool shm_exchange(struct shm_area *area, const struct collective_id *id,
                  const struct blocks *outgoing, int block_count, const struct blocks *incoming);

#endif
