/* Graph and distributed graph topologies. */
#include "api/args/object.h"
#include "api/args/topology.h"
#include "api/args/value.h"
#include "comm/construct.h"

int MPI_Topo_test(MPI_Comm comm, int *status)
{
    static const int kinds[] = {
        [TOPOLOGY_CARTESIAN] = MPI_CART,
        [TOPOLOGY_GRAPH] = MPI_GRAPH,
        [TOPOLOGY_DISTRIBUTED] = MPI_DIST_GRAPH,
    };
    struct call *call = CALL();
    const struct topology *topology = arg_comm_at_any_stage(call, comm)->topology;
    return integer_hand_out(call, topology ? kinds[topology->kind] : MPI_UNDEFINED, status,
                            "status");
}

static void arg_listed_rank(struct call *call, const int *ranks, int i, int size, const char *name)
{
    if (ranks[i] < 0 || ranks[i] >= size)
        call_fail(call, ERR_RANK, "%s[%d] is %d; it must be from 0 to %d", name, i, ranks[i],
                  size - 1);
}

static void arg_ranks(struct call *call, int count, const int *ranks, int size, const char *name)
{
    arg_list(call, count, "a number of edges", ranks, name);
    for (int i = 0; i < count && call_ok(call); i++)
        arg_listed_rank(call, ranks, i, size, name);
}

/* Graphs that every member knows */

static void arg_graph(struct call *call, const struct comm *comm,
                      const struct graph_topology *graph)
{
    if (graph->node_count > comm->size)
        call_fail(call, ERR_ARG, "nnodes is %d, but the communicator has only %d processes",
                  graph->node_count, comm->size);
    arg_list(call, graph->node_count, "nnodes", graph->ends, "index");
    for (int node = 0; node < graph->node_count && call_ok(call); node++)
        if (graph->ends[node] < (node > 0 ? graph->ends[node - 1] : 0))
            call_fail(call, ERR_ARG, "index[%d] is %d; index is a running total, and cannot fall",
                      node, graph->ends[node]);
    if (call_ok(call))
        arg_ranks(call, graph_edge_count(graph), graph->edges, graph->node_count, "edges");
}

int MPI_Graph_create(MPI_Comm comm_old, int nnodes, const int index[], const int edges[],
                     int reorder, MPI_Comm *comm_graph)
{
    (void)reorder;
    struct call *call = CALL();
    struct comm *parent = arg_intracomm(call, comm_old), *child = NULL;
    struct graph_topology graph = {nnodes, index, edges};
    arg_graph(call, parent, &graph);
    arg_new_comm(call, comm_graph);
    if (call_is_checked(call) && call_ok(call))
        check_collective_call(parent,
                              &(struct collective_call){
                                  __func__, .digested = "the nodes or the edges of a graph",
                                  .digest = digest_add(digest_add(0, index, nnodes, false), edges,
                                                       nnodes > 0 ? index[nnodes - 1] : 0, false)});
    if (call_ok(call)) {
        struct topology *topology =
            parent->rank < nnodes ? topology_create_graph(&graph, parent->rank) : NULL;
        call->error = comm_create_with_topology(parent, nnodes, topology, &child);
    }
    return comm_hand_out(call, child, comm_graph);
}

int MPI_Graph_map(MPI_Comm handle, int nnodes, const int index[], const int edges[], int *newrank)
{
    struct call *call = CALL();
    struct comm *comm = arg_intracomm(call, handle);
    arg_graph(call, comm, &(struct graph_topology){nnodes, index, edges});
    return integer_hand_out(call, rank_among_first(comm, nnodes), newrank, "newrank");
}

static const struct graph_topology *arg_graph_of(struct call *call, MPI_Comm comm)
{
    return &arg_topology(call, arg_comm(call, comm), TOPOLOGY_GRAPH)->graph;
}

int MPI_Graphdims_get(MPI_Comm comm, int *nnodes, int *nedges)
{
    struct call *call = CALL();
    const struct graph_topology *graph = arg_graph_of(call, comm);
    list_hand_out(call, &graph->node_count, 1, nnodes, 1, "nnodes");
    return integer_hand_out(call, graph_edge_count(graph), nedges, "nedges");
}

