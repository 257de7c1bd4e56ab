/* The simulation's only source of chance, so that a seed replays a run exactly. */
#ifndef SIM_RANDOM_H
#define SIM_RANDOM_H

#include "base/common.h"

extern uint64_t random_state;

/* SplitMix64, by Steele, Lea and Flood. */
static inline uint64_t random_next(void)
{
    uint64_t value = random_state += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

static inline int random_below(int bound)
{
    return (int)(random_next() % (uint64_t)bound);
}

static inline bool one_in(int count)
{
    return count > 0 && random_below(count) == 0;
}

/* From 0 up to 2^bits, with each order of magnitude as likely as any other. */
static inline int64_t random_magnitude(int bits)
{
    return (int64_t)(random_next() & ((UINT64_C(1) << random_below(bits + 1)) - 1));
}

#endif
