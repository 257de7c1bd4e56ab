#include "stall/report.h"

#include "base/map.h"
#include "base/memory.h"

enum {
    RANGES_SHOWN = 6,
    JOBS_SHOWN = 3,
    GROUPS_SHOWN = 10,
    PLACE_COLUMN = 60,
    STACKS_SHOWN = 4, /* later groups get only their innermost place */
};

static bool starts_range(const bool *members, int rank)
{
    return members[rank] && (rank == 0 || !members[rank - 1]);
}

int text_add_ranks(struct text *text, const bool *members, int count)
{
    int total = 0, shown = 0, ranges = 0;
    for (int rank = 0; rank < count; rank++)
        total += members[rank];
    text_add(text, total == 1 ? "rank" : "ranks");
    for (int first = 0; first < count && ranges < RANGES_SHOWN; first++) {
        if (!starts_range(members, first))
            continue;
        int last = first;
        while (last + 1 < count && members[last + 1])
            last++;
        text_add(text, "%s %d", ranges++ ? "," : "", first);
        if (last > first)
            text_add(text, "-%d", last);
        shown += last - first + 1;
    }
    if (shown < total)
        text_add(text, " and %d more", total - shown);
    return total;
}

struct report_output {
    const struct report *report;
    struct text *text;
    int count;
    bool *pending; /* stuck ranks not yet written of */
    bool *group, *scratch;
    struct named_stack stack; /* of the ranks that are being written of */
    int stacks_shown;
};

static struct process_text rank_text(const struct report_output *writer, int rank)
{
    return process_table_text(writer->report->processes, rank);
}

/* As "rank 1 and ranks 0-3 of child job 4711". */
static void add_ranks(struct report_output *writer, const bool *members)
{
    const struct process_table *table = writer->report->processes;
    int own_count = table ? table->own_count : writer->count;
    size_t start = writer->text->length;
    if (memchr(members, true, (size_t)own_count))
        text_add_ranks(writer->text, members, own_count);
    for (int at = 0, shown = 0; table && at < table->job_count; at++) {
        const struct joined_job *job = table->jobs[at];
        if (job->first >= writer->count || !memchr(members + job->first, true, (size_t)job->size))
            continue;
        if (shown++ == JOBS_SHOWN) {
            text_add(writer->text, " and those of further jobs");
            return;
        }
        text_add(writer->text, "%s", writer->text->length > start ? " and " : "");
        text_add_ranks(writer->text, members + job->first, job->size);
        text_add(writer->text, "%s", joined_job_text(job->name, job->kinship).chars);
    }
}

static const struct wait_description *description_of(const struct report_output *writer, int rank)
{
    static const struct wait_description silent = {.call = "an MPI call"};
    return writer->report->descriptions[rank] ? writer->report->descriptions[rank] : &silent;
}

/* Returns the call as the user wrote it. */
static const char *name_stack(struct report_output *writer,
                              const struct wait_description *description)
{
    if (description->stack.frame_count > 0)
        writer->report->name_stack(&description->stack, &writer->stack);
    else
        writer->stack = (struct named_stack){0};
    if (!writer->stack.call[0])
        memcpy(writer->stack.call, description->call, sizeof writer->stack.call);
    return writer->stack.call;
}

static uint32_t flags_of(const struct report_output *writer, int rank)
{
    return writer->report->analysis->records[rank]->flags;
}

static void add_headline(struct report_output *writer)
{
    const struct analysis *analysis = writer->report->analysis;
    const struct process_table *table = writer->report->processes;
    int count = table ? table->own_count + table->connected_count : analysis->count;
    if (writer->report->verdict == VERDICT_ENDED && count == 1) {
        text_add(writer->text, "deadlock: the only rank cannot continue");
    } else if (writer->report->verdict == VERDICT_ENDED) {
        text_add(writer->text, "deadlock: none of the %d ranks can continue", count);
    } else if (writer->report->verdict == VERDICT_PROVEN) {
        text_add(writer->text, "deadlock: %d of the %d ranks can never continue",
                 analysis->waiting_count, count);
    } else {
        text_add(writer->text, "suspected deadlock: %d of the %d ranks %s waiting in vain",
                 analysis->waiting_count, count, analysis->waiting_count == 1 ? "is" : "are");
    }
}

/* Disagreements between collectives. */

static bool in_same_turn(const struct wait_description *a, const struct wait_description *b)
{
    return a->collective.name[0] && b->collective.name[0] &&
           a->collective.context == b->collective.context &&
           a->collective.sequence == b->collective.sequence;
}

static bool agree(const struct wait_description *a, const struct wait_description *b)
{
    /* On an intercommunicator, the two sides name the root differently. */
    return strcmp(a->collective.name, b->collective.name) == 0 &&
           a->collective.arithmetic == b->collective.arithmetic &&
           (a->collective.root == b->collective.root || a->collective.root < 0 ||
            b->collective.root < 0);
}

