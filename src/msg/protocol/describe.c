#include "msg/protocol/describe.h"

#include "base/text.h"
#include "msg/match/unexpected.h"
#include "msg/protocol/send_stage.h"

#include <stdio.h>

enum { CANDIDATE_LIMIT = 1000 };

struct words {
    char chars[2 * CONTEXT_NAME_BYTES];
};

static const char *name_of(const struct context *context)
{
    return context->name[0] ? context->name : "an unnamed communicator";
}

/* The usual communicator goes without saying. */
static struct words on_communicator(const struct context *context)
{
    struct words words = {""};
    if (context && strcmp(context->name, "MPI_COMM_WORLD") != 0)
        snprintf(words.chars, sizeof words.chars, ", on %s", name_of(context));
    return words;
}

static struct words number_or(int number, const char *wildcard)
{
    struct words words;
    if (number < 0)
        snprintf(words.chars, sizeof words.chars, "%s", wildcard);
    else
        snprintf(words.chars, sizeof words.chars, "%d", number);
    return words;
}

void describe_send(const struct request *send, struct wait_for *wait_for)
{
    if (send->send.flags & FLAG_SYNCHRONOUS)
        wait_for_process(wait_for, send->process);
    else
        wait_for_buffering(wait_for, send->process);
    if (wait_for->telling && send->context && send->context->use == CONTEXT_USER)
        wait_for_set_arguments(wait_for, "%zu bytes, dest %d, tag %d%s", send->data.bytes,
                               send->send.rank, send->tag, on_communicator(send->context).chars);
    if (send->process == send->msg->platform->process)
        wait_for_set_remark(wait_for, "it is sending to itself, with no receive posted");
}

static void describe_sends_to(const struct peer *peer, struct wait_for *wait_for)
{
    const struct list *lists[] = {&peer->sends.waiting, &peer->sends.streams, &peer->sends.backlog};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        LIST_FOR_EACH (at, lists[i])
            describe_send(CONTAINER_OF(at, struct request, queue), wait_for);
    if (peer->freed.stored_standard)
        wait_for_buffering(wait_for, peer->process);
    if (peer->freed.stored_synchronous)
        wait_for_process(wait_for, peer->process);
}

void describe_open_sends(const struct msg *msg, struct wait_for *wait_for)
{
    wait_for_set_prefix(wait_for, "a send is not over: ");
    LIST_FOR_EACH (at, &msg->contacted)
        describe_sends_to(CONTAINER_OF(at, struct peer, contacted), wait_for);
}

void describe_spilled_sends(const struct msg *msg, struct wait_for *wait_for)
{
    LIST_FOR_EACH (each, &msg->contacted) {
        const struct peer *peer = CONTAINER_OF(each, struct peer, contacted);
        if (peer->freed.stored_standard)
            wait_for_buffering(wait_for, peer->process);
        LIST_FOR_EACH (at, &peer->sends.backlog)
            if (CONTAINER_OF(at, struct request, queue)->send.stage == SEND_RUN)
                wait_for_buffering(wait_for, peer->process);
    }
}

/* The nearest miss. */

struct miss {
    struct arrival is;
    const struct context *context;
    int differences;
};

static void consider(struct miss *nearest, const struct envelope *from,
                     const struct context *context, const struct arrival *is)
{
    int process = envelope_process(from);
    int differences = (context != from->context) + (from->tag != TAG_ANY && from->tag != is->tag) +
                      (process != RANK_ANY && process != is->sender->process);
    if (!nearest->context || differences < nearest->differences)
        *nearest = (struct miss){*is, context, differences};
}

static struct miss find_nearest(const struct envelope *from)
{
    struct miss nearest = {0};
    LIST_FOR_EACH (each, &from->context->msg->contexts.all) {
        const struct context *context = CONTAINER_OF(each, struct context, link);
        if (context != from->context && (context->use != CONTEXT_USER || !context->peers))
            continue;
        int seen = 0;
        for (struct list *at = context->queues.unexpected.next;
             at != &context->queues.unexpected && seen++ < CANDIDATE_LIMIT; at = at->next)
            consider(&nearest, from, context, &CONTAINER_OF(at, struct message, in_context)->is);
        LIST_FOR_EACH (at, &context->queues.spilled_lanes) {
            struct message_lane *lane = CONTAINER_OF(at, struct message_lane, in_context);
            struct arrival is =
                unexpected_read(&(struct match_position){NULL, lane, lane->log.first});
            consider(&nearest, from, context, &is);
        }
    }
    return nearest;
}

