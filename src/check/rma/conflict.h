/* Which accesses to a window may not be concurrent, and the words for them. */
#ifndef CHECK_RMA_CONFLICT_H
#define CHECK_RMA_CONFLICT_H

#include "check/finding.h"
#include "check/rma/state.h"

/* In place of an operation's index. */
enum { OP_COMPARE_AND_SWAP = OP_PREDEFINED_END };

/* Tells a finding, unless these two may be concurrent. They overlap, and one of them writes. */
void conflict_judge(const struct window *window, int target, const struct byte_access *one,
                    const struct byte_access *other);

/* Whether a lock keeps apart accesses with these traits. */
static inline bool traits_exclude(uint16_t one, uint16_t other)
{
    return (one & other & ACCESS_IS_LOCKED) && ((one | other) & ACCESS_IS_EXCLUSIVE);
}

void finding_add_access(struct finding *finding, const struct window *window,
                        const struct byte_access *access);

#endif
