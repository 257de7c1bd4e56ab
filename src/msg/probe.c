#include "msg/probe.h"

#include "msg/match/posted.h"
#include "msg/match/unexpected.h"
#include "msg/progress.h"
#include "msg/protocol/arrival.h"
#include "msg/protocol/claim.h"
#include "msg/protocol/describe.h"
#include "msg/protocol/unreceived.h"
#include "msg/wait.h"

struct probe {
    const struct envelope *from;
    int process;
    struct match_position position;
};

static bool is_found(void *state)
{
    struct probe *probe = state;
    struct context *context = probe->from->context;
    return context_may_match(context, probe->process) &&
           unexpected_find(&context->queues, source_of(context->msg, probe->process),
                           probe->from->tag, &probe->position) &&
           !(probe->position.message && probe->position.message->cancelling);
}

static void describe(void *state, struct wait_for *wait_for)
{
    const struct probe *probe = state;
    describe_pattern(probe->from, wait_for);
}

static bool look(struct probe *probe, enum probe_mode mode)
{
    struct context *context = probe->from->context;
    struct msg *msg = context->msg;
    if (probe->process == RANK_ANY)
        context_note_wildcard(context);
    if (mode != PROBE_LOOK && msg_progress_is_due(msg))
        msg_progress_between_receives(msg, false);
    if (is_found(probe))
        return true;
    context_want(context, probe->process);
    if (mode == PROBE_LOOK)
        return false;
    struct wait wait = {is_found, describe, probe};
    if (mode == PROBE_POLL)
        return msg_poll(msg, &wait);
    posted_count_probe(&context->queues, source_of(msg, probe->process), 1);
    msg_wait(msg, &wait);
    posted_count_probe(&context->queues, source_of(msg, probe->process), -1);
    return true;
}

bool msg_probe(const struct envelope *from, enum probe_mode mode, struct outcome *outcome,
               struct message **taken)
{
    struct arrival arrival = {.source = RANK_NONE, .tag = TAG_ANY};
    struct probe probe = {.from = from, .process = envelope_process(from)};
    struct message *message = NULL;
    while (from->rank != RANK_NONE) {
        if (!look(&probe, mode))
            return false;
        arrival = unexpected_read(&probe.position);
        if (taken ? claim_for_match(&arrival) : !claim_is_cancelled(&arrival)) {
            message = taken ? unexpected_take(&probe.position) : NULL;
            break;
        }
        unreceived_discard(unexpected_take(&probe.position), NULL);
    }
    if (outcome)
        *outcome = (struct outcome){arrival.source, arrival.tag, .bytes = arrival.bytes};
    if (taken)
        *taken = message;
    return true;
}
