/* What a waiting rank says of itself: a record for the analysis, and a description for people.
 * Both are plain data, which travels in packets and lies in shared memory for tools. */
#ifndef STALL_RECORD_H
#define STALL_RECORD_H

#include "base/rank_map.h"
#include "os/stack.h"

enum { EDGE_LIMIT = 200, NAME_BYTES = 48, ARGUMENTS_BYTES = 160, REMARK_BYTES = 320 };

enum edge_flag {
    EDGE_EACH = 1 << 0,        /* of the processes; without this, any one of them */
    EDGE_JOINED = 1 << 1,      /* one of these would do in place of one in the entry before */
    EDGE_ALTERNATIVE = 1 << 2, /* enough by itself; entries without this are all required */
    EDGE_BACKGROUND = 1 << 3,  /* an alternative that frees other ranks, though not this one */
    EDGE_BUFFERING = 1 << 4,
};

/* The processes first, first + stride... up to last. */
struct wait_edge {
    int32_t first, last, stride;
    uint32_t flags;
};

enum record_flag {
    RECORD_FINALIZED = 1 << 0,
    RECORD_POLLING = 1 << 1,
    RECORD_THREADS = 1 << 2,    /* some thread of the program is outside MPI */
    RECORD_UNKNOWN = 1 << 3,    /* see wait_for_unknown() */
    RECORD_SPILL_FULL = 1 << 4, /* it can buffer no more */
    RECORD_UNSETTLED = 1 << 5,  /* it has packets to write to the ranks that were asked about */
    RECORD_PROVEN = 1 << 6,     /* it has been in a report of that kind */
    RECORD_SUSPECTED = 1 << 7,
    RECORD_ENDED = 1 << 8,
    RECORD_AWAITS_REPLY = 1 << 9,       /* see wait_for_reply() */
    RECORD_AWAITS_BACKGROUND = 1 << 10, /* see wait_for_background_work() */

    /* Only in replies to a relief check. */
    RECORD_THREADS_LISTEN = 1 << 11, /* see enum thread_activity */
    RECORD_THREADS_WORK = 1 << 12,
    RECORD_RUNNING = 1 << 13, /* not waiting; its edges go to those that it lately heard from */
    RECORD_CHOSE = 1 << 14,   /* it has lately made a nondeterministic choice */

    /* Only in replies to a coordinator: the rank has threads outside MPI, and they are */
    RECORD_THREADS_PARKED = 1 << 15, /* all parked, as a pool's are */
    RECORD_THREADS_TIMED = 1 << 16,  /* not all parked */

    RECORD_HELD = 1 << 24, /* see wait_for_hold() */
    /* Of processes that the holder of the record cannot ask. */
    RECORD_AWAITS_OUTSIDER = 1 << 17, /* see wait_for_outsider() */
    RECORD_KNOWS_OUTSIDERS = 1 << 18, /* it is connected to some */

    RECORD_UNPROVABLE = RECORD_POLLING | RECORD_THREADS | RECORD_UNKNOWN | RECORD_AWAITS_REPLY,
};

struct wait_record {
    uint64_t signature;               /* changes whenever the rank does anything */
    uint64_t busy_calls;              /* and this, whenever it moves a packet */
    uint64_t packets_out, packets_in; /* with the ranks that were asked about */
    int64_t idle_ns;
    uint32_t flags, edge_count;
    struct wait_edge edges[EDGE_LIMIT];
};

static inline size_t wait_record_bytes(const struct wait_record *record)
{
    return offsetof(struct wait_record, edges) + record->edge_count * sizeof(struct wait_edge);
}

static inline bool wait_record_says_why(const struct wait_record *record)
{
    return record->edge_count > 0 && !(record->edges[0].flags & EDGE_BACKGROUND);
}

struct wait_description {
    int32_t pid;
    bool first_told; /* no other coordinator has asked for it, for this kind of report */
    char call[NAME_BYTES];
    char arguments[ARGUMENTS_BYTES];
    char remark[REMARK_BYTES];
    char trouble[REMARK_BYTES]; /* why the spill refused, if it did */
    struct {
        uint64_t context, sequence;
        char name[NAME_BYTES]; /* empty outside collectives */
        int32_t root;
        uint32_t arithmetic; /* of a reduction: equal where its operation and format are */
    } collective;
    struct stack stack; /* filled in last, and only for people */
};

/* Filled in through stall/wait_for.h. */
struct wait_for {
    uint32_t mode; /* the flags that new entries get */
    bool telling;  /* the description is wanted, so it is worth a search for a remark */
    bool has_arguments;
    struct wait_description description;
    struct wait_record record;
};

/* These make what came from another process safe to use. False if it is beyond repair. */
bool wait_record_check(const struct wait_record *record, size_t bytes, int process_count);
void wait_description_clean(struct wait_description *description);

#endif
