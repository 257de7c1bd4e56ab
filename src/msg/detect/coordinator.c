#include "msg/detect/coordinator.h"

#include "base/memory.h"
#include "os/clock.h"
#include "stall/range.h"
#include "stall/report.h"

#include <stdlib.h>

enum { DEADLOCK_EXIT_STATUS = 86 };

/* While answers keep coming, as on an overloaded host, a stage may take this many times as long. */
enum { STAGE_STRETCH = 4 };

/* A chain of waits takes a round trip for each link, so a longer one is not worth following. */
enum { FOLLOWED_LIMIT = 512, FOLLOWED_BESIDE_TREE = 64 };

#define FIRST_AFTER_NS (400 * MILLISECOND_NS)
#define EVERY_NS (600 * MILLISECOND_NS)
#define STAGGER_NS (400 * MILLISECOND_NS)
#define DEFERENCE_NS SECOND_NS
#define WAITS_WITHIN_NS (250 * MILLISECOND_NS)
#define PROOF_WITHIN_NS SECOND_NS

/* A suspicion about the holds of --check only ends them, so it need not wait as a notice does. */
#define HELD_SUSPECT_AFTER_NS (1500 * MILLISECOND_NS)

/* Time for one more rank to be woken and to answer, on an oversubscribed host. */
#define PER_RANK_NS (250 * MICROSECOND_NS)

void coordinator_init(struct coordinator *coordinator, struct queries *queries,
                      const struct settings *chosen)
{
    *coordinator = (struct coordinator){.queries = queries,
                                        .platform = queries->idle->platform,
                                        .settings = chosen,
                                        .direct_rank_limit = DIRECT_RANK_LIMIT};
    relay_init(&coordinator->relay, queries);
}

void coordinator_destroy(struct coordinator *coordinator)
{
    coordinator_end(coordinator);
    relay_destroy(&coordinator->relay);
}

void coordinator_end(struct coordinator *coordinator)
{
    round_end(&coordinator->round);
    round_end(&coordinator->earlier);
    round_end(&coordinator->direct);
    relay_abandon(&coordinator->relay);
    likenesses_destroy(&coordinator->likenesses);
    analysis_destroy(&coordinator->analysis);
    free(coordinator->bitmap);
    coordinator->bitmap = NULL;
    coordinator->stage = STAGE_NONE;
}

static bool uses_tree(const struct coordinator *coordinator)
{
    return platform_own_count(coordinator->platform) > coordinator->direct_rank_limit;
}

static int64_t patience_ns(struct coordinator *coordinator)
{
    return PER_RANK_NS * coordinator->platform->process_count +
           (coordinator->stage <= STAGE_ALL_WAITS_AGAIN ? WAITS_WITHIN_NS : PROOF_WITHIN_NS);
}

static void begin_stage(struct coordinator *coordinator, int stage, enum query_kind kind,
                        int64_t now_ns)
{
    round_end(&coordinator->earlier);
    round_end(&coordinator->direct);
    coordinator->earlier = coordinator->round;
    coordinator->round = (struct query_round){0};
    round_begin(&coordinator->round, coordinator->queries, kind);
    coordinator->stage = stage;
    coordinator->deadline_ns = now_ns + patience_ns(coordinator);
    coordinator->last_deadline_ns = now_ns + STAGE_STRETCH * patience_ns(coordinator);
    coordinator->awaited_count = 0;
}

static size_t bitmap_bytes(const struct coordinator *coordinator)
{
    return coordinator->verdict == VERDICT_ENDED ? 0
                                                 : ((size_t)coordinator->analysis.count + 7) / 8;
}

static uint8_t query_flags(const struct coordinator *coordinator)
{
    return coordinator->round.kind == QUERY_DESCRIPTION ? (uint8_t)coordinator->verdict : 0;
}

static void ask_directly(struct coordinator *coordinator, int process)
{
    struct query_round *round = uses_tree(coordinator) ? &coordinator->direct : &coordinator->round;
    round_ask(round, process, query_flags(coordinator), coordinator->bitmap,
              round->kind == QUERY_PROOF ? bitmap_bytes(coordinator) : 0);
}

