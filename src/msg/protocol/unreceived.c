#include "msg/protocol/unreceived.h"

#include "msg/match/unexpected.h"
#include "msg/protocol/claim.h"
#include "msg/protocol/describe.h"
#include "msg/protocol/rendezvous.h"

void unreceived_discard(struct message *message, const struct context *context)
{
    struct peer *peer = arrival_peer(&message->is);
    struct unreceived_tally *tally = &peer->msg->unreceived.tally;
    if (!claim_is_cancelled(&message->is)) {
        if (tally->count++ == 0)
            describe_unreceived(&message->is, context, tally->example, sizeof tally->example);
        tally->bytes += message->is.bytes;
    }
    if (is_cancellable(message->is.flags))
        claim_tell_dropped(&message->is);
    if (message->rendezvous)
        rendezvous_redirect(message, NULL);
    else if (message->place == PAYLOAD_ABSENT && !(message->is.flags & FLAG_SYNCHRONOUS))
        control_send(&peer->channel, &(struct control_packet){PACKET_FIN, .id = message->is.id});
    message_destroy(message);
}

void unreceived_discard_queued(struct message *message, void *context)
{
    if (!message->cancelling)
        unreceived_discard(message, context);
}

void unreceived_discard_all(struct msg *msg)
{
    msg->unreceived.is_discarding = true;
    LIST_FOR_EACH (at, &msg->contexts.all) {
        struct context *context = CONTAINER_OF(at, struct context, link);
        if (!context->is_kept)
            unexpected_discard(&context->queues, FLAG_SYNCHRONOUS, unreceived_discard_queued,
                               context);
    }
}
