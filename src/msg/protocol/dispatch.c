#include "msg/protocol/dispatch.h"

#include "msg/flow/review.h"
#include "msg/protocol/cancel.h"
#include "msg/protocol/rendezvous.h"
#include "msg/protocol/send_queue.h"
#include "msg/protocol/spill_warning.h"

#include <stdio.h>

static bool on_backlog(struct peer *peer, struct packet_view view)
{
    return flow_on_backlog(&peer->flow, view);
}

static bool on_return(struct peer *peer, struct packet_view view)
{
    return flow_on_return(&peer->flow, view);
}

static bool on_query(struct peer *peer, struct packet_view view)
{
    if (!queries_on_query(&peer->msg->queries, &peer->query, view))
        return false;
    /* One that can ask other processes may miss what this one would find. */
    if (view.packet->id == QUERY_WAIT && translate_has_same_reach(peer->msg->platform, view.packet))
        coordinator_on_rival(&peer->msg->coordinator, peer->process);
    if (view.packet->id == QUERY_ACTIVITY)
        msg_tick_soon(peer->msg);
    return true;
}

static bool on_answer(struct peer *peer, struct packet_view view)
{
    struct msg *msg = peer->msg;
    struct translation room;
    if (!translate_answer(msg->platform, &view, &room) ||
        !queries_on_answer(&msg->queries, &peer->query, view))
        return false;
    if (view.packet->id == QUERY_RELIEF)
        relief_check_on_answer(&msg->relief_check, peer->process, view);
    else if (view.packet->id == QUERY_ACTIVITY)
        guess_on_answer(&msg->guess, peer->process, view);
    else
        coordinator_on_answer(&msg->coordinator, peer->process, view);
    return true;
}

static bool on_relay(struct peer *peer, struct packet_view view)
{
    return coordinator_on_relay(&peer->msg->coordinator, &peer->query, view);
}

static bool on_note(struct peer *peer, struct packet_view view)
{
    const struct platform *platform = peer->msg->platform;
    return platform->on_note && platform->on_note(peer->process, view.payload, view.packet->bytes);
}

static bool on_parting(struct peer *peer, struct packet_view view)
{
    const struct platform *platform = peer->msg->platform;
    return platform->on_parting && platform->on_parting(peer->process, view.packet);
}

static bool on_check(struct peer *peer, struct packet_view view)
{
    const struct platform *platform = peer->msg->platform;
    return platform->on_check && platform->on_check(peer->process, view);
}

static const struct {
    bool (*handle)(struct peer *peer, struct packet_view view);
    size_t least_bytes;
} handlers[PACKET_KIND_END] = {
    [PACKET_EAGER] = {arrival_on_eager, 0},
    [PACKET_RTS] = {arrival_on_rts, sizeof(struct rts)},
    [PACKET_CTS] = {send_on_cts, sizeof(struct cts)},
    [PACKET_DATA] = {rendezvous_on_data, 1},
    [PACKET_FOLLOWING_DATA] = {rendezvous_on_data, 1},
    [PACKET_CUT] = {rendezvous_on_cut, sizeof(struct rts)},
    [PACKET_COPIED] = {rendezvous_on_copied, 0},
    [PACKET_FIN] = {send_on_fin, 0},
    [PACKET_CREDIT] = {send_on_credit, sizeof(struct credit_limits)},
    [PACKET_BACKLOG] = {on_backlog, offsetof(struct backlog_notice, contexts)},
    [PACKET_RECALL] = {send_on_recall, 0},
    [PACKET_RETURN] = {on_return, sizeof(uint64_t)},
    [PACKET_RELIEF] = {spill_warning_on_notice, sizeof(uint64_t)},
    [PACKET_CANCEL] = {cancel_on_synchronous, 0},
    [PACKET_DROPPED] = {cancel_on_dropped, 0},
    [PACKET_CANCEL_ASK] = {cancel_on_ask, 0},
    [PACKET_CANCEL_ANSWER] = {cancel_on_answer, 0},
    [PACKET_CANCEL_DECISION] = {cancel_on_decision, 0},
    [PACKET_CHECK] = {on_check, 0},
    [PACKET_QUERY] = {on_query, 0},
    [PACKET_ANSWER] = {on_answer, 0},
    [PACKET_NOTE] = {on_note, 0},
    [PACKET_PARTING] = {on_parting, 0},
    [PACKET_RELAY] = {on_relay, 0},
};

void dispatch_warn_of_malformed(struct peer *peer, const struct packet *packet)
{
    struct platform *platform = peer->msg->platform;
    if (peer->msg->malformed_packets++ > 0)
        return;
    char line[200];
    snprintf(line, sizeof line,
             "warning: rank %d dropped a malformed packet from rank %d (kind %u, %u bytes); check "
             "that all hosts run one version of Weir",
             platform->process, peer->process, packet->kind, packet->bytes);
    platform->print(platform, line);
}

NOINLINE bool dispatch_other(struct peer *peer, struct packet_view view)
{
    unsigned kind = view.packet->kind;
    return kind < PACKET_KIND_END && handlers[kind].handle &&
           view.packet->bytes >= handlers[kind].least_bytes && handlers[kind].handle(peer, view);
}
