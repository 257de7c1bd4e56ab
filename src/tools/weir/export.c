#include "tools/weir/export.h"

#include "os/clock.h"

void export_merge(json_t *object, json_t *more)
{
    json_object_update(object, more);
    json_decref(more);
}

double export_seconds(int64_t ns)
{
    return (double)ns / SECOND_NS;
}

static json_t *export_entries(const struct rank_status *status, enum status_queue queue)
{
    json_t *entries = json_array();
    for (uint32_t at = 0; at < status->entry_counts[queue]; at++) {
        const struct status_entry *entry = &status->entries[queue][at];
        json_t *rank =
            entry->process == RANK_ANY ? json_string("any") : json_integer(entry->process);
        json_t *tag = entry->tag == TAG_ANY     ? json_string("any")
                      : entry->tag == UNDEFINED ? json_null()
                                                : json_integer(entry->tag);
        json_array_append_new(entries, json_pack("{so so sI ss}", "rank", rank, "tag", tag, "bytes",
                                                 entry->bytes, "communicator", entry->context));
    }
    return entries;
}

static json_t *export_peers(const struct rank_status *status)
{
    json_t *peers = json_array();
    for (const struct status_peer *peer = status->peers; peer < status->peers + status->peer_count;
         peer++)
        json_array_append_new(
            peers, json_pack("{si sb sI sI sI sI sI sI sI}", "rank", peer->process, "holds_back",
                             peer->holds_back, "posted", peer->posted, "unexpected",
                             peer->unexpected, "backlogged", peer->backlogged, "unexpected_bytes",
                             peer->unexpected_bytes, "spilled_bytes", peer->spilled_bytes,
                             "credit_bytes", peer->credit_bytes, "lent_bytes", peer->lent_bytes));
    return peers;
}

static json_t *export_jobs(const struct rank_status *status)
{
    static const char *const kinships[] = {"peer", "parent", "child"};
    json_t *jobs = json_array();
    for (const struct status_job *job = status->jobs; job < status->jobs + status->job_count; job++)
        json_array_append_new(jobs, json_pack("{ss ss si si}", "job", job->name, "kind",
                                              kinships[job->kinship], "first_rank", job->first,
                                              "size", job->size));
    return jobs;
}

static void add_figures(json_t *rank, const struct msg_figures *figures)
{
    const struct {
        const char *name;
        uint64_t value;
    } fields[] = {
        {"sent_messages", figures->sent_messages},
        {"sent_bytes", figures->sent_bytes},
        {"received_messages", figures->received_messages},
        {"posted", figures->posted_receives},
        {"unexpected", figures->unexpected_messages},
        {"unexpected_bytes", figures->unexpected_bytes},
        {"unexpected_peak_bytes", figures->unexpected_peak_bytes},
        {"budget_bytes", figures->budget_bytes},
        {"lent_bytes", figures->lent_bytes},
        {"backlogged", figures->backlogged_sends},
        {"credit_stalls", figures->credit_stalls},
        {"spill_bytes", figures->spill_bytes},
        {"spill_peak_bytes", figures->spill_peak_bytes},
    };
    for (size_t at = 0; at < COUNT_OF(fields); at++)
        json_object_set_new(rank, fields[at].name,
                            json_integer((json_int_t)MIN(fields[at].value, INT64_MAX)));
    json_object_set_new(rank, "held_back_seconds",
                        json_real(export_seconds((int64_t)figures->held_back_ns)));
}

json_t *export_rank(const struct rank_view *view, int number)
{
    const struct rank_status *status = &view->status;
    json_t *rank = json_pack("{si ss}", "rank", number, "state", activity_names[view->activity]);
    if (view->activity == ACTIVITY_UNKNOWN)
        return rank;
    json_t *stack = json_array();
    for (int at = 0; view->shows_stack && at < view->stack->frame_count; at++)
        json_array_append_new(stack, json_string(view->stack->frames[at]));
    export_merge(rank, json_pack("{sf sf ss si ss ss ss ss ss so}", "seconds",
                                 export_seconds(view->for_ns), "copy_age_seconds",
                                 export_seconds(view->copy_age_ns), "host", status->host, "pid",
                                 status->pid, "program", status->program, "call", status->call,
                                 "arguments", status->description.arguments, "remark",
                                 status->description.remark, "where", view->where, "stack", stack));
    if (status->fabric.provider[0])
        export_merge(rank, json_pack("{ss ss}", "provider", status->fabric.provider, "adapter",
                                     status->fabric.adapter));
    add_figures(rank, &status->figures);
    if (status->job_count > 0)
        json_object_set_new(rank, "connected", export_jobs(status));
    export_merge(rank, json_pack("{so s{so so so}}", "peers", export_peers(status), "oldest",
                                 "posted", export_entries(status, QUEUE_POSTED), "unexpected",
                                 export_entries(status, QUEUE_UNEXPECTED), "backlogged",
                                 export_entries(status, QUEUE_BACKLOGGED)));
    return rank;
}

json_t *export_timeline(const struct profile *profile)
{
    json_t *memory = json_array(), *spill = json_array();
    for (const struct usage_sample *sample = profile->samples;
         sample < profile->samples + profile->sample_count; sample++) {
        json_array_append_new(memory, json_integer((json_int_t)sample->unexpected_bytes));
        json_array_append_new(spill, json_integer((json_int_t)sample->spill_bytes));
    }
    return json_pack("{sf so so}", "step_seconds", export_seconds(profile->step_ns),
                     "unexpected_bytes", memory, "spill_bytes", spill);
}

json_t *export_graph(const struct folded_graph *graph)
{
    json_t *nodes = json_array(), *edges = json_array();
    for (const struct folded_node *node = graph->nodes; node < graph->nodes + graph->node_count;
         node++)
        json_array_append_new(nodes,
                              json_pack("{ss si si sb}", "ranks", node->ranks, "size", node->size,
                                        "example", node->example, "cause", node->is_cause));
    for (const struct folded_edge *edge = graph->edges; edge < graph->edges + graph->edge_count;
         edge++)
        json_array_append_new(edges, json_pack("{si si sb}", "from", edge->from, "to", edge->to,
                                               "choice", edge->is_choice));
    return json_pack("{so so}", "nodes", nodes, "edges", edges);
}

json_t *export_heading(const char *job_name, const char *program, int host_count)
{
    return json_pack("{si ss ss si}", "version", EXPORT_VERSION, "job", job_name, "program",
                     program, "hosts", host_count);
}

json_t *export_snapshot(const struct snapshot *snapshot)
{
    json_t *ranks = json_array();
    for (int rank = 0; rank < snapshot->rank_count; rank++)
        json_array_append_new(ranks, export_rank(&snapshot->views[rank], rank));
    struct folded_graph graph;
    graph_build(&graph, snapshot);
    json_t *document = export_heading(
        snapshot->job_name, snapshot_example(snapshot)->status.program, snapshot->host_count);
    export_merge(document, json_pack("{so so}", "ranks", ranks, "graph", export_graph(&graph)));
    graph_destroy(&graph);
    return document;
}
