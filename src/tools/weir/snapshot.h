/* A job at one moment: every rank's status, and what it means. All its texts are clean. */
#ifndef TOOLS_WEIR_SNAPSHOT_H
#define TOOLS_WEIR_SNAPSHOT_H

#include "os/stack_names.h"
#include "watch/segment.h"

/* From the most to the least worth a look. */
enum activity {
    ACTIVITY_STOPPED, /* in a wait, and has ceased to look up from it */
    ACTIVITY_HELD_BACK,
    ACTIVITY_WAITING,
    ACTIVITY_POLLING,
    ACTIVITY_COMPUTING, /* has made no progress call lately */
    ACTIVITY_RUNNING,
    ACTIVITY_FINALIZED,
    ACTIVITY_UNKNOWN,
    ACTIVITY_COUNT,
};

extern const char *const activity_names[ACTIVITY_COUNT];

static inline bool activity_is_wait(enum activity activity)
{
    return activity <= ACTIVITY_POLLING;
}

struct rank_view {
    enum activity activity;
    int64_t for_ns;      /* how long it has waited, or computed */
    int64_t copy_age_ns; /* 0 for a rank of this host */
    const struct named_stack *stack;
    const char *where;
    struct rank_status status;
};

struct snapshot {
    char job_name[64];
    int rank_count, host_count;
    struct rank_view *views;
};

void snapshot_take(struct snapshot *snapshot, const struct monitor_segment *segment);
void snapshot_destroy(struct snapshot *snapshot);

/* The first rank that is known, or else the last. */
const struct rank_view *snapshot_example(const struct snapshot *snapshot);

#endif
