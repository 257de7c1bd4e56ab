/* What could order this process's accesses with those of another.
 *
 * One access comes before another only if its process does something afterwards that others can
 * notice, and the other's process does something beforehand that notices. These counts err towards
 * such order: whom a call reaches is not asked. So two accesses that they cannot order do race,
 * unless the program orders them without MPI. */
#ifndef CHECK_ORDER_H
#define CHECK_ORDER_H

#include "base/common.h"

struct order_counts {
    uint32_t exchanges; /* calls that may send or receive anything */
    uint32_t locks;     /* locks and unlocks, which order only if some lock is exclusive */

    /* In passive epochs. Either orders by itself, since the other side may be a load or a store. */
    uint32_t signals; /* writes that have begun */
    uint32_t fetches; /* reads that have completed */
};

extern struct order_counts order_now;

/* As they were when the present call began. */
extern struct order_counts order_before_call;

/* Counts a call, by the literal that names it. Returns whether it is an exchange. */
bool order_note_call(const char *call);

/* What a process has done between two moments. */
enum order_deeds { DID_EXCHANGE = 1, DID_LOCK = 2, DID_SIGNAL = 4, DID_FETCH = 8 };

static inline uint8_t order_deeds(struct order_counts from, struct order_counts to)
{
    return (from.exchanges != to.exchanges ? DID_EXCHANGE : 0) |
           (from.locks != to.locks ? DID_LOCK : 0) | (from.signals != to.signals ? DID_SIGNAL : 0) |
           (from.fetches != to.fetches ? DID_FETCH : 0);
}

/* From the deeds after the one access, and those before the other. */
static inline bool order_is_possible(uint8_t after, uint8_t before, bool locks_order)
{
    uint8_t both_ways = DID_EXCHANGE | (locks_order ? DID_LOCK : 0);
    return ((after & both_ways) && (before & both_ways)) || (after & DID_SIGNAL) ||
           (before & DID_FETCH);
}

#endif
