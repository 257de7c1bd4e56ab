/* Choosing the ranks that a large job's page shows by name, and folding the others into one. */
#ifndef TOOLS_WEIR_FOLD_H
#define TOOLS_WEIR_FOLD_H

#include "base/map.h"
#include "tools/weir/recording.h"

#include <jansson.h>

/* The page of a job with more is folded. */
enum { PAGE_RANK_LIMIT = 1024 };

struct fold {
    const struct recording *recording;
    bool *is_named;   /* by rank */
    struct map kinds; /* of adapter and budget, that a named rank stands for */

    /* Of the others: the most that any held, and how many held any. */
    struct profile *timeline;
    int unexpected_count, spill_count;
};

void fold_begin(struct fold *fold, const struct recording *recording);

/* For each rank. False if the page needs it by name. */
bool fold_absorb(struct fold *fold, int rank, const struct loaded_rank *loaded);

/* Returns the page's `folded`. */
json_t *fold_end(struct fold *fold);

#endif