/* With no `members`, all. */
static void ask_along_tree(struct coordinator *coordinator, const bool *members)
{
    const struct platform *platform = coordinator->platform;
    struct query_round *round = &coordinator->round;
    round_begin(&coordinator->direct, coordinator->queries, round->kind);
    for (int process = 0; process < round->process_count; process++) {
        if ((members && !members[process]) || !platform_reaches(platform, process))
            continue;
        round_await(round, process);
        if (process >= platform_own_count(platform))
            ask_directly(coordinator, process);
    }
    relay_ask(&coordinator->relay, round->kind, query_flags(coordinator), members);
}

static void ask_for_all_waits(struct coordinator *coordinator, int stage, int64_t now_ns)
{
    int count = coordinator->platform->process_count;
    begin_stage(coordinator, stage, QUERY_WAIT, now_ns);
    if (uses_tree(coordinator))
        ask_along_tree(coordinator, NULL);
    for (int after = 0; after < (uses_tree(coordinator) ? 1 : count); after++)
        ask_directly(coordinator, (coordinator->platform->process + after) % count);
}

static void ask_the_stuck(struct coordinator *coordinator, int stage, enum query_kind kind,
                          int64_t now_ns)
{
    const struct analysis *analysis = &coordinator->analysis;
    begin_stage(coordinator, stage, kind, now_ns);
    if (uses_tree(coordinator)) {
        ask_along_tree(coordinator, coordinator->verdict == VERDICT_ENDED ? NULL : analysis->stuck);
        return;
    }
    for (int rank = 0; rank < analysis->count; rank++)
        if (analysis->stuck[rank])
            ask_directly(coordinator, rank);
}

static void begin_proof(struct coordinator *coordinator, int64_t now_ns)
{
    const struct analysis *analysis = &coordinator->analysis;
    coordinator->bitmap = memory_zeroed(bitmap_bytes(coordinator), 1);
    for (int rank = 0; bitmap_bytes(coordinator) && rank < analysis->count; rank++)
        coordinator->bitmap[rank / 8] |= (unsigned char)(analysis->stuck[rank] << rank % 8);
    ask_the_stuck(coordinator, STAGE_FIRST_PROOF, QUERY_PROOF, now_ns);
}

/* In an order on which every coordinator agrees. */
static bool precedes(const struct platform *platform, int process, int other)
{
    return platform->processes ? process_table_precedes(platform->processes, process, other)
                               : process < other;
}

static int reached_count(const struct platform *platform)
{
    return platform_own_count(platform) +
           (platform->processes ? platform->processes->connected_count : 0);
}

static bool is_everybody_stuck(const struct coordinator *coordinator)
{
    const struct analysis *analysis = &coordinator->analysis;
    struct platform *platform = coordinator->platform;
    for (int rank = 0; rank < analysis->count; rank++)
        if (analysis->stuck[rank] && (analysis->records[rank]->flags & RECORD_KNOWS_OUTSIDERS))
            return false;
    int free_count = reached_count(platform) - analysis->stuck_count;
    return free_count == 0 || (analysis->stuck_count > 0 && platform->gone_count &&
                               platform->gone_count(platform) == free_count);
}

/* The first cause that has not been in such a report; -1 if there is none. */
static int new_cause(const struct coordinator *coordinator)
{
    const struct analysis *analysis = &coordinator->analysis;
    uint32_t old =
        RECORD_FINALIZED | (coordinator->verdict == VERDICT_ENDED ? RECORD_ENDED : RECORD_PROVEN);
    if (coordinator->verdict == VERDICT_SUSPECTED)
        old |= RECORD_SUSPECTED;
    int first = -1;
    for (int rank = 0; analysis->waiting_count > 0 && rank < analysis->count; rank++)
        if (analysis->stuck[rank] && analysis->distance[rank] == 0 &&
            !(analysis->records[rank]->flags & old) &&
            (first < 0 || precedes(coordinator->platform, rank, first)))
            first = rank;
    return first;
}

