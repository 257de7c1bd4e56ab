/* A job of very many ranks that only wait, ask and answer: the library's deadlock detection, on a
 * simulated clock and network. It counts each rank's contacts and heap. */
#ifndef TESTS_SIM_LARGE_WORLD_H
#define TESTS_SIM_LARGE_WORLD_H

#include "base/text.h"
#include "stall/wait_for.h"

struct large_job {
    int size;
    bool (*computes)(int rank); /* for ever, outside MPI; NULL if none does */

    /* Returns the name of the call. */
    const char *(*describe)(int rank, struct wait_for *wait_for);
    bool loses_packet; /* the one that the last rank has sent to `parent` */
    bool asks_directly;

    /* The last rank is a job of its own, which only `parent` is connected to. It numbers itself 0,
     * and the others from 1. */
    bool has_child;
    int parent;
};

struct large_outcome {
    struct text printed;
    bool was_ended;
    int64_t report_ns;
    int most_contacts;              /* that a rank has made or taken */
    int64_t most_coordinator_bytes; /* of heap, in a rank that has been one */
    int64_t most_other_bytes;
};

/* Until the job is ended, or for that long. */
struct large_outcome large_world_run(const struct large_job *job, int64_t duration_ns);

#endif
