#include "tools/weir/findings.h"

#include "base/memory.h"
#include "os/clock.h"
#include "stall/report.h"
#include "tools/common/tool.h"
#include "tools/weir/names.h"

enum { SHOWN_OF_A_KIND = 4, SEVERAL = -1 };

/* Less than these is the ordinary jitter of a job. */
#define LEAST_NS (20 * MILLISECOND_NS)
enum { HELD_BACK_PERCENT = 10, WAITING_PERCENT = 25 };
#define DEEP_QUEUE_SHARE 0.25

static_assert((int)NOTABLE_PERCENT < MIN(HELD_BACK_PERCENT, WAITING_PERCENT),
              "the recording must list every site that could count");

struct finder {
    const struct recording *recording;
    const struct rank_summary *ranks;
    int busiest;     /* the rank that waited least */
    bool *explained; /* by rank: a finding says why its queue is long */
    json_t *findings;
};

/* Takes `summary` over. */
static json_t *add(struct finder *finder, const char *kind, char *summary, const char *remedy)
{
    json_t *finding = json_pack("{ss ss ss}", "kind", kind, "summary", summary, "remedy", remedy);
    json_array_append_new(finder->findings, finding);
    free(summary);
    return finding;
}

/* How the job ended. */

/* A verdict has its headline and then its cause. The cause ends with the first line that gives a
 * place, which a row of spaces sets off, or with the remark under that. */
static char *summarize_verdict(const char *verdict)
{
    struct text summary = {0};
    bool has_place = false;
    for (const char *line = verdict; *line; line += *line == '\n') {
        size_t indent = strspn(line, " "), length = strcspn(line + indent, "\n");
        if (has_place && indent <= 2)
            break;
        const char *words = line + indent, *gap = memmem(words, length, "  ", 2);
        text_add(&summary, "%s%.*s", line == verdict ? "" : "; ",
                 (int)(gap ? (size_t)(gap - words) : length), words);
        if (gap)
            text_add(&summary, ", at %.*s", (int)strcspn(gap + strspn(gap, " "), "\n"),
                     gap + strspn(gap, " "));
        has_place |= gap != NULL;
        line = words + length;
    }
    return summary.chars ? summary.chars : string_duplicate("deadlock");
}

static void find_ending(struct finder *finder)
{
    const struct recording *recording = finder->recording;
    const char *text = recording->ending_text;
    if (recording->ending == ENDING_ABORTED) {
        add(finder, "abort",
            string_format("the job was aborted at %s: %s", recording->ending_where, text),
            "Start from that line, and from what the program printed just before.");
    } else if (recording->ending != ENDING_NONE && recording->ending != ENDING_FINISHED) {
        json_t *finding =
            add(finder, recording->ending == ENDING_SUSPECTED ? "suspected" : "deadlock",
                summarize_verdict(text),
                "Start with the first rank named: the others may only be waiting for it. Check "
                "that every send has a receive with its source, tag and communicator, and that all "
                "ranks call their collectives in one order.");
        json_object_set_new(finding, "detail", json_string(text));
    }
    if (recording->is_gone && !ending_is_final(recording->ending))
        add(finder, "killed",
            string_duplicate(
                "the job ended before MPI_Finalize: a rank crashed, exited or was killed"),
            "The launcher's last message names the rank and the signal. What follows is the job as "
            "it last stood.");
}

/* Findings about a place in the program. Each kind says of one rank's site whether it counts, for
 * how much, and who is to blame. Ranks with the same place and culprit make one finding. */

struct charge {
    int64_t amount; /* nanoseconds, or bytes of spill; 0 if it does not count */
    int culprit;
};

struct charged_site {
    const struct rank_site *entry;
    struct charge charge;
};

struct finding_group {
    const struct charged_site *first, *end;
    const struct place_total *place;
    struct charge mean;
    int size;
    char *ranks;
};

struct place_kind {
    struct charge (*charge)(const struct finder *finder, const struct rank_site *entry);
    void (*add)(struct finder *finder, const struct finding_group *group);
};

static bool is_notable(const struct finder *finder, int64_t ns, int percent)
{
    return ns >= LEAST_NS && 100 * (double)ns >= percent * (double)finder->recording->run_ns;
}

static int percent_of_run(const struct finder *finder, int64_t ns)
{
    return (int)MIN(100 * (double)ns / (double)finder->recording->run_ns + 0.5, 100);
}

static struct charge charge_spill(const struct finder *finder, const struct rank_site *entry)
{
    int receiver = entry->spilled_to - 1;
    return (struct charge){receiver < 0 ? 0 : (int64_t)finder->ranks[receiver].spill_peak_bytes,
                           receiver};
}

