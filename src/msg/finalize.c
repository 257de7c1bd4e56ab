#include "msg/finalize.h"

#include "base/text.h"
#include "msg/joined.h"
#include "msg/progress.h"
#include "msg/protocol/describe.h"
#include "msg/protocol/freed_send.h"
#include "msg/protocol/unreceived.h"
#include "msg/publish.h"
#include "msg/receive.h"
#include "msg/send.h"
#include "msg/wait.h"

#include <inttypes.h>

enum { FAN = 8 };
enum { TAG_ARRIVED, TAG_RELEASED, TAG_TALLY };

static bool owes_nothing(void *msg)
{
    return ((struct msg *)msg)->sends.open_count == 0;
}

static void describe_debts(void *msg, struct wait_for *wait_for)
{
    describe_open_sends(msg, wait_for);
}

/* From the leaves of a tree to rank 0, adding up the tallies. */
static void gather(struct context *context, int tag, struct unreceived_tally *tally)
{
    int64_t rank = context->own_rank, size = context->peers->size;
    for (int64_t child = rank * FAN + 1; child <= rank * FAN + FAN && child < size; child++) {
        struct unreceived_tally theirs = {0};
        struct buffer data = buffer_of_bytes(&theirs, sizeof theirs - 1);
        msg_receive(&(struct envelope){context, (int)child, tag}, &data, NULL);
        if (tally->count == 0)
            memcpy(tally->example, theirs.example, sizeof tally->example);
        tally->count += theirs.count;
        tally->bytes += theirs.bytes;
    }
    struct buffer data = buffer_of_bytes(tally, tally->count ? sizeof *tally - 1 : 0);
    if (rank > 0)
        msg_send(&(struct envelope){context, (int)((rank - 1) / FAN), tag}, &data, SEND_STANDARD);
}

/* From rank 0 to the leaves. Returns rank 0's `verdict`. */
static bool release(struct context *context, bool verdict)
{
    int64_t rank = context->own_rank, size = context->peers->size;
    struct buffer data = buffer_of_bytes(&verdict, sizeof verdict);
    if (rank > 0)
        msg_receive(&(struct envelope){context, (int)((rank - 1) / FAN), TAG_RELEASED}, &data,
                    NULL);
    for (int64_t child = rank * FAN + 1; child <= rank * FAN + FAN && child < size; child++)
        msg_send(&(struct envelope){context, (int)child, TAG_RELEASED}, &data, SEND_STANDARD);
    return verdict;
}

static bool owes_no_fin(void *peer)
{
    return !control_has_queued(&((struct peer *)peer)->channel, PACKET_FIN);
}

static void describe_parent(void *peer, struct wait_for *wait_for)
{
    wait_for_process(wait_for, ((struct peer *)peer)->process);
}

/* A parent that was out of credit waits for the FIN of its last message, and queries may have
 * filled the link. */
static void answer_parent(struct msg *msg, const struct context *context)
{
    int process = rank_map_process(context->peers, (context->own_rank - 1) / FAN);
    struct peer *parent = peer_of(msg, process);
    if (!owes_no_fin(parent))
        msg_wait(msg, &(struct wait){owes_no_fin, describe_parent, parent});
}

static void conclude(struct platform *platform, struct unreceived_tally *tally)
{
    struct text text = {0};
    text_make_printable(tally->example);
    if (tally->count == 1)
        text_add(&text, "warning: 1 message was sent but never received: %s", tally->example);
    else if (tally->count > 1)
        text_add(&text,
                 "warning: %" PRIu64 " messages (%s) were sent but never received; one of them: %s",
                 tally->count, size_text(tally->bytes).chars, tally->example);
    if (text.chars)
        platform->print(platform, text.chars);
    if (platform->conclude)
        platform->conclude(ENDING_FINISHED, text.chars ? text.chars + strlen("warning: ") : "");
    free(text.chars);
}

/* It stays open between calls, since the first messages of the next may be there already. */
static struct context *context_for_finalizing(struct msg *msg, struct rank_map *members)
{
    struct context *context = context_of(msg, 0);
    if (context->peers)
        return context;
    int rank = 0;
    while (rank_map_process(members, rank) != msg->platform->process)
        rank++;
    context_keep_while_finalizing(context);
    return context_open(msg, 0, CONTEXT_INTERNAL, members, rank);
}

bool msg_finalize(struct msg *msg, struct rank_map *members, bool stays)
{
    struct context *context = context_for_finalizing(msg, members);
    if (!stays) {
        unreceived_discard_all(msg);
        msg_wait(msg, &(struct wait){owes_nothing, describe_debts, msg});
        freed_sends_trim(msg);
        msg->activity.finalized = true;
    }
    struct unreceived_tally staying = {.count = stays};
    gather(context, TAG_ARRIVED, &staying);
    if (release(context, staying.count > 0)) {
        msg->activity.finalized = msg->unreceived.is_discarding = false;
        return false;
    }

    joined_finalize();

    /* Nobody sends any more, so what is in the links now is the last. */
    while (msg_progress(msg)) {
    }
    publish_now(msg, msg_now_ns(msg));
    struct unreceived_tally tally = msg->unreceived.tally;
    gather(context, TAG_TALLY, &tally);
    if (context->own_rank == 0)
        conclude(msg->platform, &tally);
    /* Until rank 0 has every tally, a sender may need credit from its parent. */
    release(context, false);
    if (context->own_rank > 0)
        answer_parent(msg, context);
    context_close(context);
    return true;
}