/* Returns whether the latest answers show something new to report. */
static bool analyse(struct coordinator *coordinator, enum verdict verdict)
{
    int count = coordinator->platform->process_count;
    analysis_destroy(&coordinator->analysis);
    analysis_run(&coordinator->analysis, round_records(&coordinator->round), count, verdict,
                 coordinator->settings->suspect_after_ns);
    coordinator->verdict =
        verdict == VERDICT_PROVEN && is_everybody_stuck(coordinator) ? VERDICT_ENDED : verdict;
    return new_cause(coordinator) >= 0;
}

/* Of a range, those after this rank come first, since they would be the next to coordinate. */
static void follow_beside_tree(struct coordinator *coordinator, const struct wait_record *record)
{
    const struct platform *platform = coordinator->platform;
    struct query_round *round = &coordinator->direct;
    int limit = FOLLOWED_BESIDE_TREE + reached_count(platform) - platform_own_count(platform);
    for (uint32_t i = 0; i < record->edge_count; i++) {
        struct range range = range_of_edge(&record->edges[i], round->process_count);
        int start = MAX(platform->process - range.first, 0) / range.stride;
        for (int at = 0; at < range.count && round->asked_count < limit; at++)
            round_ask(round, range_rank(range, (start + at) % range.count), 0, NULL, 0);
    }
}

/* A record or a description, as the stage wants, in a job that has a tree. */
static void take_answer(struct coordinator *coordinator, int process, const void *answer)
{
    if (coordinator->stage != STAGE_DESCRIPTIONS)
        round_add(&coordinator->round, process, answer);
    else if (round_strike(&coordinator->round, process))
        likenesses_add(&coordinator->likenesses, &coordinator->analysis, process, answer);
}

void coordinator_on_answer(struct coordinator *coordinator, int process, struct packet_view answer)
{
    if (uses_tree(coordinator)) {
        if (!round_accept(&coordinator->direct, process, answer))
            return;
        take_answer(coordinator, process, coordinator->direct.answers[process]);
        if (coordinator->direct.kind == QUERY_WAIT)
            follow_beside_tree(coordinator, coordinator->direct.answers[process]);
        return;
    }
    if (!round_accept(&coordinator->round, process, answer) ||
        coordinator->stage != STAGE_OWN_WAITS)
        return;
    round_follow(&coordinator->round, process, FOLLOWED_LIMIT + 1);
    int64_t now_ns = platform_now_ns(coordinator->platform);
    coordinator->deadline_ns = coordinator->last_deadline_ns = now_ns + patience_ns(coordinator);
    if (coordinator->round.asked_count > FOLLOWED_LIMIT)
        ask_for_all_waits(coordinator, STAGE_ALL_WAITS, now_ns);
}

bool coordinator_on_relay(struct coordinator *coordinator, struct query_peer *peer,
                          struct packet_view view)
{
    struct relay_news news;
    if (!relay_on_packet(&coordinator->relay, peer, view, &news))
        return false;
    /* A rank that can ask other jobs may find what the rival would miss. */
    if (news.rival != NO_RANK && !platform_is_joined(coordinator->platform))
        coordinator_on_rival(coordinator, news.rival);
    if (news.process == NO_RANK || coordinator->stage == STAGE_NONE || !uses_tree(coordinator))
        return true;
    if (coordinator->stage == STAGE_DESCRIPTIONS)
        take_answer(coordinator, news.process, &news.description);
    else if ((news.record->flags & RECORD_KNOWS_OUTSIDERS) &&
             platform_is_joined(coordinator->platform))
        ask_directly(coordinator, news.process);
    else
        take_answer(coordinator, news.process, news.record);
    return true;
}

static void analyse_own_waits(struct coordinator *coordinator, int64_t now_ns)
{
    analysis_run(&coordinator->analysis, round_records(&coordinator->round),
                 coordinator->platform->process_count, VERDICT_SUSPECTED, 0);
    if (coordinator->analysis.waiting_count > 0)
        ask_for_all_waits(coordinator, STAGE_ALL_WAITS, now_ns);
    else
        coordinator_end(coordinator);
}

/* Gives the analysis to --check if one of the stuck ranks is held. Returns whether it did. */
static bool pass_to_checks(const struct coordinator *coordinator, bool is_proven)
{
    const struct analysis *analysis = &coordinator->analysis;
    for (int rank = 0; coordinator->platform->on_held && rank < analysis->count; rank++) {
        if (analysis->stuck[rank] && (analysis->records[rank]->flags & RECORD_HELD)) {
            coordinator->platform->on_held(analysis, is_proven);
            return true;
        }
    }
    return false;
}

