/* The descriptions of very many ranks, in little memory.
 *
 * Ranks that stand in the same place share one description. Those that a report could name, or
 * whose arguments it could show, keep their own, so it reads as if all had. Past so many places,
 * ranks have no description, as if they had not answered. */
#ifndef STALL_LIKENESS_H
#define STALL_LIKENESS_H

#include "base/map.h"
#include "stall/analysis.h"

enum { LIKENESS_LIMIT = 256 }; /* places of causes, and as many of bystanders */

/* All zeros is empty. */
struct likenesses {
    struct wait_description **by_rank;
    struct map places[2]; /* of causes, and of bystanders */
};

/* Once for a stuck rank, in any order. */
void likenesses_add(struct likenesses *likenesses, const struct analysis *analysis, int rank,
                    const struct wait_description *description);

/* By rank, for a report. Valid until the next call here. */
struct wait_description *const *likenesses_descriptions(struct likenesses *likenesses,
                                                        const struct analysis *analysis);

void likenesses_destroy(struct likenesses *likenesses);

#endif
