#include "stall/analysis.h"

#include "base/memory.h"
#include "stall/range.h"

enum { MARK_WAITING = 1, MARK_FINALIZED = 2 };

static bool has_flag(const struct analysis *analysis, int rank, uint32_t flag)
{
    return analysis->records[rank] && (analysis->records[rank]->flags & flag);
}

static bool is_candidate(const struct wait_record *record, enum verdict verdict,
                         int64_t least_idle_ns)
{
    if (!record || (record->flags & RECORD_FINALIZED))
        return record != NULL;
    if (verdict == VERDICT_SUSPECTED)
        return record->idle_ns >= least_idle_ns && !(record->flags & RECORD_AWAITS_OUTSIDER);
    return wait_record_says_why(record) && !(record->flags & RECORD_UNPROVABLE);
}

static void find_stuck(struct analysis *analysis, enum verdict verdict, int64_t least_idle_ns,
                       bool spills_are_final)
{
    int count = analysis->count;
    for (int rank = 0; rank < count; rank++) {
        const struct wait_record *record = analysis->records[rank];
        analysis->stuck[rank] = is_candidate(record, verdict, least_idle_ns) &&
                                (spills_are_final || !(record->flags & RECORD_SPILL_FULL));
    }
    wait_graph_reduce(
        &(struct wait_graph){count, analysis->records, analysis->stuck,
                             spills_are_final ? BUFFERING_UNTIL_FULL : BUFFERING_GRANTED, NULL, 0});
    analysis->stuck_count = analysis->waiting_count = 0;
    for (int rank = 0; rank < count; rank++) {
        analysis->stuck_count += analysis->stuck[rank];
        analysis->waiting_count +=
            analysis->stuck[rank] && !has_flag(analysis, rank, RECORD_FINALIZED);
    }
}

/* Adds or removes the edges from `rank`, and returns the marks of their targets. It waits for
 * itself only in edges with a `self` flag. */
static int change_edges(const struct analysis *analysis, struct cover *cover, int rank,
                        uint32_t self, int change)
{
    const struct wait_record *record = analysis->records[rank];
    int marks = 0;
    for (const struct wait_edge *edge = record->edges; edge < record->edges + record->edge_count;
         edge++)
        if (!(edge->flags & EDGE_BACKGROUND))
            marks |= cover_change(cover, edge, edge->flags & self ? NO_RANK : rank, change);
    return marks;
}

void analysis_mark_targets(const struct analysis *analysis, const bool *group, bool *targets)
{
    struct cover cover = cover_create(analysis->count, NULL);
    for (int rank = 0; rank < analysis->count; rank++)
        if (group[rank])
            change_edges(analysis, &cover, rank, 0, 1);
    for (int rank = 0; rank < analysis->count; rank++)
        targets[rank] = analysis->stuck[rank] && cover.depths[rank] > 0;
    cover_destroy(&cover);
}

/* Bystanders are peeled off from the outside: first those that nobody waits for. A rank that waits
 * for no stuck rank, or for one that has finalized, is never peeled. */
static void find_distances(struct analysis *analysis)
{
    int count = analysis->count;
    uint8_t *marks = memory_zeroed((size_t)count, 1);
    for (int rank = 0; rank < count; rank++)
        if (analysis->stuck[rank])
            marks[rank] =
                has_flag(analysis, rank, RECORD_FINALIZED) ? MARK_FINALIZED : MARK_WAITING;
    struct cover cover = cover_create(count, marks);
    for (int rank = 0; rank < count; rank++)
        if (!marks[rank] || change_edges(analysis, &cover, rank, EDGE_EACH, 1) != MARK_WAITING)
            cover.depths[rank]++;
    for (int rank = 0; rank < count; rank++)
        if (cover.depths[rank] == 0)
            cover.uncovered[cover.uncovered_count++] = rank;
    for (int i = 0; i < cover.uncovered_count; i++)
        change_edges(analysis, &cover, cover.uncovered[i], EDGE_EACH, -1);
    for (int i = 0; i < cover.uncovered_count; i++)
        analysis->distance[cover.uncovered[i]] = cover.uncovered_count - i;
    cover_destroy(&cover);
    free(marks);
}

void analysis_run(struct analysis *analysis, struct wait_record *const *records, int count,
                  enum verdict verdict, int64_t least_idle_ns)
{
    *analysis = (struct analysis){count, records, memory_zeroed((size_t)count, sizeof(bool)),
                                  .distance = memory_zeroed((size_t)count, sizeof(int))};
    find_stuck(analysis, verdict, least_idle_ns, true);
    /* While anybody runs, a rank with a full spill may yet find room. */
    if (verdict == VERDICT_PROVEN && analysis->stuck_count < count)
        find_stuck(analysis, verdict, least_idle_ns, false);
    if (analysis->waiting_count > 0)
        find_distances(analysis);
}

void analysis_destroy(struct analysis *analysis)
{
    free(analysis->stuck);
    free(analysis->distance);
    *analysis = (struct analysis){0};
}