static void remark_on_pattern(const struct envelope *from, struct wait_for *wait_for)
{
    struct text text = {0};
    int process = envelope_process(from);
    if (process == from->context->msg->platform->process)
        text_add(&text, "it is receiving from itself");
    struct miss miss = find_nearest(from);
    if (miss.context && miss.differences <= 2) {
        text_add(&text, "%s%s's message with tag %d", text.length ? "; " : "",
                 platform_name(from->context->msg->platform, miss.is.sender->process).chars,
                 miss.is.tag);
        if (miss.context != from->context)
            text_add(&text, " on %s", name_of(miss.context));
        text_add(&text, " is queued, unmatched");
        if (miss.differences == 1)
            text_add(&text, ": only the %s differs",
                     miss.context != from->context                               ? "communicator"
                     : process == RANK_ANY || process == miss.is.sender->process ? "tag"
                                                                                 : "source");
    }
    if (text.length)
        wait_for_set_remark(wait_for, "%s", text.chars);
    free(text.chars);
}

static void remark_on_collective(const struct envelope *from, struct wait_for *wait_for)
{
    struct match_position position;
    int process = envelope_process(from);
    if (process != RANK_ANY &&
        unexpected_find(&from->context->queues, source_of(from->context->msg, process), TAG_ANY,
                        &position))
        wait_for_set_remark(wait_for, "%s has sent data for another collective, or another root",
                            platform_name(from->context->msg->platform, process).chars);
}

void describe_pattern(const struct envelope *from, struct wait_for *wait_for)
{
    if (from->rank == RANK_ANY)
        wait_for_member(wait_for, from->context->peers);
    else
        wait_for_process(wait_for, envelope_process(from));
    if (!wait_for->telling || wait_for->description.remark[0])
        return;
    if (from->context->use == CONTEXT_COLLECTIVE)
        remark_on_collective(from, wait_for);
    if (from->context->use != CONTEXT_USER)
        return;
    wait_for_set_arguments(
        wait_for, "source %s, tag %s%s", number_or(from->rank, "MPI_ANY_SOURCE").chars,
        number_or(from->tag, "MPI_ANY_TAG").chars, on_communicator(from->context).chars);
    remark_on_pattern(from, wait_for);
}

void describe_receive(const struct request *receive, struct wait_for *wait_for)
{
    if (receive->receive.posted) {
        describe_pattern(&(struct envelope){receive->context, receive->receive.rank, receive->tag},
                         wait_for);
        return;
    }
    /* Matched: any call that the sender makes will deliver the rest. */
    wait_for_process(wait_for, receive->process);
    wait_for_set_arguments(wait_for, "%zu bytes on their way from rank %d", receive->outcome.bytes,
                           receive->outcome.source);
}

void describe_brief_wait(void *state, struct wait_for *wait_for)
{
    (void)state;
    wait_for_unknown(wait_for);
}

void describe_unreceived(const struct arrival *arrival, const struct context *context, char *text,
                         size_t text_bytes)
{
    const struct platform *platform = arrival_peer(arrival)->msg->platform;
    int length =
        snprintf(text, text_bytes, "%s from %s to rank %d", size_text(arrival->bytes).chars,
                 platform_name(platform, arrival->sender->process).chars, platform->process);
    char *rest = text + length;
    size_t rest_bytes = text_bytes - (size_t)length;
    if (!context || !context->peers || context->use == CONTEXT_USER)
        snprintf(rest, rest_bytes, " with tag %d%s", arrival->tag, on_communicator(context).chars);
    else if (context->use == CONTEXT_COLLECTIVE)
        snprintf(rest, rest_bytes, ", in a collective%s", on_communicator(context).chars);
    else
        snprintf(rest, rest_bytes, ", for %s",
                 context->name[0] ? context->name : "the library's own use");
}
