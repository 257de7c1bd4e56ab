/* `weir ps`: what every rank of a live job is doing. */
#include "base/text.h"
#include "os/clock.h"
#include "tools/common/tool.h"
#include "tools/weir/arguments.h"
#include "tools/weir/commands.h"
#include "tools/weir/export.h"
#include "tools/weir/graph.h"
#include "tools/weir/jobs.h"
#include "tools/weir/names.h"
#include "watch/whereabouts.h"

#include <string.h>

#define OLD_COPY_NS (5 * SECOND_NS)

static void print_row(const struct rank_view *view, int rank)
{
    const struct rank_status *status = &view->status;
    const struct msg_figures *figures = &status->figures;
    if (view->activity == ACTIVITY_UNKNOWN) {
        printf("%5d %-10s %8s unknown\n", rank, "", "");
        return;
    }
    printf("%5d %-10s %8d %-9s %8s %6s %6s %10s %7s %10s  ", rank, status->host, status->pid,
           activity_names[view->activity], view->for_ns ? time_text(view->for_ns).chars : "",
           count_text((double)figures->posted_receives).chars,
           count_text((double)figures->unexpected_messages).chars,
           size_text(figures->unexpected_bytes).chars,
           count_text((double)figures->backlogged_sends).chars,
           size_text(figures->lent_bytes).chars);
    if (view->activity == ACTIVITY_COMPUTING)
        printf(view->is_last_call ? "after " : "some time after ");
    printf("%s%s%s", status->call, view->where[0] ? " at " : "", view->where);
    if (view->copy_age_ns > OLD_COPY_NS)
        printf(" (as of %s ago)", time_text(view->copy_age_ns).chars);
    putchar('\n');
}

static void print_process(const struct snapshot *snapshot, const struct rank_status *status,
                          int process)
{
    for (const struct status_job *job = status->jobs; job < status->jobs + status->job_count;
         job++) {
        if (process >= job->first && process - job->first < job->size) {
            printf("rank %d%s", process - job->first,
                   joined_job_text(job->name, job->kinship).chars);
            return;
        }
    }
    printf(process < snapshot->rank_count ? "rank %d" : "a rank of another job", process);
}

static void print_peer(const struct snapshot *snapshot, const struct rank_status *status,
                       const struct status_peer *peer)
{
    printf("  with ");
    print_process(snapshot, status, peer->process);
    putchar(':');
    if (peer->posted)
        printf(" %s posted;", count_text((double)peer->posted).chars);
    if (peer->unexpected)
        printf(" %s unexpected (%s in memory, %s on disk);",
               count_text((double)peer->unexpected).chars, size_text(peer->unexpected_bytes).chars,
               size_text(peer->spilled_bytes).chars);
    if (peer->backlogged)
        printf(" %s backlogged;", count_text((double)peer->backlogged).chars);
    printf(" credit %s%s, lent %s\n", size_text(peer->credit_bytes).chars,
           peer->holds_back ? " (too little)" : "", size_text(peer->lent_bytes).chars);
}

static void print_entry(const struct snapshot *snapshot, const struct rank_status *status,
                        const struct status_entry *entry, enum status_queue queue)
{
    static const char *const openings[QUEUE_COUNT] = {"posted: from", "unexpected: from",
                                                      "backlogged: to"};
    printf("  %s ", openings[queue]);
    if (entry->process == RANK_ANY)
        printf("any rank");
    else
        print_process(snapshot, status, entry->process);
    if (entry->tag == UNDEFINED)
        printf(", for a collective or a window");
    else if (entry->tag == TAG_ANY)
        printf(", any tag");
    else
        printf(", tag %d", entry->tag);
    printf(", %s%s%s\n", size_text(entry->bytes).chars, entry->context[0] ? ", on " : "",
           entry->context);
}

static void print_details(const struct snapshot *snapshot, const struct folded_node *node,
                          const struct rank_view *view)
{
    const struct rank_status *status = &view->status;
    if (!status->described && status->peer_count == 0 && status->job_count == 0)
        return;
    printf("\n%s, %s", node->ranks, activity_names[view->activity]);
    if (node->size > 1)
        printf("; for example, rank %d", node->example);
    if (status->described)
        printf(status->description.arguments[0] ? ": %s(%s)" : ": %s%s", status->call,
               status->description.arguments);
    putchar('\n');
    if (status->description.remark[0])
        printf("  %s\n", status->description.remark);
    for (int at = 0; status->described && at < view->stack->frame_count; at++)
        printf("  #%d %s\n", at, view->stack->frames[at]);
    for (const struct status_job *job = status->jobs; job < status->jobs + status->job_count; job++)
        printf("  connected to ranks%s\n", joined_job_text(job->name, job->kinship).chars);
    for (uint32_t at = 0; at < status->peer_count; at++)
        print_peer(snapshot, status, &status->peers[at]);
    for (int queue = 0; queue < QUEUE_COUNT; queue++)
        for (uint32_t at = 0; at < status->entry_counts[queue]; at++)
            print_entry(snapshot, status, &status->entries[queue][at], queue);
}

