/* Deadlock analysis against a model that walks every edge, and the verdicts that relief asks for.
 */
#include "stall/buffering.h"
#include "stall/report.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { RANK_LIMIT = 150, GRAPHS = 3000 };

static int count;
static unsigned seed; /* of the graph in hand */
static struct wait_record storage[RANK_LIMIT], *records[RANK_LIMIT];

static int below(int limit)
{
    return (int)(random() % limit);
}

/* Each of the lowest `bits`, one time in `odds`. */
static uint32_t random_flags(int bits, int odds)
{
    uint32_t flags = 0;
    for (int bit = 0; bit < bits; bit++)
        flags |= (uint32_t)(below(odds) == 0) << bit;
    return flags;
}

/* It may be empty, or reach past the job. Needs that stay below `rank` make bystanders. */
static struct wait_edge random_edge(int rank, bool downwards)
{
    int limit = downwards ? MAX(rank, 1) : count + 1, first = below(limit), last = below(limit);
    struct wait_edge edge = {MIN(first, last), MAX(first, last),
                             below(2) ? 1 : 1 + below(MIN(count, 4)),
                             random_flags(5, 5) | (below(2) ? EDGE_EACH : 0)};
    if (below(3) == 0)
        edge.last = edge.first - (below(4 * count) == 0);
    else if (below(4) == 0 && !(downwards && (edge.flags & EDGE_EACH)))
        edge = (struct wait_edge){0, downwards ? rank : INT32_MAX, edge.stride, edge.flags};
    return edge;
}

static void make_graph(void)
{
    srandom(seed);
    count = 1 + below(below(2) ? 8 : RANK_LIMIT);
    int odds = 4 << below(10), most_edges = 1 + below(4);
    bool downwards = below(2), plain = below(2);
    for (int rank = 0; rank < count; rank++) {
        struct wait_record *record = &storage[rank];
        records[rank] = below(odds) ? record : NULL;
        record->idle_ns = below(odds);
        record->flags = random_flags(13, odds) | (below(3) ? 0 : RECORD_SPILL_FULL);
        record->edge_count = below(odds) ? 1 + (uint32_t)below(most_edges) : 0;
        for (uint32_t i = 0; i < record->edge_count; i++) {
            record->edges[i] = random_edge(rank, downwards);
            record->edges[i].flags &= plain ? EDGE_EACH | EDGE_JOINED : ~0U;
        }
    }
}

/* The model. */

static bool has(int rank, uint32_t flags)
{
    return records[rank] && (records[rank]->flags & flags);
}

static bool names(const struct wait_edge *edge, int rank)
{
    return edge->first <= rank && rank <= edge->last && (rank - edge->first) % edge->stride == 0;
}

static bool is_met(const struct wait_edge *edge, const bool *stuck, enum buffering buffering)
{
    bool any = false, all = true;
    for (int rank = 0; rank < count; rank++) {
        bool buffers = buffering == BUFFERING_GRANTED ||
                       (buffering == BUFFERING_UNTIL_FULL && !has(rank, RECORD_SPILL_FULL));
        bool helps = !stuck[rank] || (buffers && (edge->flags & EDGE_BUFFERING));
        any |= names(edge, rank) && helps;
        all &= !names(edge, rank) || helps;
    }
    return (edge->flags & (EDGE_EACH | EDGE_ALTERNATIVE)) == EDGE_EACH ? all : any;
}

static bool may_act(int rank, const bool *stuck, enum buffering buffering, uint32_t skipped)
{
    const struct wait_record *record = records[rank];
    if (!record || has(rank, RECORD_FINALIZED))
        return false;
    bool any_required = false, all_met = true;
    for (uint32_t i = 0; i < record->edge_count;) {
        uint32_t flags = record->edges[i].flags;
        bool met = false;
        do
            met |= is_met(&record->edges[i++], stuck, buffering);
        while (i < record->edge_count && (record->edges[i].flags & EDGE_JOINED));
        if ((flags & EDGE_ALTERNATIVE) && met && !(flags & skipped))
            return true;
        any_required |= !(flags & EDGE_ALTERNATIVE);
        all_met &= met || (flags & EDGE_ALTERNATIVE);
    }
    return any_required && all_met;
}

/* Returns how many stay stuck. */
static int model_reduce(bool *stuck, enum buffering buffering)
{
    for (int left = -1, before = -2;; before = left) {
        left = 0;
        for (int rank = 0; rank < count; rank++) {
            stuck[rank] = stuck[rank] && !may_act(rank, stuck, buffering, 0);
            left += stuck[rank];
        }
        if (left == before)
            return left;
    }
}