int MPI_Graph_get(MPI_Comm comm, int maxindex, int maxedges, int index[], int edges[])
{
    struct call *call = CALL();
    const struct graph_topology *graph = arg_graph_of(call, comm);
    list_hand_out(call, graph->ends, graph->node_count, index, maxindex, "index");
    list_hand_out(call, graph->edges, graph_edge_count(graph), edges, maxedges, "edges");
    return call_finish(call);
}

static int arg_node(struct call *call, MPI_Comm comm, int rank, const int **neighbours)
{
    const struct graph_topology *graph = arg_graph_of(call, comm);
    arg_rank(call, rank, graph->node_count, "rank");
    *neighbours = NULL;
    return call_ok(call) ? graph_neighbours(graph, rank, neighbours) : 0;
}

int MPI_Graph_neighbors_count(MPI_Comm comm, int rank, int *nneighbors)
{
    struct call *call = CALL();
    const int *found;
    return integer_hand_out(call, arg_node(call, comm, rank, &found), nneighbors, "nneighbors");
}

int MPI_Graph_neighbors(MPI_Comm comm, int rank, int maxneighbors, int neighbors[])
{
    struct call *call = CALL();
    const int *found;
    int count = arg_node(call, comm, rank, &found);
    list_hand_out(call, found, count, neighbors, maxneighbors, "neighbors");
    return call_finish(call);
}

/* Distributed graphs */

/* A copy in the library's terms, which the caller frees. MPI wants real ranks, but MPICH also takes
 * MPI_PROC_NULL, which lets a program give its boundary the same edges as its interior. */
static int *arg_neighbours(struct call *call, int count, const int *ranks, int size,
                           const char *name)
{
    arg_list(call, count, "a number of edges", ranks, name);
    int *copy = memory_zeroed(call_ok(call) ? (size_t)count : 0, sizeof *copy);
    for (int i = 0; i < count && call_ok(call); i++) {
        if (ranks[i] != MPI_PROC_NULL)
            arg_listed_rank(call, ranks, i, size, name);
        copy[i] = rank_from_abi(ranks[i]);
    }
    return copy;
}

static void arg_weights(struct call *call, int count, const int *weights, const char *name)
{
    if (weights == MPI_UNWEIGHTED || count <= 0)
        return;
    if (!weights || weights == MPI_WEIGHTS_EMPTY)
        call_fail(call, ERR_ARG,
                  "%s is empty, but has %d edges to weigh; use MPI_UNWEIGHTED for none", name,
                  count);
    for (int i = 0; i < count && call_ok(call); i++)
        if (weights[i] < 0)
            call_fail(call, ERR_ARG, "%s[%d] is %d; it must not be negative", name, i, weights[i]);
}

static int finish_distributed(struct call *call, struct comm *parent, struct topology *topology,
                              const struct info *hints, MPI_Comm *handle)
{
    struct comm *child = NULL;
    if (call_ok(call))
        call->error = comm_create_with_topology(parent, parent->size, topology, &child);
    if (child)
        comm_set_hints(child, hints);
    return comm_hand_out(call, child, handle);
}

int MPI_Dist_graph_create_adjacent(MPI_Comm comm_old, int indegree, const int sources[],
                                   const int sourceweights[], int outdegree,
                                   const int destinations[], const int destweights[], MPI_Info info,
                                   int reorder, MPI_Comm *comm_dist_graph)
{
    (void)reorder;
    struct call *call = CALL();
    struct comm *parent = arg_intracomm(call, comm_old);
    int *from = arg_neighbours(call, indegree, sources, parent->size, "sources");
    int *to = arg_neighbours(call, outdegree, destinations, parent->size, "destinations");
    arg_weights(call, indegree, sourceweights, "sourceweights");
    arg_weights(call, outdegree, destweights, "destweights");
    struct weights weights = {sourceweights != MPI_UNWEIGHTED && destweights != MPI_UNWEIGHTED,
                              sourceweights, destweights};
    if (!weights.given && ((sourceweights != MPI_UNWEIGHTED && indegree > 0) ||
                           (destweights != MPI_UNWEIGHTED && outdegree > 0)))
        call_fail(call, ERR_ARG,
                  "only one array of weights is MPI_UNWEIGHTED; give both or neither");
    struct info *hints = arg_info(call, info);
    arg_new_comm(call, comm_dist_graph);

    struct neighbours neighbours = {indegree, outdegree, from, to, .cartesian = false};
    if (call_is_checked(call) && call_ok(call))
        check_collective_call(
            parent, &(struct collective_call){__func__, .digested = "the edges of a graph",
                                              .digest = digest_of_edges(parent->rank, &neighbours),
                                              .digests_cancel = true});
    struct topology *topology =
        call_ok(call) ? topology_create_distributed(&neighbours, &weights) : NULL;
    free(from);
    free(to);
    return finish_distributed(call, parent, topology, hints, comm_dist_graph);
}