static bool suspect_holds(struct coordinator *coordinator)
{
    if (!coordinator->platform->on_held)
        return false;
    analysis_destroy(&coordinator->analysis);
    analysis_run(&coordinator->analysis, round_records(&coordinator->round),
                 coordinator->platform->process_count, VERDICT_SUSPECTED, HELD_SUSPECT_AFTER_NS);
    return pass_to_checks(coordinator, false);
}

/* A rank may have sent what another waited for between their two answers, so a suspicion must
 * survive a second round. */
static void analyse_all_waits(struct coordinator *coordinator, int64_t now_ns)
{
    if (analyse(coordinator, VERDICT_PROVEN))
        begin_proof(coordinator, now_ns);
    else if (suspect_holds(coordinator) || !analyse(coordinator, VERDICT_SUSPECTED))
        coordinator_end(coordinator);
    else if (coordinator->stage == STAGE_ALL_WAITS)
        ask_for_all_waits(coordinator, STAGE_ALL_WAITS_AGAIN, now_ns);
    else
        ask_the_stuck(coordinator, STAGE_DESCRIPTIONS, QUERY_DESCRIPTION, now_ns);
}

static bool stood_still(const struct coordinator *coordinator)
{
    uint64_t in_flight = 0;
    for (int rank = 0; rank < coordinator->analysis.count; rank++) {
        const struct wait_record *before = coordinator->earlier.answers[rank];
        const struct wait_record *after = coordinator->round.answers[rank];
        if (!before)
            continue;
        if (before->signature != after->signature || before->packets_out != after->packets_out ||
            before->packets_in != after->packets_in ||
            ((before->flags | after->flags) & RECORD_UNSETTLED))
            return false;
        in_flight += after->packets_out - after->packets_in;
    }
    return in_flight == 0;
}

static void report(struct coordinator *coordinator)
{
    struct platform *platform = coordinator->platform;
    struct wait_description *const *descriptions =
        uses_tree(coordinator)
            ? likenesses_descriptions(&coordinator->likenesses, &coordinator->analysis)
            : (struct wait_description *const *)coordinator->round.answers;
    /* If two coordinators got this far, the one that reached the first cause first speaks. */
    const struct wait_description *cause = descriptions[new_cause(coordinator)];
    bool ends =
        coordinator->verdict == VERDICT_ENDED && coordinator->settings->on_deadlock == DEADLOCK_END;
    if ((cause && !cause->first_told) || (coordinator->verdict == VERDICT_SUSPECTED &&
                                          !platform->claim_notice(platform, NOTICE_SUSPECTED)))
        return;
    struct text text = {0};
    report_write(&(struct report){coordinator->verdict, &coordinator->analysis, descriptions,
                                  platform->name_stack, coordinator->settings->strict, !ends,
                                  platform->processes},
                 &text);
    enum ending_kind ending = ends                                        ? ENDING_DEADLOCKED
                              : coordinator->verdict == VERDICT_SUSPECTED ? ENDING_SUSPECTED
                                                                          : ENDING_STUCK;
    coordinator_end(coordinator);
    platform->print(platform, text.chars);
    if (platform->conclude)
        platform->conclude(ending, text.chars);
    free(text.chars);
    if (ends)
        platform->end_job(platform, DEADLOCK_EXIT_STATUS);
}

