#include "tools/weir/graph.h"

#include "base/memory.h"
#include "stall/range.h"
#include "stall/report.h"

enum { SHOWN_APART = 3, NO_NODE = -1 };
enum link_kind { LINK_NONE, LINK_CHOICE, LINK_REQUIRED };

struct rank_wait rank_wait_of(const struct rank_view *view)
{
    const struct rank_status *status = &view->status;
    return (struct rank_wait){
        view->activity, view->stack, hash_bytes(status->call, strlen(status->call)),
        status->described ? memory_duplicate(&status->record, wait_record_bytes(&status->record))
                          : NULL};
}

/* The caller frees the result. The statuses were written at different times, so it proves nothing.
 */
static bool *find_causes(const struct rank_wait *waits, int rank_count)
{
    static struct wait_record finalized = {.flags = RECORD_FINALIZED};
    size_t count = (size_t)rank_count;
    struct wait_record **records = memory_zeroed(count, sizeof(struct wait_record *));
    for (size_t rank = 0; rank < count; rank++)
        records[rank] =
            waits[rank].activity == ACTIVITY_FINALIZED ? &finalized : waits[rank].record;
    struct analysis analysis;
    analysis_run(&analysis, records, rank_count, VERDICT_SUSPECTED, 0);
    bool *causes = memory_zeroed(count, sizeof *causes);
    for (size_t rank = 0; rank < count; rank++)
        causes[rank] =
            analysis.stuck[rank] && analysis.distance[rank] == 0 && records[rank] != &finalized;
    analysis_destroy(&analysis);
    free(records);
    return causes;
}

static bool are_alike(const struct rank_wait *a, const struct rank_wait *b)
{
    return a->activity == b->activity && (!activity_is_wait(a->activity) ||
                                          (a->stack == b->stack && a->call_hash == b->call_hash));
}

static void add_node(struct folded_graph *graph, const bool *members, int count, int *node_of)
{
    struct text ranks = {0};
    struct folded_node *node = &graph->nodes[graph->node_count];
    node->size = text_add_ranks(&ranks, members, count);
    node->ranks = ranks.chars;
    for (int rank = count; rank-- > 0;) {
        if (members[rank]) {
            node_of[rank] = graph->node_count;
            node->example = rank;
        }
    }
    graph->node_count++;
}

static void add_nodes(struct folded_graph *graph, const struct rank_wait *waits, int count,
                      int *node_of)
{
    bool *causes = find_causes(waits, count),
         *members = memory_zeroed((size_t)count, sizeof *members);
    for (int turn = 0; turn < 2 * count; turn++) {
        int first = turn % count, size = 0;
        if (node_of[first] != NO_NODE || (turn < count && !causes[first]))
            continue;
        for (int rank = 0; rank < count; rank++) {
            members[rank] = node_of[rank] == NO_NODE && causes[rank] == causes[first] &&
                            are_alike(&waits[first], &waits[rank]);
            size += members[rank];
        }
        if (size <= SHOWN_APART)
            memset(members + first + 1, false, (size_t)(count - first - 1));
        graph->nodes[graph->node_count].is_cause = causes[first];
        add_node(graph, members, count, node_of);
    }
    free(members);
    free(causes);
}

static void cover_edges(const struct wait_record *record, int rank, struct cover *required,
                        struct cover *choices)
{
    for (uint32_t i = 0; i < record->edge_count; i++) {
        const struct wait_edge *edge = &record->edges[i];
        bool single = record->edge_count == 1 && edge->first == edge->last;
        if (edge->flags & EDGE_BACKGROUND)
            continue;
        if (single || (edge->flags & (EDGE_EACH | EDGE_ALTERNATIVE)) == EDGE_EACH)
            cover_change(required, edge, NO_RANK, 1);
        else
            cover_change(choices, edge, rank, 1);
    }
}

static void add_edges(struct folded_graph *graph, const struct rank_wait *waits, int count,
                      const int *node_of, int from)
{
    struct cover required = cover_create(count, NULL);
    struct cover choices = cover_create(count, NULL);
    for (int rank = graph->nodes[from].example; rank < count; rank++)
        if (node_of[rank] == from && waits[rank].record)
            cover_edges(waits[rank].record, rank, &required, &choices);
    char *links = memory_zeroed((size_t)graph->node_count, 1);
    for (int rank = 0; rank < count; rank++) {
        if (required.depths[rank])
            links[node_of[rank]] = LINK_REQUIRED;
        else if (choices.depths[rank] && links[node_of[rank]] == LINK_NONE)
            links[node_of[rank]] = LINK_CHOICE;
    }
    cover_destroy(&required);
    cover_destroy(&choices);
    for (int to = 0; to < graph->node_count; to++) {
        if (links[to] == LINK_NONE)
            continue;
        graph->edges =
            memory_resize(graph->edges, (size_t)graph->edge_count + 1, sizeof *graph->edges);
        graph->edges[graph->edge_count++] =
            (struct folded_edge){from, to, links[to] == LINK_CHOICE};
    }
    free(links);
}

void graph_fold(struct folded_graph *graph, struct rank_wait *waits, int count)
{
    *graph = (struct folded_graph){.nodes = memory_zeroed((size_t)count, sizeof *graph->nodes)};
    int *node_of = memory_zeroed((size_t)count, sizeof *node_of);
    for (int rank = 0; rank < count; rank++)
        node_of[rank] = NO_NODE;
    add_nodes(graph, waits, count, node_of);
    for (int from = 0; from < graph->node_count; from++)
        add_edges(graph, waits, count, node_of, from);
    for (int rank = 0; rank < count; rank++)
        free(waits[rank].record);
    free(waits);
    free(node_of);
}

void graph_build(struct folded_graph *graph, const struct snapshot *snapshot)
{
    struct rank_wait *waits = memory_zeroed((size_t)snapshot->rank_count, sizeof *waits);
    for (int rank = 0; rank < snapshot->rank_count; rank++)
        waits[rank] = rank_wait_of(&snapshot->views[rank]);
    graph_fold(graph, waits, snapshot->rank_count);
}

void graph_destroy(struct folded_graph *graph)
{
    for (int at = 0; at < graph->node_count; at++)
        free(graph->nodes[at].ranks);
    free(graph->nodes);
    free(graph->edges);
}

static void print_label_line(const char *line, FILE *to)
{
    for (; *line; line++) {
        if (*line == '&')
            fputs("&amp;", to);
        else
            fprintf(to, *line == '"' || *line == '\\' ? "\\%c" : "%c", *line);
    }
    fputs("\\n", to);
}

void graph_print(const struct folded_graph *graph, const struct snapshot *snapshot, FILE *to)
{
    fputs("digraph waits {\n  node [shape=box];\n", to);
    for (int at = 0; at < graph->node_count; at++) {
        const struct folded_node *node = &graph->nodes[at];
        const struct rank_view *view = &snapshot->views[node->example];
        fprintf(to, "  n%d [label=\"%s, %s\\n", at, node->ranks, activity_names[view->activity]);
        if (activity_is_wait(view->activity)) {
            print_label_line(view->status.call, to);
            if (node->size == 1 && view->status.description.arguments[0])
                print_label_line(view->status.description.arguments, to);
            print_label_line(view->where, to);
        }
        fputs(node->is_cause ? "\", color=red];\n" : "\"];\n", to);
    }
    for (const struct folded_edge *edge = graph->edges; edge < graph->edges + graph->edge_count;
         edge++)
        fprintf(to, "  n%d -> n%d%s;\n", edge->from, edge->to,
                edge->is_choice ? " [style=dashed]" : "");
    fputs("}\n", to);
}
