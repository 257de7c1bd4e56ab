/* What a rank's sampler (watch/sampler.h) writes when it is asked: plain data, beside the rank's
 * status. It is read once the request is done, so only a second asker could see it half written. */
#ifndef WATCH_SAMPLE_H
#define WATCH_SAMPLE_H

#include "os/place.h"
#include "os/stack.h"

enum { SAMPLE_STACK_LIMIT = 4 };

enum sample_wish {
    WISH_CALL = 1 << 0,
    WISH_STACKS = 1 << 1,
    WISH_SILENCE = 1 << 2,     /* the job is ending, and says why: see os/sigterm.h */
    WISH_WHEREABOUTS = 1 << 3, /* from the rank's own handler of SIGTERM */
    WISH_STOP = 1 << 4,
};

struct rank_sample {
    /* By the rank's own clock. */
    int64_t call_ns, stacks_ns;

    struct place last_call; /* the latest MPI call that began */

    /* The different stacks of the threads that the status does not describe. */
    uint32_t stack_count;
    int32_t first_thread; /* the first is that of the thread that started MPI, if it could be had */
    struct stack stacks[SAMPLE_STACK_LIMIT];
};

static inline size_t rank_sample_bytes(const struct rank_sample *sample)
{
    return offsetof(struct rank_sample, stacks) +
           MIN(sample->stack_count, SAMPLE_STACK_LIMIT) * sizeof *sample->stacks;
}

/* A copy that is safe to use, whatever the source held. */
static inline void rank_sample_read(const struct rank_sample *sample, struct rank_sample *copy)
{
    __builtin_memcpy(copy, sample, offsetof(struct rank_sample, stacks));
    place_terminate(&copy->last_call);
    copy->stack_count = MIN(copy->stack_count, SAMPLE_STACK_LIMIT);
    for (uint32_t at = 0; at < copy->stack_count; at++) {
        copy->stacks[at] = sample->stacks[at];
        stack_clean(&copy->stacks[at]);
    }
}

#endif