static void add_side(struct report_output *writer, const struct wait_description *side)
{
    for (int rank = 0; rank < writer->count; rank++) {
        const struct wait_description *description = description_of(writer, rank);
        writer->group[rank] = in_same_turn(side, description) && agree(side, description);
    }
    add_ranks(writer, writer->group);
    text_add(writer->text, " called %s", name_stack(writer, side));
    if (side->collective.arithmetic)
        text_add(writer->text, " with %s", side->arguments);
    else if (side->collective.root >= 0)
        text_add(writer->text, " with root %d", side->collective.root);
}

/* The first description seen of the same turn as `*description`, which may be that one. */
static struct wait_description *const *first_in_turn(struct map *turns,
                                                     struct wait_description *const *description)
{
    for (uint64_t key =
             hash_mix((*description)->collective.context) + (*description)->collective.sequence;
         ; key++) {
        struct wait_description *const *first = map_get(turns, key);
        if (!first)
            map_set(turns, key, (void *)description);
        if (!first || in_same_turn(*first, *description))
            return first ? first : description;
    }
}

/* Of the turns with a disagreement, tells of the one with the lowest rank. */
static void add_disagreement(struct report_output *writer)
{
    struct wait_description *const *descriptions = writer->report->descriptions, *const *one = NULL;
    const struct wait_description *other = NULL;
    struct map turns = {0};
    for (int rank = 0; rank < writer->count; rank++) {
        if (!description_of(writer, rank)->collective.name[0])
            continue;
        struct wait_description *const *first = first_in_turn(&turns, &descriptions[rank]);
        if (!agree(*first, descriptions[rank]) && (!one || first < one)) {
            one = first;
            other = descriptions[rank];
        }
    }
    map_destroy(&turns);
    if (!one)
        return;
    bool same_name = strcmp((*one)->collective.name, other->collective.name) == 0;
    bool same_arithmetic = (*one)->collective.arithmetic == other->collective.arithmetic;
    text_add(writer->text, "\n  the ranks disagree on %s: ",
             !same_name        ? "which collective comes next"
             : same_arithmetic ? "the root of a collective"
                               : "the datatype or operation of a reduction");
    add_side(writer, *one);
    text_add(writer->text, ", but ");
    add_side(writer, other);
}

static void add_trouble(struct report_output *writer)
{
    for (int rank = 0; rank < writer->count; rank++) {
        if (description_of(writer, rank)->trouble[0]) {
            text_add(writer->text, "\n  %s can buffer no more: %s", rank_text(writer, rank).chars,
                     description_of(writer, rank)->trouble);
            return;
        }
    }
}

/* Groups of ranks that stand in the same place. */

static bool are_alike(const struct report_output *writer, int one, int other)
{
    const struct wait_description *a = description_of(writer, one),
                                  *b = description_of(writer, other);
    const int *distance = writer->report->analysis->distance;
    uint32_t manner = RECORD_FINALIZED | RECORD_POLLING;
    return ((flags_of(writer, one) ^ flags_of(writer, other)) & manner) == 0 &&
           (distance[one] == 0) == (distance[other] == 0) && !a->remark[0] == !b->remark[0] &&
           strcmp(a->call, b->call) == 0 && stack_equals(&a->stack, &b->stack);
}

static void end_with_place(struct report_output *writer, size_t line_start)
{
    int width = (int)(writer->text->length - line_start);
    if (writer->stack.frame_count > 0)
        text_add(writer->text, "%*s%s", MAX(PLACE_COLUMN - width, 2), "",
                 named_stack_where(&writer->stack));
}

static void add_call(struct report_output *writer, const struct wait_description *description)
{
    text_add(writer->text, "%s", writer->stack.call);
    if (description->arguments[0])
        text_add(writer->text, "(%s)", description->arguments);
}

static const char *verb(const struct report_output *writer, int rank, bool plural)
{
    if (flags_of(writer, rank) & RECORD_POLLING)
        return plural ? "poll" : "polls";
    return plural ? "wait" : "waits";
}

static void add_rank(struct report_output *writer, int rank)
{
    const struct wait_description *description = description_of(writer, rank);
    size_t line_start = writer->text->length;
    text_add(writer->text, "\n  %s %s in ", rank_text(writer, rank).chars,
             verb(writer, rank, false));
    add_call(writer, description);
    end_with_place(writer, line_start);
    if (description->remark[0])
        text_add(writer->text, "\n    %s", description->remark);
}

static void add_folded(struct report_output *writer, int example, bool same_arguments)
{
    const struct wait_description *description = description_of(writer, example);
    size_t line_start = writer->text->length;
    text_add(writer->text, "\n  ");
    add_ranks(writer, writer->group);
    text_add(writer->text, " %s for ", verb(writer, example, true));

    analysis_mark_targets(writer->report->analysis, writer->group, writer->scratch);
    bool any_outside = false, any_inside = false;
    for (int rank = 0; rank < writer->count; rank++) {
        any_inside |= writer->scratch[rank] && writer->group[rank];
        writer->scratch[rank] &= !writer->group[rank];
        any_outside |= writer->scratch[rank];
    }
    if (any_outside)
        add_ranks(writer, writer->scratch);
    else
        text_add(writer->text, any_inside ? "each other" : "themselves");

    text_add(writer->text, " in ");
    if (same_arguments)
        add_call(writer, description);
    else
        text_add(writer->text, "%s", writer->stack.call);
    end_with_place(writer, line_start);
    if (!same_arguments) {
        text_add(writer->text, "\n    for example, %s: ", rank_text(writer, example).chars);
        add_call(writer, description);
    }
    if (description->remark[0])
        text_add(writer->text, "\n    on %s, %s", rank_text(writer, example).chars,
                 description->remark);
}

