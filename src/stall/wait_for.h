/* The wait-for set: what a wait needs from other processes, filled in by whoever knows the wait.
 * It is asked for only after a rank has gone idle, so it may be slow.
 *
 * A deadlock verdict rests on this, so err towards saying that more processes could help. Describe
 * what is still missing, and only up to the next thing that this rank would do by itself. */
#ifndef STALL_WAIT_FOR_H
#define STALL_WAIT_FOR_H

#include "base/rank_map.h"

struct wait_for;

void wait_for_init(struct wait_for *wait_for, bool telling);

/* What is added from now on is background work, and adds nothing to the description. */
void wait_for_begin_background(struct wait_for *wait_for);

/* Unless this is called first, the wait needs everything that is added; after it, any one thing. */
void wait_for_any(struct wait_for *wait_for);

/* Needs `process` to act. */
void wait_for_process(struct wait_for *wait_for, int process);

/* Needs one member of `group`, whichever, to act. */
void wait_for_member(struct wait_for *wait_for, const struct rank_map *group);

/* Needs `process` to receive a standard send, or to buffer it. */
void wait_for_buffering(struct wait_for *wait_for, int process);

/* Needs `process` to be in MPI, where it answers even while it is blocked. */
void wait_for_reply(struct wait_for *wait_for, int process);

/* What is added may be done by ranks that are blocked in something else, as a nonblocking
 * collective may. */
void wait_for_background_work(struct wait_for *wait_for);

/* The wait is one that --check has added, and can end. */
void wait_for_hold(struct wait_for *wait_for);

/* May end without any process acting, as a generalized request or a file operation can. */
void wait_for_unknown(struct wait_for *wait_for);

/* The same for a process that cannot be asked, such as a client that has yet to connect. However
 * long it takes, the rank is not suspected. */
void wait_for_outsider(struct wait_for *wait_for);

/* The arguments to show for the call, such as "source 1, tag 0". The first given is kept. */
void wait_for_set_arguments(struct wait_for *wait_for, const char *format, ...) PRINTF_LIKE(2, 3);

/* Text to show before the arguments, such as "3 of 64 requests, first: ". */
void wait_for_set_prefix(struct wait_for *wait_for, const char *format, ...) PRINTF_LIKE(2, 3);

/* A line to show under the call, such as "rank 3 holds the lock". The first given is kept. */
void wait_for_set_remark(struct wait_for *wait_for, const char *format, ...) PRINTF_LIKE(2, 3);

/* The wait is in the `sequence`th collective on `context`, so that a report can point at ranks
 * that disagree on `name`, `root` (UNDEFINED if it has none) or `arithmetic` (0 if it has none).
 * Call it before adding requests. */
void wait_for_set_collective(struct wait_for *wait_for, uint64_t context, uint64_t sequence,
                             const char *name, int root, uint32_t arithmetic);

/* The MPI call that the thread inside the library is making. api/ sets it on entry. */
struct origin {
    const char *name;
    const void *site; /* the return address into the program */
};
extern struct origin call_origin;

#endif