/* Gives their sum. */
static int arg_degrees(struct call *call, int count, const int *degrees)
{
    arg_list(call, count, "n", degrees, "degrees");
    int total = 0;
    for (int i = 0; i < count && call_ok(call); i++)
        if (degrees[i] < 0 || __builtin_add_overflow(total, degrees[i], &total))
            call_fail(call, ERR_ARG,
                      "degrees[%d] is %d; none may be negative, and an int must hold "
                      "their sum",
                      i, degrees[i]);
    return total;
}

int MPI_Dist_graph_create(MPI_Comm comm_old, int n, const int sources[], const int degrees[],
                          const int destinations[], const int weights[], MPI_Info info, int reorder,
                          MPI_Comm *comm_dist_graph)
{
    (void)reorder;
    struct call *call = CALL();
    struct comm *parent = arg_intracomm(call, comm_old);
    int count = arg_degrees(call, n, degrees);
    arg_ranks(call, n, sources, parent->size, "sources");
    arg_ranks(call, count, destinations, parent->size, "destinations");
    arg_weights(call, count, weights, "weights");
    struct info *hints = arg_info(call, info);
    arg_new_comm(call, comm_dist_graph);

    struct topology *topology = NULL;
    check_constructor(call, parent, &(struct collective_call){.name = __func__});
    if (call_ok(call)) {
        bool is_weighted = weights != MPI_UNWEIGHTED;
        struct weighted_edge *edges = memory_zeroed((size_t)count, sizeof *edges);
        for (int node = 0, i = 0; node < n; node++)
            for (int end = i + degrees[node]; i < end; i++)
                edges[i] = (struct weighted_edge){sources[node], destinations[i],
                                                  is_weighted ? weights[i] : 0};
        call->error =
            topology_gather_edges(parent->coll, (size_t)count, edges, is_weighted, &topology);
        free(edges);
    }
    return finish_distributed(call, parent, topology, hints, comm_dist_graph);
}

int MPI_Dist_graph_neighbors_count(MPI_Comm comm, int *indegree, int *outdegree, int *weighted)
{
    struct call *call = CALL();
    const struct topology *graph = arg_topology(call, arg_comm(call, comm), TOPOLOGY_DISTRIBUTED);
    list_hand_out(call, &graph->neighbours.source_count, 1, indegree, 1, "indegree");
    list_hand_out(call, &graph->neighbours.destination_count, 1, outdegree, 1, "outdegree");
    return integer_hand_out(call, graph->weights.given, weighted, "weighted");
}

static void neighbours_hand_out(struct call *call, const int *ranks, int count, int *array,
                                int room, const char *name)
{
    list_hand_out(call, ranks, count, array, room, name);
    for (int i = 0; i < MIN(count, room) && call_ok(call); i++)
        array[i] = rank_to_abi(array[i]);
}

static bool wants_weights(const int *array)
{
    return array != MPI_UNWEIGHTED && array != MPI_WEIGHTS_EMPTY;
}

int MPI_Dist_graph_neighbors(MPI_Comm comm, int maxindegree, int sources[], int sourceweights[],
                             int maxoutdegree, int destinations[], int destweights[])
{
    struct call *call = CALL();
    const struct topology *graph = arg_topology(call, arg_comm(call, comm), TOPOLOGY_DISTRIBUTED);
    const struct weights *weights = &graph->weights;
    int in = graph->neighbours.source_count, out = graph->neighbours.destination_count;
    neighbours_hand_out(call, graph->neighbours.sources, in, sources, maxindegree, "sources");
    neighbours_hand_out(call, graph->neighbours.destinations, out, destinations, maxoutdegree,
                        "destinations");
    if (weights->given && wants_weights(sourceweights))
        list_hand_out(call, weights->sources, in, sourceweights, maxindegree, "sourceweights");
    if (weights->given && wants_weights(destweights))
        list_hand_out(call, weights->destinations, out, destweights, maxoutdegree, "destweights");
    return call_finish(call);
}