static void add_group(struct report_output *writer, int example)
{
    int size = 0;
    bool same_arguments = true;
    for (int rank = 0; rank < writer->count; rank++) {
        writer->group[rank] = writer->pending[rank] && are_alike(writer, example, rank);
        if (!writer->group[rank])
            continue;
        writer->pending[rank] = false;
        size++;
        same_arguments &= strcmp(description_of(writer, rank)->arguments,
                                 description_of(writer, example)->arguments) == 0;
    }
    name_stack(writer, description_of(writer, example));
    if (flags_of(writer, example) & RECORD_FINALIZED) {
        size_t line_start = writer->text->length;
        text_add(writer->text, "\n  ");
        add_ranks(writer, writer->group);
        text_add(writer->text, " %s already called MPI_Finalize", size == 1 ? "has" : "have");
        end_with_place(writer, line_start);
    } else if (size > RANKS_SHOWN_APART || (size > 1 && same_arguments)) {
        add_folded(writer, example, same_arguments);
    } else {
        for (int rank = 0; rank < writer->count; rank++)
            if (writer->group[rank])
                add_rank(writer, rank);
    }
    size_t length = writer->text->length;
    if (writer->stacks_shown < STACKS_SHOWN)
        text_add_other_frames(writer->text, &writer->stack, 4);
    writer->stacks_shown += writer->text->length > length;
}

/* Causes come first, those with something to point at before the rest, and then the finalized ranks
 * that they wait for. A collective is where bystanders gather, so those in one come last. */
static int64_t lateness(const struct report_output *writer, int rank)
{
    if (flags_of(writer, rank) & RECORD_FINALIZED)
        return 2;
    int64_t distance = writer->report->analysis->distance[rank];
    if (distance > 0 && description_of(writer, rank)->collective.name[0])
        distance += writer->count;
    return 4 * distance + !description_of(writer, rank)->remark[0];
}

static int next_example(const struct report_output *writer)
{
    int best = -1;
    for (int rank = 0; rank < writer->count; rank++)
        if (writer->pending[rank] && (best < 0 || lateness(writer, rank) < lateness(writer, best)))
            best = rank;
    return best;
}

static void add_threads(struct report_output *writer, uint32_t flag, const char *state)
{
    bool any = false;
    for (int rank = 0; rank < writer->count; rank++) {
        writer->group[rank] =
            writer->report->analysis->stuck[rank] && (flags_of(writer, rank) & flag);
        any |= writer->group[rank];
    }
    if (!any)
        return;
    text_add(writer->text, "\n  The other threads of ");
    add_ranks(writer, writer->group);
    text_add(writer->text, " %s.", state);
}

static void add_ending(struct report_output *writer, int cause)
{
    const struct report *report = writer->report;
    add_threads(writer, RECORD_THREADS_PARKED,
                "are asleep until they are given work, as in a pool");
    add_threads(writer, RECORD_THREADS_TIMED,
                "do no work: they sleep until a timer or input wakes them");
    if (report->strict)
        text_add(writer->text, "\n  Strict mode is on: every send waits for its receive, as it may "
                               "on any MPI.");
    if (report->verdict == VERDICT_SUSPECTED)
        text_add(writer->text, "\n  This is not proven, since polling, another thread or a file "
                               "could still end it. The job goes on.");
    else if (report->verdict == VERDICT_PROVEN)
        text_add(writer->text, "\n  The job goes on while the other ranks can.");
    else if (report->stays_alive)
        text_add(writer->text, "\n  The job stays alive for a debugger; %s is process %d.",
                 rank_text(writer, cause).chars, description_of(writer, cause)->pid);
}

void report_write(const struct report *report, struct text *text)
{
    size_t count = (size_t)report->analysis->count;
    struct report_output writer = {report,
                                   text,
                                   (int)count,
                                   memory_duplicate(report->analysis->stuck, count),
                                   memory_zeroed(count, sizeof(bool)),
                                   .scratch = memory_zeroed(count, sizeof(bool))};
    add_headline(&writer);
    add_trouble(&writer);
    add_disagreement(&writer);
    int cause = next_example(&writer), example = cause;
    for (int groups = 0; example >= 0 && groups < GROUPS_SHOWN; groups++) {
        add_group(&writer, example);
        example = next_example(&writer);
    }
    if (example >= 0) {
        text_add(text, "\n  also stuck, elsewhere: ");
        add_ranks(&writer, writer.pending);
    }
    add_ending(&writer, cause);
    free(writer.pending);
    free(writer.group);
    free(writer.scratch);
}
