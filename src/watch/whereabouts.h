/* Where the ranks of a job are, in words, with equal stacks folded. */
#ifndef WATCH_WHEREABOUTS_H
#define WATCH_WHEREABOUTS_H

#include "base/text.h"
#include "watch/sampling.h"

/* For taking the stacks of a host's ranks, and naming them. */
#define WHEREABOUTS_PATIENCE_NS (STACK_PATIENCE_NS + 4 * SECOND_NS)

/* The stack of the thread that speaks for the rank, from what has been written since its sampler
 * was asked; NULL if there is none. Both arguments are copies. */
const struct stack *whereabouts_main_stack(const struct rank_status *status,
                                           const struct rank_sample *sample, int64_t asked_ns);

/* Adds lines, each after a newline. If it `is_brief`, any job fits about a screen. Files that it
 * reads stay open. */
void whereabouts_write(const struct monitor_segment *segment, int64_t asked_ns, bool is_brief,
                       struct text *text);

/* Waits for the samplers of this host, which were asked at that time, and prints what they say. */
void whereabouts_tell(const struct monitor_segment *segment, int64_t asked_ns,
                      const char *occasion);

#endif
