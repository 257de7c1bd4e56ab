/* Parks' rule for process networks: grow a buffer only when nothing else can run.
 *
 * An idle rank on which a standard send is stuck asks the ranks that it waits for what they wait
 * for, and so on. If all of them answer, twice over and the same, none is running, and the senders
 * among them get relief. A wrong guess costs only disk, so this needs no proof. */
#include "msg/inquiry.h"
#include "msg/relief.h"
#include "os/clock.h"

#define QUIET_NS (100 * MICROSECOND_NS)
#define LONGEST_PAUSE_NS (250 * MILLISECOND_NS)

/* The receive may be about to come from another thread. */
#define QUIET_WITH_THREADS_NS (20 * MILLISECOND_NS)

/* By then, relief between other ranks has had its chance to free this one. */
#define WAITED_FOR_OUTSIDERS_NS (200 * MILLISECOND_NS)

void survey_on_answer(struct msg *msg, int process)
{
    struct survey *survey = &msg->inquiry->survey;
    const struct wait_record *record = survey->round.answers[process];
    survey->digest +=
        hash_mix(hash_mix((uint64_t)process) + record->signature + record->busy_calls);
    round_follow(msg, &survey->round, process, NEED_BACKGROUND);
}

static void pause_survey(struct survey *survey, const struct stance *stance)
{
    survey->next_ns = stance->now_ns + MIN(MAX(stance->quiet_ns / 2, QUIET_NS), LONGEST_PAUSE_NS);
}

static void begin(struct msg *msg, const struct stance *stance)
{
    struct survey *survey = &msg->inquiry->survey;
    struct needs needs;
    pause_survey(survey, stance);
    if (!idleness_describe(msg, stance, false, &needs) ||
        ((needs.record.flags & (RECORD_THREADS | RECORD_UNKNOWN)) &&
         stance->quiet_ns < QUIET_WITH_THREADS_NS))
        return;
    int self = msg->platform->process;
    round_begin(msg, &survey->round, QUESTION_SURVEY);
    survey->signature = idleness_signature(msg);
    survey->digest = 0;
    survey->round.asked[self] = true;
    survey->round.answers[self] = memory_duplicate(&needs.record, wait_record_bytes(&needs.record));
    survey_on_answer(msg, self);
}

static bool needs_buffering_by(const struct wait_record *record, int process)
{
    for (uint32_t i = 0; record && i < record->need_count; i++) {
        const struct need *need = &record->needs[i];
        if ((need->flags & NEED_BUFFERING) && need->first <= process && process <= need->last)
            return true;
    }
    return false;
}

static bool relieve(struct msg *msg, bool everybody)
{
    bool any = false;
    LIST_FOR_EACH_SAFE (at, &msg->credit.stuck) {
        struct peer *peer = CONTAINER_OF(at, struct peer, in.stuck);
        const struct wait_record *record = msg->inquiry->survey.round.answers[peer->process];
        if (everybody || needs_buffering_by(record, msg->platform->process)) {
            relief_grant(peer, true);
            any = true;
        }
    }
    return any;
}

static void conclude(struct msg *msg, const struct stance *stance)
{
    struct survey *survey = &msg->inquiry->survey;
    bool confirmed = survey->digest == survey->previous_digest;
    bool first_look = survey->previous_digest == 0;
    survey->previous_digest = confirmed ? 0 : survey->digest;
    if (confirmed && !relieve(msg, false) && stance->waited_ns >= WAITED_FOR_OUTSIDERS_NS)
        relieve(msg, true);
    round_end(msg, &survey->round);
    if (first_look)
        begin(msg, stance);
    else
        pause_survey(survey, stance);
}

int64_t survey_attend(struct msg *msg, const struct stance *stance)
{
    struct survey *survey = &msg->inquiry->survey;
    if (survey->signature != idleness_signature(msg)) {
        if (survey->round.asked)
            round_end(msg, &survey->round);
        survey->signature = idleness_signature(msg);
        survey->previous_digest = 0;
        survey->next_ns = 0;
    }
    if (list_is_empty(&msg->credit.stuck))
        return INT64_MAX;
    int64_t until_ns = MAX(QUIET_NS - stance->quiet_ns, survey->next_ns - stance->now_ns);
    if (!survey->round.asked && until_ns > 0)
        return until_ns;
    if (!survey->round.asked)
        begin(msg, stance);
    if (survey->round.asked && survey->round.awaited_count > 0)
        return INT64_MAX;
    if (survey->round.asked)
        conclude(msg, stance);
    return 0;
}
