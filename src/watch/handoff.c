#include "watch/handoff.h"

#include "os/futex.h"

#include <string.h>

enum { SLOT_FREE, SLOT_FILLING, SLOT_FULL };

bool handoff_post(struct handoff *handoff, int process, struct packed_copy copy, int64_t now_ns)
{
    assert(copy.bytes <= PACKED_COPY_LIMIT_BYTES);
    for (int at = 0; at < HANDOFF_SLOT_COUNT; at++) {
        struct handoff_slot *slot = &handoff->slots[at];
        if (!atomic_compare_exchange_strong(&slot->state, &(uint32_t){SLOT_FREE}, SLOT_FILLING))
            continue;
        slot->process = process;
        slot->bytes = (uint32_t)copy.bytes;
        slot->arrived_ns = now_ns;
        memcpy(handoff->contents[at], copy.data, copy.bytes);
        atomic_store(&slot->state, SLOT_FULL);
        atomic_fetch_add(&handoff->post_count, 1);
        futex_wake_all(&handoff->post_count);
        return true;
    }
    return false;
}

static bool is_empty(const struct handoff *handoff)
{
    for (int at = 0; at < HANDOFF_SLOT_COUNT; at++)
        if (atomic_load(&handoff->slots[at].state) == SLOT_FULL)
            return false;
    return true;
}

void handoff_empty(struct handoff *handoff, int64_t patience_ns,
                   void (*take)(void *taker, int process, struct packed_copy copy,
                                int64_t arrived_ns),
                   void *taker)
{
    uint32_t post_count = atomic_load(&handoff->post_count);
    if (patience_ns > 0 && is_empty(handoff))
        futex_wait(&handoff->post_count, post_count, patience_ns);
    for (int at = 0; at < HANDOFF_SLOT_COUNT; at++) {
        struct handoff_slot *slot = &handoff->slots[at];
        if (atomic_load(&slot->state) != SLOT_FULL)
            continue;
        struct packed_copy copy = {handoff->contents[at],
                                   MIN(slot->bytes, PACKED_COPY_LIMIT_BYTES)};
        take(taker, slot->process, copy, slot->arrived_ns);
        atomic_store(&slot->state, SLOT_FREE);
    }
}