static void add_spill(struct finder *finder, const struct finding_group *group)
{
    int receiver = group->mean.culprit;
    finder->explained[receiver] = true;
    add(finder, "spill",
        string_format("%s sent more than rank %d could hold before it received, at %s: up to %s "
                      "waited on disk",
                      group->ranks, receiver, group->place->where,
                      size_text(finder->ranks[receiver].spill_peak_bytes).chars),
        "The program relies on buffering, and would hang or run out of memory on another MPI at a "
        "larger size. Post the receives before the sends (MPI_Irecv, MPI_Sendrecv), or raise "
        "WEIR_BUDGET to keep it in memory.");
}

static struct charge charge_held_back(const struct finder *finder, const struct rank_site *entry)
{
    const struct blame *blame = &entry->held_back;
    if (!is_notable(finder, blame->total_ns, HELD_BACK_PERCENT))
        return (struct charge){0};
    return blame->lead_ns >= blame->total_ns / 2 ? (struct charge){blame->lead_ns, blame->process}
                                                 : (struct charge){blame->total_ns, SEVERAL};
}

static void add_held_back(struct finder *finder, const struct finding_group *group)
{
    int receiver = group->mean.culprit;
    char *by = receiver == SEVERAL ? string_duplicate("several ranks")
                                   : string_format("rank %d", receiver);
    if (receiver != SEVERAL)
        finder->explained[receiver] = true;
    add(finder, "held_back",
        string_format("%s spent %d%% of the run held back by %s, at %s", group->ranks,
                      percent_of_run(finder, group->mean.amount), by, group->place->where),
        "Messages are sent faster than they are received, so Weir makes the sender wait rather "
        "than fill the receiver's memory. To go faster, have the receiver take them sooner and in "
        "the order sent (MPI_ANY_SOURCE), send fewer and larger messages, or spread its work. "
        "Raising WEIR_BUDGET helps only if they come in bursts.");
    free(by);
}

/* Ranks that wait for each other in turn are only communicating. At the end, all wait for all. */
static struct charge charge_waiting(const struct finder *finder, const struct rank_site *entry)
{
    const struct blame *blame = &entry->waited;
    int64_t own_ns = finder->ranks[entry->rank].waited_ns;
    if (charge_held_back(finder, entry).amount || strcasestr(entry->place->call, "finalize"))
        return (struct charge){0};
    if (is_notable(finder, blame->lead_ns, WAITING_PERCENT) &&
        finder->ranks[blame->process].waited_ns < own_ns / 2)
        return (struct charge){blame->lead_ns, blame->process};
    /* In a collective, or down a chain of neighbours, the wait names somebody else, or nobody. */
    if (is_notable(finder, blame->total_ns, WAITING_PERCENT) &&
        finder->ranks[finder->busiest].waited_ns < own_ns / 4)
        return (struct charge){blame->total_ns, finder->busiest};
    return (struct charge){0};
}

static void add_waiting(struct finder *finder, const struct finding_group *group)
{
    add(finder, "waiting",
        string_format("%s spent %d%% of the run waiting for rank %d in %s, at %s", group->ranks,
                      percent_of_run(finder, group->mean.amount), group->mean.culprit,
                      group->place->call, group->place->where),
        "That rank has more to do than the others, or runs on a slower or shared processor. Move "
        "work away from it, or give the others something to do meanwhile, with nonblocking calls.");
}

static int compare_charged(const void *one, const void *other)
{
    const struct charged_site *a = one, *b = other;
    if (a->entry->place != b->entry->place)
        return place_compare(a->entry->place, b->entry->place);
    return a->charge.culprit != b->charge.culprit ? a->charge.culprit - b->charge.culprit
                                                  : a->entry->rank - b->entry->rank;
}

/* Of `first` and those like it that follow. */
static struct finding_group group_from(const struct charged_site *first,
                                       const struct charged_site *end)
{
    struct finding_group group = {first, first, first->entry->place,
                                  .mean.culprit = first->charge.culprit};
    for (; group.end < end && group.end->entry->place == group.place &&
           group.end->charge.culprit == group.mean.culprit;
         group.end++) {
        group.size += group.end == first || group.end[-1].entry->rank != group.end->entry->rank;
        group.mean.amount += group.end->charge.amount;
    }
    group.mean.amount /= MAX(group.size, 1);
    return group;
}

