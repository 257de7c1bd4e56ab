/* Who waits for whom, with like ranks folded into one node so that a large job can be drawn. */
#ifndef TOOLS_WEIR_GRAPH_H
#define TOOLS_WEIR_GRAPH_H

#include "tools/weir/snapshot.h"

#include <stdio.h>

struct node {
    int example, size;
    char *ranks;   /* "ranks 2-319" */
    bool is_cause; /* it seems to be in a cycle, or to wait for a rank that has finalized */
};

struct edge {
    int from, to;   /* nodes */
    bool is_choice; /* the wait would be content with some other rank */
};

struct graph {
    int node_count, edge_count;
    struct node *nodes; /* causes first */
    struct edge *edges;
};

void graph_build(struct graph *graph, const struct snapshot *snapshot);
void graph_destroy(struct graph *graph);

/* In Graphviz's language. */
void graph_print(const struct graph *graph, const struct snapshot *snapshot, FILE *to);

#endif