static void print_fabric(const struct snapshot *snapshot)
{
    struct text adapters = {0};
    for (int rank = 0; rank < snapshot->rank_count; rank++) {
        const char *adapter = snapshot->views[rank].status.fabric.adapter;
        char *item = string_format(" %s,", adapter);
        if (adapter[0] && !(adapters.chars && strstr(adapters.chars, item)))
            text_add(&adapters, "%s", item);
        free(item);
    }
    if (adapters.chars)
        printf(", over %s (%.*s)", snapshot_example(snapshot)->status.fabric.provider,
               (int)adapters.length - 2, adapters.chars + 1);
    free(adapters.chars);
}

static void print_heading(const struct snapshot *snapshot)
{
    printf("job %s: %d rank%s of %s on %d host%s", snapshot->job_name, snapshot->rank_count,
           snapshot->rank_count == 1 ? "" : "s", snapshot_example(snapshot)->status.program,
           snapshot->host_count, snapshot->host_count == 1 ? "" : "s");
    print_fabric(snapshot);
}

static void print_stacks(const struct snapshot *snapshot, const struct monitor_segment *segment,
                         int64_t asked_ns)
{
    struct text text = {0};
    whereabouts_write(segment, asked_ns, false, &text);
    print_heading(snapshot);
    puts(text.chars);
    free(text.chars);
}

static void print_table(const struct snapshot *snapshot, const struct folded_graph *graph)
{
    print_heading(snapshot);
    printf("\n\n%5s %-10s %8s %-9s %8s %6s %6s %10s %7s %10s  %s\n", "RANK", "HOST", "PID", "STATE",
           "FOR", "POSTED", "UNEXP", "MEMORY", "BACKLOG", "LENT", "CALL");
    bool any_unknown = false;
    for (int rank = 0; rank < snapshot->rank_count; rank++) {
        print_row(&snapshot->views[rank], rank);
        any_unknown |= snapshot->views[rank].activity == ACTIVITY_UNKNOWN;
    }
    if (any_unknown && snapshot->host_count > 1)
        printf("\nAnother host's ranks are unknown until a rank there and a rank here are inside "
               "MPI.\n");
    for (const struct folded_node *node = graph->nodes; node < graph->nodes + graph->node_count;
         node++)
        print_details(snapshot, node, &snapshot->views[node->example]);
}

static void print_job(const struct monitor_segment *segment, bool as_json, bool as_dot,
                      bool wants_stacks)
{
    int64_t asked_ns = clock_now_ns();
    job_refresh(segment, wants_stacks);
    struct snapshot snapshot;
    snapshot_take(&snapshot, segment, wants_stacks && as_json ? asked_ns : NO_STACKS);

    if (as_json) {
        json_t *document = export_snapshot(&snapshot);
        json_dumpf(document, stdout, EXPORT_FLAGS | JSON_INDENT(1));
        putchar('\n');
        json_decref(document);
    } else if (wants_stacks && !as_dot) {
        print_stacks(&snapshot, segment, asked_ns);
    } else {
        struct folded_graph graph;
        graph_build(&graph, &snapshot);
        if (as_dot)
            graph_print(&graph, &snapshot, stdout);
        else
            print_table(&snapshot, &graph);
        graph_destroy(&graph);
    }
    snapshot_destroy(&snapshot);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the jobs have spawned
static void print_children(const struct monitor_segment *parent, bool wants_stacks)
{
    size_t count;
    struct monitor_segment *children = jobs_open_children(parent, &count);
    for (size_t at = 0; at < count; at++) {
        printf("\nchild ");
        print_job(&children[at], false, false, wants_stacks);
        print_children(&children[at], wants_stacks);
    }
    free(children);
}

int ps_main(int count, char **words)
{
    int as_json = false, as_dot = false, wants_stacks = false;
    const struct poptOption options[] = {{.longName = "json", .arg = &as_json},
                                         {.longName = "dot", .arg = &as_dot},
                                         {.longName = "stacks", .arg = &wants_stacks},
                                         {0}};
    const char *job = arguments_parse(count, words, options);
    if (as_json && as_dot)
        tool_fail(STATUS_USAGE, "choose one of --json and --dot");
    names_start();
    struct monitor_segment segment = jobs_choose(job);
    print_job(&segment, as_json, as_dot, wants_stacks);
    if (!as_json && !as_dot)
        print_children(&segment, wants_stacks);
    if (fflush(stdout) != 0)
        tool_fail(STATUS_FAILURE, "cannot write the output: %m");
    return 0;
}
