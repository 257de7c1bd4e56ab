/* Ranks' output, forwarded in whole lines. Proxies take turns through a lock in shared memory.
 *
 * An unfinished line is held back until it is 1 MiB long or has waited a while, so that prompts
 * still appear. If another rank speaks before its end, a newline is put between them. A proxy
 * blocks while its reader is slow, and so in turn do its ranks. */
#ifndef TOOLS_MPIEXEC_OUTPUT_H
#define TOOLS_MPIEXEC_OUTPUT_H

#include "tools/mpiexec/plan.h"

struct output_stream {
    int from; /* the rank's pipe or terminal; -1 once it is closed */
    int to;   /* standard output or standard error */
    int rank;
    char *held;
    size_t held_bytes;
    int64_t due_ns;                /* when what is held goes out regardless */
    bool is_kept_open, is_drained; /* past its end, until the rank has exited */
};

/* Before the proxies are forked. */
void output_start(const struct launch_plan *plan);

/* The errno of the write that failed, or 0. Output to that file is dropped from then on. */
int output_error(void);

/* Ends any unfinished line on standard error, so that a notice can follow. */
void output_finish_line(void);

/* Forwards what one read brings, without waiting for it. Returns how many bytes. */
size_t stream_forward(struct output_stream *stream);

/* Forwards all that the pipe holds now, unfinished line included. */
void stream_drain(struct output_stream *stream);

void stream_release_held(struct output_stream *stream);

#endif
