/* Asking the samplers of this host's ranks, from a tool or from another rank. */
#ifndef WATCH_SAMPLING_H
#define WATCH_SAMPLING_H

#include "watch/segment.h"

/* For the stack of a thread that must first get a processor. */
#define STACK_PATIENCE_NS (2 * SECOND_NS)

/* Stands for all the ranks of this host. */
enum { EVERY_LOCAL_RANK = -1 };

/* `wishes` are bits of enum sample_wish. A signal handler may call this. */
void sampling_ask(const struct monitor_segment *segment, int rank, unsigned wishes);

/* Returns once all that was asked is done, but for ranks that are stopped or gone. */
void sampling_await(const struct monitor_segment *segment, int rank, int64_t patience_ns);

/* Whether some rank of this host has died without MPI_Finalize. */
bool sampling_finds_dead_rank(const struct monitor_segment *segment);

#endif