static void model_stuck(bool *stuck, enum verdict verdict)
{
    for (int pass = 0; pass < 2; pass++) {
        for (int rank = 0; rank < count; rank++) {
            const struct wait_record *record = records[rank];
            bool waits =
                record && (verdict == VERDICT_SUSPECTED
                               ? record->idle_ns >= 1
                               : wait_record_says_why(record) && !has(rank, RECORD_UNPROVABLE));
            stuck[rank] =
                (waits || has(rank, RECORD_FINALIZED)) && !(pass && has(rank, RECORD_SPILL_FULL));
        }
        if (model_reduce(stuck, pass ? BUFFERING_GRANTED : BUFFERING_UNTIL_FULL) == count ||
            verdict == VERDICT_SUSPECTED)
            return;
    }
}

/* Lists the stuck ranks that `rank` waits for, once for each edge. Returns how many. */
static int list_targets(int rank, const bool *stuck, int *targets)
{
    int length = 0;
    for (uint32_t i = 0; stuck[rank] && i < records[rank]->edge_count; i++) {
        const struct wait_edge *edge = &records[rank]->edges[i];
        for (int to = 0; to < count && !(edge->flags & EDGE_BACKGROUND); to++)
            if (stuck[to] && names(edge, to) && (to != rank || (edge->flags & EDGE_EACH)))
                targets[length++] = to;
    }
    return length;
}

static void model_distances(const bool *stuck, int *distance)
{
    static int targets[EDGE_LIMIT * RANK_LIMIT];
    int waiters[RANK_LIMIT] = {0}, queue[RANK_LIMIT], queued = 0;
    for (int rank = 0; rank < count; rank++) {
        int length = list_targets(rank, stuck, targets);
        waiters[rank] += length == 0;
        for (int i = 0; i < length; i++) {
            waiters[targets[i]]++;
            waiters[rank] += has(targets[i], RECORD_FINALIZED);
        }
    }
    for (int rank = 0; rank < count; rank++)
        if (waiters[rank] == 0)
            queue[queued++] = rank;
    for (int at = 0; at < queued; at++)
        for (int i = 0, length = list_targets(queue[at], stuck, targets); i < length; i++)
            if (--waiters[targets[i]] == 0)
                queue[queued++] = targets[i];
    for (int at = 0; at < queued; at++)
        distance[queue[at]] = queued - at;
}

static void expect_same(const void *found, const void *model, size_t bytes, const char *what)
{
    if (memcmp(found, model, bytes) != 0)
        fail_msg("seed %u, %d ranks: not the model's %s", seed, count, what);
}

static void reduction_agrees_with_the_model(void **state)
{
    (void)state;
    for (seed = 1; seed <= GRAPHS; seed++) {
        make_graph();
        bool stuck[RANK_LIMIT] = {0}, model[RANK_LIMIT] = {0};
        for (int rank = 0; rank < count; rank++)
            stuck[rank] = model[rank] = below(2 * count) != 0;
        struct wait_graph graph = {count, records, stuck, (enum buffering)(seed % 3), NULL, 0};
        model_reduce(model, graph.buffering);
        wait_graph_reduce(&graph);
        expect_same(stuck, model, sizeof stuck, "stuck set");

        int rank = below(count);
        bool ends = wait_graph_ends_wait(&graph, rank);
        bool model_ends = may_act(rank, model, graph.buffering, EDGE_BACKGROUND);
        expect_same(&ends, &model_ends, sizeof ends, "end of a wait");
    }
}

static void expect_targets(const struct analysis *analysis)
{
    static int targets[EDGE_LIMIT * RANK_LIMIT];
    bool group[RANK_LIMIT], found[RANK_LIMIT], model[RANK_LIMIT] = {0};
    for (int rank = 0, odds = 1 + below(count); rank < count; rank++) {
        group[rank] = analysis->stuck[rank] && below(odds) == 0;
        for (int i = group[rank] ? list_targets(rank, analysis->stuck, targets) : 0; i-- > 0;)
            model[targets[i]] |= targets[i] != rank;
    }
    analysis_mark_targets(analysis, group, found);
    expect_same(found, model, (size_t)count, "targets");
}

static void analysis_agrees_with_the_model(void **state)
{
    (void)state;
    int with_bystanders = 0;
    for (seed = 1; seed <= GRAPHS; seed++) {
        make_graph();
        enum verdict verdict = seed % 2 ? VERDICT_PROVEN : VERDICT_SUSPECTED;
        struct analysis analysis;
        analysis_run(&analysis, records, count, verdict, 1);
        bool stuck[RANK_LIMIT];
        int distance[RANK_LIMIT] = {0}, furthest = 0;
        model_stuck(stuck, verdict);
        model_distances(stuck, distance);
        expect_same(analysis.stuck, stuck, (size_t)count, "stuck set");
        expect_same(analysis.distance, distance, (size_t)count * sizeof *distance, "distances");
        expect_targets(&analysis);
        analysis_destroy(&analysis);
        for (int rank = 0; rank < count; rank++)
            furthest = MAX(furthest, distance[rank]);
        with_bystanders += furthest > 20;
    }
    assert_true(with_bystanders > GRAPHS / 20);
}

