/* A thread in each rank that sleeps until a tool or another rank asks where the program is. So a
 * rank can answer while it computes, and nobody needs the right to trace it. */
#ifndef WATCH_SAMPLER_H
#define WATCH_SAMPLER_H

#include "watch/segment.h"

/* If no thread can be had, the rank just never answers. */
void sampler_start(const struct monitor_segment *segment);
void sampler_stop(void);

/* For a thread in a handler of SIGTERM: returns once this host's ranks have said where they were,
 * or after a few seconds. */
void sampler_tell_whereabouts(void);

#endif