static char *ranks_of(const struct finder *finder, const struct finding_group *group)
{
    int count = finder->recording->rank_count;
    bool *members = memory_zeroed((size_t)count, sizeof *members);
    for (const struct charged_site *at = group->first; at < group->end; at++)
        members[at->entry->rank] = true;
    struct text ranks = {0};
    text_add_ranks(&ranks, members, count);
    free(members);
    return ranks.chars;
}

static int compare_groups(const void *one, const void *other)
{
    const struct finding_group *a = one, *b = other;
    int64_t difference = b->mean.amount * b->size - a->mean.amount * a->size;
    return difference ? (difference > 0) - (difference < 0)
                      : a->first->entry->rank - b->first->entry->rank;
}

static void find_places(struct finder *finder, const struct place_kind *kind)
{
    const struct recording *recording = finder->recording;
    struct charged_site *charged = memory_zeroed(recording->entry_count, sizeof *charged);
    size_t charged_count = 0, count = 0;
    for (size_t at = 0; at < recording->entry_count; at++) {
        const struct rank_site *entry = &recording->entries[at];
        struct charge charge = kind->charge(finder, entry);
        if (charge.amount)
            charged[charged_count++] = (struct charged_site){entry, charge};
    }
    qsort(charged, charged_count, sizeof *charged, compare_charged);
    struct finding_group *groups = memory_zeroed(charged_count, sizeof *groups);
    for (const struct charged_site *at = charged; at < charged + charged_count;
         at = groups[count++].end)
        groups[count] = group_from(at, charged + charged_count);
    qsort(groups, count, sizeof *groups, compare_groups);
    for (size_t at = 0; at < MIN(count, SHOWN_OF_A_KIND); at++) {
        groups[at].ranks = ranks_of(finder, &groups[at]);
        kind->add(finder, &groups[at]);
        free(groups[at].ranks);
    }
    free(groups);
    free(charged);
}

/* A queue that grew long and held nobody up for long. Its sender ran out of credit on the way. */
static void find_deep_queue(struct finder *finder)
{
    const struct rank_summary *worst = NULL;
    uint64_t worst_bytes = 0;
    for (int rank = 0; rank < finder->recording->rank_count; rank++) {
        const struct rank_summary *receiver = &finder->ranks[rank];
        uint64_t bytes = receiver->unexpected_peak_bytes + receiver->spill_peak_bytes;
        if (!receiver->flooder.place || finder->explained[rank] || !receiver->budget_bytes ||
            (double)bytes < DEEP_QUEUE_SHARE * (double)receiver->budget_bytes)
            continue;
        if (!worst || bytes > worst_bytes ||
            (bytes == worst_bytes && receiver->flooder.ns > worst->flooder.ns))
            worst = receiver, worst_bytes = bytes;
    }
    if (worst)
        add(finder, "deep_queue",
            string_format("rank %d held up to %s of messages that it had not asked for yet; rank "
                          "%d sent many of them, at %s",
                          (int)(worst - finder->ranks), size_text(worst_bytes).chars,
                          worst->flooder.rank, worst->flooder.place->where),
            "It cost little here, but it grows with the problem. Receive messages in the order in "
            "which they are sent, or post the receives first.");
}

/* A rank of which nothing is known has no site. */
static int busiest_rank(const struct recording *recording)
{
    const struct rank_summary *ranks = recording->ranks;
    int busiest = 0;
    for (int rank = 1; rank < recording->rank_count; rank++)
        if (ranks[rank].has_sites &&
            (!ranks[busiest].has_sites || ranks[rank].waited_ns < ranks[busiest].waited_ns))
            busiest = rank;
    return busiest;
}

json_t *findings_of(const struct recording *recording)
{
    static const struct place_kind kinds[] = {{charge_spill, add_spill},
                                              {charge_held_back, add_held_back},
                                              {charge_waiting, add_waiting}};
    struct finder finder = {recording, recording->ranks, busiest_rank(recording),
                            memory_zeroed((size_t)recording->rank_count, sizeof(bool)),
                            json_array()};
    find_ending(&finder);
    for (size_t at = 0; at < COUNT_OF(kinds); at++)
        find_places(&finder, &kinds[at]);
    find_deep_queue(&finder);
    if (recording->ending == ENDING_FINISHED && recording->ending_text[0])
        add(&finder, "unreceived", string_duplicate(recording->ending_text),
            "Look for a loop that receives too few, or for a wrong tag or destination.");
    if (json_array_size(finder.findings) == 0)
        add(&finder, "healthy",
            string_duplicate("nothing is wrong: no queue grew long, no sender was held back, and "
                             "no rank kept the others waiting"),
            "");
    free(finder.explained);
    return finder.findings;
}