/* Particular graphs. */

static void start_graph(int rank_count)
{
    count = rank_count;
    memset(records, 0, sizeof records);
    memset(storage, 0, sizeof storage);
}

static void add_edge(int rank, int first, int last, uint32_t flags)
{
    records[rank] = &storage[rank];
    storage[rank].edges[storage[rank].edge_count++] = (struct wait_edge){first, last, 1, flags};
}

static void buffering_is_needed_only_if_all_are_blocked(void **state)
{
    (void)state;
    bool stuck[3];
    start_graph(3);
    add_edge(0, 1, 1, EDGE_EACH | EDGE_BUFFERING);
    assert_false(buffering_is_needed(records, count, 0, stuck));
    add_edge(1, 0, 0, EDGE_EACH | EDGE_BUFFERING);
    assert_true(buffering_is_needed(records, count, 0, stuck));
    assert_true(stuck[0] && stuck[1] && !stuck[2]);
    assert_false(buffering_is_needed(records, count, 2, stuck));

    for (uint32_t flag = 1; flag <= RECORD_CHOSE; flag <<= 1) {
        bool acts =
            flag & (RECORD_POLLING | RECORD_UNKNOWN | RECORD_THREADS_LISTEN | RECORD_THREADS_WORK);
        bool blocked = !acts && flag != RECORD_RUNNING;
        storage[1].flags = flag;
        assert_int_equal(wait_record_is_blocked(records[1]), blocked);
        assert_int_equal(buffering_is_needed(records, count, 0, stuck), blocked);
        assert_int_equal(wait_record_has_choice(records[1]), acts || flag == RECORD_CHOSE);
    }
}

static void buffering_cannot_help_one_that_needs_a_silent_rank(void **state)
{
    (void)state;
    start_graph(3);
    add_edge(0, 1, 1, EDGE_EACH);
    add_edge(1, 0, 0, EDGE_EACH | EDGE_BUFFERING);
    assert_false(buffering_cannot_help(records, count, 0));
    assert_true(wait_record_needs_buffering(records[1], 0));
    add_edge(1, 2, 2, EDGE_EACH);
    assert_true(buffering_cannot_help(records, count, 0));
    assert_true(buffering_cannot_help(records, count, 2));
    assert_false(wait_record_needs_buffering(records[1], 2));

    /* Background work frees those that wait for such work, and does not end the rank's own wait. */
    add_edge(1, 0, 0, EDGE_EACH | EDGE_BUFFERING | EDGE_ALTERNATIVE | EDGE_BACKGROUND);
    assert_true(buffering_cannot_help(records, count, 0));
    records[0]->flags |= RECORD_AWAITS_BACKGROUND;
    assert_false(buffering_cannot_help(records, count, 0));
    assert_true(buffering_cannot_help(records, count, 1));
    assert_false(wait_record_has_choice(records[1]));
    add_edge(1, 0, 2, 0);
    assert_true(wait_record_has_choice(records[1]));
}

static void the_disagreement_told_of_is_the_lowest_ranks(void **state)
{
    (void)state;
    struct wait_description told[] =
        {
            {.call = "MPI_Bcast", .collective = {7, 1, "bcast", 0, 0}},
            {.call = "MPI_Barrier", .collective = {7, 2, "barrier", -1, 0}},
            {.call = "MPI_Scan", .collective = {7, 2, "scan", -1, 0}},
            {.call = "MPI_Bcast", .collective = {8, 1, "bcast", 3, 0}},
            {.call = "MPI_Bcast", .collective = {7, 1, "bcast", 4, 0}},
            {.call = "MPI_Bcast", .collective = {7, 1, "bcast", 5, 0}},
        },
                            *descriptions[6];
    start_graph(6);
    for (int rank = 0; rank < count; rank++) {
        descriptions[rank] = &told[rank];
        add_edge(rank, 0, count - 1, 0);
    }
    struct analysis analysis;
    struct text text = {0};
    analysis_run(&analysis, records, count, VERDICT_PROVEN, 0);
    report_write(&(struct report){VERDICT_ENDED, &analysis, .descriptions = descriptions}, &text);
    assert_non_null(strstr(text.chars,
                           "the root of a collective: rank 0 called MPI_Bcast with root 0, "
                           "but rank 4 called MPI_Bcast with root 4\n"));
    analysis_destroy(&analysis);
    free(text.chars);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reduction_agrees_with_the_model),
        cmocka_unit_test(analysis_agrees_with_the_model),
        cmocka_unit_test(buffering_is_needed_only_if_all_are_blocked),
        cmocka_unit_test(buffering_cannot_help_one_that_needs_a_silent_rank),
        cmocka_unit_test(the_disagreement_told_of_is_the_lowest_ranks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
