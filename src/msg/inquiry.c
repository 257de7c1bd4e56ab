#include "msg/inquiry.h"

#include "msg/control.h"
#include "msg/describe.h"
#include "msg/relief.h"
#include "os/clock.h"

/* Ordinary waits are shorter than these, and go unmentioned. */
#define QUIET_FOR_SURVEY_NS (50 * MICROSECOND_NS)
#define WAITED_FOR_STANCE_NS (100 * MILLISECOND_NS)

struct asked {
    struct list link;
    struct peer *peer;
    enum question question;
    uint8_t flags;
    size_t bytes;
    unsigned char payload[];
};

struct inquiry *inquiry_create(void)
{
    struct inquiry *inquiry = memory_zeroed(1, sizeof *inquiry);
    list_init(&inquiry->questions);
    return inquiry;
}

void inquiry_destroy(struct msg *msg)
{
    LIST_FOR_EACH_SAFE (at, &msg->inquiry->questions)
        free(CONTAINER_OF(at, struct asked, link));
    round_end(msg, &msg->inquiry->survey.round);
    trial_end(msg);
    free(msg->inquiry);
}

/* Asking. */

void round_begin(struct msg *msg, struct round *round, enum question question)
{
    size_t count = (size_t)msg->platform->process_count;
    round_end(msg, round);
    *round = (struct round){question, .asked = memory_zeroed(count, sizeof(bool)),
                            memory_zeroed(count, sizeof(void *))};
}

void round_end(struct msg *msg, struct round *round)
{
    for (int process = 0; round->asked && process < msg->platform->process_count; process++)
        free(round->answers[process]);
    free(round->asked);
    free(round->answers);
    *round = (struct round){0};
}

void round_ask(struct msg *msg, struct round *round, int process, uint8_t flags,
               const void *payload, size_t bytes)
{
    if (round->asked[process])
        return;
    round->asked[process] = true;
    round->asked_count++;
    round->awaited_count++;
    struct peer *peer = peer_of(msg, process);
    if (peer->asked_by_us & 1U << round->question)
        return; /* the answer to the old one will do */
    peer->asked_by_us |= 1U << round->question;
    control_send(peer, &(struct control){PACKET_QUESTION, flags, round->question,
                                         .payload = payload, bytes});
}

void round_follow(struct msg *msg, struct round *round, int process, uint32_t skipped)
{
    const struct wait_record *record = round->answers[process];
    for (const struct need *need = record->needs; need < record->needs + record->need_count;
         need++) {
        int last = need->flags & skipped ? -1 : need_last(need, msg->platform->process_count);
        for (int next = need->first; next <= last; next += need->stride)
            round_ask(msg, round, next, 0, NULL, 0);
    }
}

bool inquiry_on_answer(struct peer *peer, struct parcel parcel)
{
    struct msg *msg = peer->msg;
    uint32_t question = parcel.packet->id;
    size_t bytes = parcel.packet->bytes;
    if (question >= QUESTION_COUNT ||
        (question == QUESTION_STORY
             ? bytes != sizeof(struct wait_story)
             : !wait_record_check(parcel.payload, bytes, msg->platform->process_count)))
        return false;
    peer->asked_by_us &= ~(1U << question);
    struct round *round =
        question == QUESTION_SURVEY ? &msg->inquiry->survey.round : &msg->inquiry->trial.round;
    if (!round->asked || round->question != question || !round->asked[peer->process] ||
        round->answers[peer->process])
        return true;
    round->answers[peer->process] = memory_duplicate(parcel.payload, bytes);
    round->awaited_count--;
    msg->inquiry->news = true;
    if (question == QUESTION_STORY)
        wait_story_clean(round->answers[peer->process]);
    if (question == QUESTION_SURVEY)
        survey_on_answer(msg, peer->process);
    else
        trial_on_answer(msg, peer->process);
    return true;
}

/* Answering. */

