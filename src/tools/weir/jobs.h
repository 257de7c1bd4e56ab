/* Finding this user's jobs on this host, and asking them for copies of their other hosts' parts. */
#ifndef TOOLS_WEIR_JOBS_H
#define TOOLS_WEIR_JOBS_H

#include "watch/segment.h"

/* `wanted` is a job's name, the start of one, or the process id of a rank or of its launcher. NULL
 * means the only job; a parent goes before its children. Ends the tool with a list, if that does
 * not single one out. */
struct monitor_segment jobs_choose(const char *wanted);

/* Those that run under that process. The caller frees the result. */
struct monitor_segment *jobs_open_under(int pid, size_t *count);

/* Those that it has spawned and is connected to, as far as this host has ranks of theirs. The
 * caller frees the result. */
struct monitor_segment *jobs_open_children(const struct monitor_segment *parent, size_t *count);

/* Of the process that created it. */
bool jobs_open(int pid, struct monitor_segment *segment);

bool job_is_alive(const struct monitor_segment *segment);

/* The wait is over when the copies have come, or no rank has been inside MPI to make them. */
struct copy_wait {
    const struct monitor_segment *segment;
    enum segment_part part;
    uint32_t serial;
    int64_t asked_ns;
};

struct copy_wait job_ask_for_copies(const struct monitor_segment *segment, enum segment_part part);
bool copy_wait_is_over(const struct copy_wait *wait);

/* Has the ranks bring up to date what only their samplers know, and with `wants_stacks`, take their
 * stacks. The first only asks, and the second also waits, and copies the other hosts' statuses. */
void job_ask_ranks(const struct monitor_segment *segment, bool wants_stacks);
void job_refresh(const struct monitor_segment *segment, bool wants_stacks);

#endif
