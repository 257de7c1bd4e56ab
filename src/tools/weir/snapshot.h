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
    bool shows_stack;  /* it is of the present, and whole */
    bool is_last_call; /* of a rank that computes; otherwise it may have made later ones */
    const char *where; /* empty if only a library's place is known for the last call */
    struct rank_status status;
};

struct snapshot {
    char job_name[64];
    int rank_count, host_count;
    struct rank_view *views;
};

/* Both use the stacks that samplers have taken since that time. */
#define NO_STACKS INT64_MAX
void view_read(struct rank_view *view, const struct rank_status *shown,
               const struct rank_sample *sampled, int rank_count, int64_t now_ns,
               int64_t stacks_since_ns);
void snapshot_take(struct snapshot *snapshot, const struct monitor_segment *segment,
                   int64_t stacks_since_ns);
void snapshot_destroy(struct snapshot *snapshot);

/* The first rank that is known, or else the last. */
const struct rank_view *snapshot_example(const struct snapshot *snapshot);

#endif