bool inquiry_on_question(struct peer *peer, struct parcel parcel)
{
    uint32_t question = parcel.packet->id;
    if (question >= QUESTION_COUNT || (peer->asked_of_us & 1U << question))
        return false;
    peer->asked_of_us |= 1U << question;
    struct asked *asked = memory_allocate(sizeof *asked + parcel.packet->bytes);
    *asked = (struct asked){.peer = peer, question, parcel.packet->flags, parcel.packet->bytes};
    memory_copy(asked->payload, parcel.payload, asked->bytes);
    list_append(&peer->msg->inquiry->questions, &asked->link);
    peer->msg->inquiry->news = true;
    if (question == QUESTION_STANCE)
        trial_on_question(peer->msg, peer->process);
    return true;
}

static void count_packets(const struct msg *msg, const struct asked *asked,
                          struct wait_record *record)
{
    LIST_FOR_EACH (at, &msg->contacted) {
        const struct peer *peer = CONTAINER_OF(at, struct peer, contacted);
        size_t byte = (size_t)peer->process / 8;
        if (asked->bytes && !(byte < asked->bytes && asked->payload[byte] & 1 << peer->process % 8))
            continue;
        record->packets_out += peer->out.packets;
        record->packets_in += peer->in.packets;
        /* Either of these can end a wait with no further packet from anybody. */
        if (!list_is_empty(&peer->out.working) || !list_is_empty(&peer->in.due))
            record->flags |= RECORD_UNSETTLED;
    }
    if (!list_is_empty(&msg->landing) || !list_is_empty(&msg->unflushed) ||
        !list_is_empty(&msg->tentative) || !list_is_empty(&msg->callbacks))
        record->flags |= RECORD_UNSETTLED;
}

static bool answer(struct msg *msg, const struct stance *stance, const struct asked *asked)
{
    bool telling = asked->question == QUESTION_STORY;
    bool spill_full = asked->question != QUESTION_SURVEY && relief_is_exhausted(msg);
    struct needs needs;
    if (!idleness_describe(msg, stance, telling, &needs))
        return false;
    struct control control = {PACKET_ANSWER, .id = asked->question};
    if (telling) {
        uint32_t reported = reported_flag(asked->flags);
        needs.story.first_told = (msg->inquiry->reported & reported) != reported;
        msg->inquiry->reported |= reported;
        if (spill_full)
            relief_explain_failure(msg, needs.story.trouble, sizeof needs.story.trouble);
        control.payload = &needs.story;
        control.bytes = sizeof needs.story;
    } else {
        needs.record.flags |= msg->inquiry->reported | (spill_full ? RECORD_SPILL_FULL : 0);
        if (spill_full)
            describe_spilled_sends(msg, &needs);
        if (asked->question == QUESTION_PROOF)
            count_packets(msg, asked, &needs.record);
        control.payload = &needs.record;
        control.bytes = wait_record_bytes(&needs.record);
    }
    control_send(asked->peer, &control);
    return true;
}

static int64_t until_ripe_ns(const struct stance *stance, enum question question)
{
    if (question == QUESTION_SURVEY)
        return QUIET_FOR_SURVEY_NS - stance->quiet_ns;
    return question == QUESTION_STANCE ? WAITED_FOR_STANCE_NS - stance->waited_ns : 0;
}

int64_t inquiry_attend(struct msg *msg, const struct stance *stance)
{
    msg->inquiry->news = false;
    int64_t until_ns = INT64_MAX;
    LIST_FOR_EACH_SAFE (at, &msg->inquiry->questions) {
        struct asked *asked = CONTAINER_OF(at, struct asked, link);
        int64_t ripe_ns = until_ripe_ns(stance, asked->question);
        if (ripe_ns > 0 || !answer(msg, stance, asked)) {
            until_ns = MIN(until_ns, MAX(ripe_ns, 1));
            continue;
        }
        asked->peer->asked_of_us &= ~(1U << asked->question);
        list_remove(at);
        free(asked);
    }
    int64_t until_survey_ns = survey_attend(msg, stance);
    int64_t until_trial_ns = trial_attend(msg, stance);
    return MIN(until_ns, MIN(until_survey_ns, until_trial_ns));
}
