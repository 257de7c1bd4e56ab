#include "stall/buffering.h"

#include "base/memory.h"
#include "stall/graph.h"

enum {
    ACTS_BY_ITSELF = RECORD_POLLING | RECORD_UNKNOWN | RECORD_THREADS_LISTEN | RECORD_THREADS_WORK
};

static bool waits_without(const struct wait_record *record, uint32_t flags)
{
    return (record->flags & RECORD_FINALIZED) ||
           (wait_record_says_why(record) && !(record->flags & (flags | RECORD_RUNNING)));
}

bool wait_record_is_blocked(const struct wait_record *record)
{
    return waits_without(record, ACTS_BY_ITSELF);
}

/* A thread that listens, as a progress bar's does, gains nothing by buffering until it calls MPI,
 * and then its rank's record changes. */
static bool is_blocked_for_now(const struct wait_record *record)
{
    return waits_without(record, ACTS_BY_ITSELF & ~RECORD_THREADS_LISTEN);
}

bool wait_record_needs_buffering(const struct wait_record *record, int receiver)
{
    for (uint32_t i = 0; i < record->edge_count; i++) {
        const struct wait_edge *edge = &record->edges[i];
        if ((edge->flags & EDGE_BUFFERING) && edge->first <= receiver && receiver <= edge->last)
            return true;
    }
    return false;
}

bool wait_record_has_choice(const struct wait_record *record)
{
    for (uint32_t i = 0; i < record->edge_count; i++) {
        uint32_t flags = record->edges[i].flags;
        if (!(flags & EDGE_BACKGROUND) && (!(flags & EDGE_EACH) || (flags & EDGE_ALTERNATIVE)))
            return true;
    }
    /* A rank that spawns job after job is as predictable as one that computes. */
    bool is_joining = record->edge_count == 0 && (record->flags & RECORD_AWAITS_OUTSIDER);
    return record->flags & ((ACTS_BY_ITSELF & ~(is_joining ? RECORD_UNKNOWN : 0)) | RECORD_CHOSE);
}

static bool stays_stuck(const struct wait_graph *graph, int rank)
{
    return graph->stuck[rank] && (!graph->records[rank] || !wait_graph_ends_wait(graph, rank));
}

static bool any_awaits_background(struct wait_record *const *records, int count)
{
    for (int rank = 0; rank < count; rank++)
        if (records[rank] &&
            (records[rank]->flags & (RECORD_AWAITS_BACKGROUND | RECORD_AWAITS_REPLY)))
            return true;
    return false;
}

/* A rank outside MPI grants no relief, and nor does one that waits for it. That holds up their
 * senders, which then grant none either, and so on along a pipeline. */
bool buffering_cannot_help(struct wait_record *const *records, int count, int rank)
{
    bool *stuck = memory_allocate((size_t)count), *refuses = memory_zeroed((size_t)count, 1);
    struct wait_graph graph = {
        count,   records,
        stuck,   BUFFERING_GRANTED,
        refuses, any_awaits_background(records, count) ? 0 : EDGE_BACKGROUND};
    bool is_stuck = false;
    for (bool has_spread = true; has_spread && !is_stuck;) {
        for (int each = 0; each < count; each++)
            stuck[each] = !records[each] || is_blocked_for_now(records[each]);
        if (!stuck[rank])
            break;
        is_stuck = stays_stuck(&graph, rank);
        has_spread = memcmp(refuses, stuck, (size_t)count) != 0;
        memcpy(refuses, stuck, (size_t)count);
    }
    free(refuses);
    free(stuck);
    return is_stuck;
}

bool buffering_is_needed(struct wait_record *const *records, int count, int rank, bool *stuck)
{
    for (int each = 0; each < count; each++)
        stuck[each] = records[each] && wait_record_is_blocked(records[each]);
    return stays_stuck(&(struct wait_graph){count, records, stuck, BUFFERING_REFUSED, NULL, 0},
                       rank);
}