void coordinator_advance(struct coordinator *coordinator, int64_t now_ns)
{
    relay_advance(&coordinator->relay, now_ns);
    if (coordinator->stage == STAGE_NONE)
        return;
    if (coordinator->awaited_count != coordinator->round.awaited_count) {
        coordinator->awaited_count = coordinator->round.awaited_count;
        coordinator->deadline_ns =
            MIN(now_ns + patience_ns(coordinator), coordinator->last_deadline_ns);
    }
    bool all_answered = coordinator->round.awaited_count == 0;
    if (!all_answered && now_ns < coordinator->deadline_ns)
        return;
    if (coordinator->stage == STAGE_OWN_WAITS) {
        analyse_own_waits(coordinator, now_ns);
    } else if (coordinator->stage <= STAGE_ALL_WAITS_AGAIN) {
        analyse_all_waits(coordinator, now_ns);
    } else if (coordinator->stage == STAGE_FIRST_PROOF && all_answered) {
        ask_the_stuck(coordinator, STAGE_SECOND_PROOF, QUERY_PROOF, now_ns);
    } else if (coordinator->stage == STAGE_SECOND_PROOF && all_answered &&
               stood_still(coordinator) && analyse(coordinator, VERDICT_PROVEN) &&
               !pass_to_checks(coordinator, true)) {
        ask_the_stuck(coordinator, STAGE_DESCRIPTIONS, QUERY_DESCRIPTION, now_ns);
    } else {
        if (coordinator->stage == STAGE_DESCRIPTIONS)
            report(coordinator);
        coordinator_end(coordinator);
    }
}

void coordinator_on_rival(struct coordinator *coordinator, int rival)
{
    int self = coordinator->platform->process;
    if (rival == self ||
        (precedes(coordinator->platform, self, rival) && coordinator->stage != STAGE_NONE))
        return;
    coordinator->last_ns = platform_now_ns(coordinator->platform);
    coordinator->led_last = false;
    if (coordinator->stage == STAGE_OWN_WAITS || coordinator->stage == STAGE_ALL_WAITS)
        coordinator_end(coordinator);
}

/* A parent knows more processes than its children, and its report is the one that users look at. */
static bool lets_others_go_first(const struct process_table *table)
{
    for (int at = 0; table && at < table->job_count; at++) {
        const struct joined_job *job = table->jobs[at];
        if (job->connected_count > 0 &&
            (job->kinship == KINSHIP_PARENT || job->connected_count < job->size))
            return true;
    }
    return false;
}

/* Returns how long until the detection, or the next one, has more to do. */
static int64_t begin_when_due(struct coordinator *coordinator, const struct idle_state *state)
{
    if (coordinator->stage != STAGE_NONE)
        return coordinator->deadline_ns - state->now_ns;
    /* The ranks of another job may be unable to ask all of this one's. */
    bool is_finalized = coordinator->queries->idle->activity->finalized;
    if (coordinator->settings->on_deadlock == DEADLOCK_IGNORE ||
        (is_finalized && !platform_is_joined(coordinator->platform)) ||
        (coordinator->queries->reported & RECORD_ENDED))
        return INT64_MAX;

    /* The last coordinator goes again before anybody else would. The others come one by one, slowly
     * enough for a coordinator's queries to overtake them, or each would contact every rank. */
    int count = coordinator->platform->process_count, self = coordinator->platform->process;
    int64_t turn_ns = MAX(STAGGER_NS / count, 4 * PER_RANK_NS) * self;
    if (lets_others_go_first(coordinator->platform->processes))
        turn_ns += DEFERENCE_NS;
    int64_t every_ns =
        EVERY_NS + PER_RANK_NS * count + (coordinator->led_last ? 0 : STAGGER_NS / 2 + turn_ns);
    int64_t until_ns =
        MAX(FIRST_AFTER_NS + turn_ns - idle_stood_still_ns(state),
            coordinator->last_ns ? coordinator->last_ns + every_ns - state->now_ns : 0);
    if (until_ns > 0)
        return until_ns;
    coordinator->last_ns = state->now_ns;
    coordinator->led_last = true;
    if (coordinator->platform->remote && !is_finalized && !uses_tree(coordinator)) {
        begin_stage(coordinator, STAGE_OWN_WAITS, QUERY_WAIT, state->now_ns);
        round_ask(&coordinator->round, self, 0, NULL, 0);
    } else {
        ask_for_all_waits(coordinator, STAGE_ALL_WAITS, state->now_ns);
    }
    return 0;
}

int64_t coordinator_attend(struct coordinator *coordinator, const struct idle_state *state)
{
    coordinator_advance(coordinator, state->now_ns);
    int64_t until_ns = begin_when_due(coordinator, state);
    int64_t until_relay_ns = relay_advance(&coordinator->relay, state->now_ns);
    return MIN(until_ns, until_relay_ns);
}
