#include "msg/checking.h"

#include "msg/engine/engine.h"

static bool (*check_listener)(const struct side_packet *packet);

void msg_send_check(struct msg *msg, const struct side_packet *packet)
{
    struct header header = {packet->context, (int32_t)packet->topic, packet->tag};
    control_send(
        &peer_of(msg, packet->process)->channel,
        &(struct control_packet){PACKET_CHECK, 0, packet->id, header, packet->body, packet->bytes});
}

static bool on_check(int process, struct packet_view view)
{
    const struct header *header = &view.packet->header;
    return check_listener(&(struct side_packet){process, (uint32_t)header->source, view.packet->id,
                                                header->context, header->tag, view.payload,
                                                view.packet->bytes});
}

void msg_listen_to_checks(struct msg *msg, bool (*listener)(const struct side_packet *packet))
{
    check_listener = listener;
    msg->platform->on_check = on_check;
}

void msg_listen_to_holds(struct msg *msg,
                         void (*listener)(const struct analysis *analysis, bool is_proven))
{
    msg->platform->on_held = listener;
}

uint64_t msg_unreceived_count(const struct msg *msg)
{
    return msg->unreceived.tally.count;
}
