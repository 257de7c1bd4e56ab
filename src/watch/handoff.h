/* How other hosts' profiles pass from the ranks that fetch them to the report's writer: a few slots
 * in shared memory. Any rank posts, and only the writer takes. All zeros is empty. When it is full
 * a copy is refused, and is fetched again later. */
#ifndef WATCH_HANDOFF_H
#define WATCH_HANDOFF_H

#include "watch/rank_copy.h"

enum { HANDOFF_SLOT_COUNT = 128 };

struct handoff {
    _Atomic uint32_t post_count; /* the writer sleeps on it */

    /* A slot's state says who may write the rest of it. */
    struct handoff_slot {
        _Atomic uint32_t state;
        int32_t process;
        uint32_t bytes;
        int64_t arrived_ns;
    } slots[HANDOFF_SLOT_COUNT];
    unsigned char contents[HANDOFF_SLOT_COUNT][PACKED_COPY_LIMIT_BYTES];
};

/* False if it is full. */
bool handoff_post(struct handoff *handoff, int process, struct packed_copy copy, int64_t now_ns);

/* Gives each copy to `take`, in any order. If there is none, it waits up to that long for one. */
void handoff_empty(struct handoff *handoff, int64_t patience_ns,
                   void (*take)(void *taker, int process, struct packed_copy copy,
                                int64_t arrived_ns),
                   void *taker);

#endif
