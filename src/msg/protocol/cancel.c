#include "msg/protocol/cancel.h"

#include "msg/match/unexpected.h"
#include "msg/protocol/claim.h"
#include "msg/protocol/send_queue.h"
#include "msg/protocol/unreceived.h"

/* The sender's side. */

static void end_cancelled(struct request *send)
{
    send->outcome.cancelled = true;
    list_remove(&send->queue);
    send_end(send);
}

/* The send stays, but the program need not wait for it. */
static void continue_from_copy(struct request *send)
{
    if (send->send.stage == SEND_PUTTING || send->send.stage == SEND_UNFLUSHED)
        return; /* the link has the buffer, and is about to finish with it */
    /* Past this bound the program has to wait after all, as for any standard send. */
    uint64_t copied_bytes = send->msg->sends.copied_bytes;
    if (copied_bytes > 0 && copied_bytes + send->data.bytes > send->msg->settings->budget_bytes)
        return;
    char *copy = memory_allocate(send->data.bytes);
    buffer_read(&send->data, 0, copy, send->data.bytes);
    send_outlive(send, buffer_of_bytes(copy, send->data.bytes));
}

static void ask(struct peer *peer, struct request *send, enum packet_kind kind)
{
    send->send.cancelling = true;
    control_send(
        &peer->channel,
        &(struct control_packet){kind, .id = send->id, .header = {.context = send->context->id}});
}

static void cancel_synchronous(struct peer *peer, struct request *send)
{
    enum claim_result claim = claim_for_cancel(send);
    if (claim == CLAIM_LOST) {
        continue_from_copy(send);
        return;
    }
    ask(peer, send, PACKET_CANCEL);
    if (claim == CLAIM_WON) {
        send->outcome.cancelled = true;
        send_outlive(send, buffer_of_bytes(NULL, 0));
    }
}

bool cancel_begin(struct peer *peer, struct request *send)
{
    bool waits = send->send.stage == SEND_WAITING;
    if (send->send.stage == SEND_QUEUED) {
        send_withdraw(peer);
        end_cancelled(send);
    } else if (waits && send->send.dropped) {
        end_cancelled(send);
    } else if (waits && send->send.cancelling) {
        return false;
    } else if (waits && is_cancellable(send->send.flags)) {
        cancel_synchronous(peer, send);
    } else if (!waits || peer->cancel.is_unanswered || peer->msg->cancelling) {
        continue_from_copy(
            send); /* matched; or the receiver is away, or another thread is asking */
    } else {
        peer->cancel.is_unanswered = true;
        peer->msg->cancelling = send;
        ask(peer, send, PACKET_CANCEL_ASK);
        return true;
    }
    return false;
}

void cancel_decide(struct peer *peer, struct request *send)
{
    struct msg *msg = peer->msg;
    msg->cancelling = NULL;
    /* Meanwhile the send may have ended, and another thread have reused its request. */
    bool is_same = request_is_send(send) && send->send.cancelling &&
                   !is_cancellable(send->send.flags) && !send->complete;
    bool agreed = is_same && send->outcome.cancelled;
    control_send(&peer->channel,
                 &(struct control_packet){PACKET_CANCEL_DECISION, .flags = agreed ? FLAG_YES : 0});
    if (agreed) {
        end_cancelled(send);
    } else if (is_same) {
        send->send.cancelling = false;
        continue_from_copy(send);
    }
}

bool cancel_on_answer(struct peer *peer, struct packet_view view)
{
    struct request *send = peer->msg->cancelling;
    peer->cancel.is_unanswered = false;
    if ((view.packet->flags & FLAG_YES) && send && send == send_named(peer, view.packet->id) &&
        send->send.cancelling)
        send->outcome.cancelled = true;
    return true;
}

bool cancel_on_dropped(struct peer *peer, struct packet_view view)
{
    struct request *send = send_named(peer, view.packet->id);
    if (!send || send->send.stage != SEND_WAITING)
        return false;
    if (send->send.cancelling)
        end_cancelled(send);
    else
        send->send.dropped = true;
    return true;
}

/* The receiver's side. */

static struct message *message_named(struct peer *peer, const struct packet *packet)
{
    struct context *context = map_get(&peer->msg->contexts.by_id, packet->header.context);
    return context ? unexpected_find_send(&context->queues, &peer->match, packet->id) : NULL;
}

/* A message that is not found has been matched or dropped, and its sender hears of that. */
bool cancel_on_synchronous(struct peer *peer, struct packet_view view)
{
    struct message *message = message_named(peer, view.packet);
    if (message && !message->cancelling) {
        unexpected_remove(message);
        claim_tell_dropped(&message->is);
        message_destroy(message);
    }
    return true;
}

bool cancel_on_ask(struct peer *peer, struct packet_view view)
{
    if (peer->cancel.message)
        return false;
    struct message *message = message_named(peer, view.packet);
    if (message) {
        message->cancelling = true;
        peer->cancel.message = message;
    }
    control_send(&peer->channel,
                 &(struct control_packet){PACKET_CANCEL_ANSWER, .flags = message ? FLAG_YES : 0,
                                          view.packet->id});
    return true;
}

bool cancel_on_decision(struct peer *peer, struct packet_view view)
{
    struct message *message = peer->cancel.message;
    if (!message)
        return true;
    peer->cancel.message = NULL;
    message->cancelling = false;
    bool cancelled = view.packet->flags & FLAG_YES;
    if (cancelled || !message->lane || peer->msg->unreceived.is_discarding) {
        if (message->lane)
            unexpected_remove(message);
        if (cancelled)
            message_destroy(message);
        else
            unreceived_discard(message, NULL);
    }
    return true;
}
