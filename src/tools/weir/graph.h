/* Who waits for whom, with like ranks folded into one node so that a large job can be drawn. */
#ifndef TOOLS_WEIR_GRAPH_H
#define TOOLS_WEIR_GRAPH_H

#include "tools/weir/snapshot.h"

#include <stdio.h>

struct folded_node {
    int example, size;
    char *ranks;   /* "ranks 2-319" */
    bool is_cause; /* it seems to be in a cycle, or to wait for a rank that has finalized */
};

struct folded_edge {
    int from, to;   /* nodes */
    bool is_choice; /* the wait would be content with some other rank */
};

struct folded_graph {
    int node_count, edge_count;
    struct folded_node *nodes; /* causes first */
    struct folded_edge *edges;
};

/* As much of a rank as the graph needs. */
struct rank_wait {
    enum activity activity;
    const struct named_stack *stack;
    uint64_t call_hash;
    struct wait_record *record; /* its own, and no longer than its edges; or NULL */
};

struct rank_wait rank_wait_of(const struct rank_view *view);

/* Frees `waits`, which is by rank. */
void graph_fold(struct folded_graph *graph, struct rank_wait *waits, int count);
void graph_build(struct folded_graph *graph, const struct snapshot *snapshot);
void graph_destroy(struct folded_graph *graph);

/* In Graphviz's language. */
void graph_print(const struct folded_graph *graph, const struct snapshot *snapshot, FILE *to);

#endif
