/* Sends that the program freed before they could leave. No request of the program's stands for
 * them, so past a bound they wait in the spill, as runs that keep their place in the backlog. The
 * data stays where it is: the program may not touch it until it hears from the receiver. */
#include "msg/request_pool.h"
#include "msg/send.h"

struct orphan {
    spill_address next;
    struct buffer data;
    struct context *context;
    void (*on_complete)(struct request *request);
    void *state;
    const void *site;
    int rank, tag;
    uint8_t flags;
};

size_t orphan_limit(const struct msg *msg)
{
    return msg->settings->budget_bytes / 16 / sizeof(struct request);
}

/* A run keeps the addresses of its first and last sends where a send keeps its range. */
static void add_to_run(struct peer *peer, struct request *send, spill_address address)
{
    struct list *before = send->queue.previous;
    struct request *run = CONTAINER_OF(before, struct request, queue);
    if (before != &peer->out.backlog && run->send.stage == SEND_RUN) {
        struct orphan *last = spill_modify(&peer->msg->spill, run->send.end_byte);
        last->next = address;
    } else {
        run = request_take(peer->msg, &send_kind, NULL);
        run->freed = true;
        run->process = peer->process;
        run->send.stage = SEND_RUN;
        run->send.next_byte = address;
        list_append(&send->queue, &run->queue);
    }
    run->send.end_byte = address;
}

void send_orphan(struct request *send)
{
    struct msg *msg = send->msg;
    struct peer *peer = msg->peers[send->process];
    /* The first in the backlog stays, since the pump would only fetch it back. */
    bool stays = send->send.stage != SEND_QUEUED || send->queue.previous == &peer->out.backlog ||
                 msg->orphaned_sends < orphan_limit(msg);
    spill_address address = stays ? 0 : spill_allocate(&msg->spill, sizeof(struct orphan));
    if (!address) {
        msg->orphaned_sends++;
        return;
    }
    *(struct orphan *)spill_modify(&msg->spill, address) = (struct orphan){
        .data = send->data,
        .context = context_hold(send->context),
        .on_complete = send->on_complete,
        .state = send->state,
        .site = send->site,
        .rank = send->send.rank,
        .tag = send->tag,
        .flags = send->send.flags,
    };
    add_to_run(peer, send, address);
    list_remove(&send->queue);
    send->send.stage = SEND_OVER;
    request_give_back(send);
}

void orphan_restore(struct request *run)
{
    struct msg *msg = run->msg;
    struct orphan orphan = *(const struct orphan *)spill_view(&msg->spill, run->send.next_byte);
    spill_free(&msg->spill, run->send.next_byte);

    struct request *send = request_take(msg, &send_kind, NULL);
    send->context = orphan.context;
    send->freed = true;
    send->site = orphan.site;
    send->on_complete = orphan.on_complete;
    send->state = orphan.state;
    send->data = orphan.data;
    send->process = run->process;
    send->tag = orphan.tag;
    send->send.rank = orphan.rank;
    send->send.stage = SEND_QUEUED;
    send->send.flags = orphan.flags;
    send->send.guard = 1;
    msg->orphaned_sends++;
    list_append(&run->queue, &send->queue);

    run->send.next_byte = orphan.next;
    if (!orphan.next) {
        list_remove(&run->queue);
        run->send.stage = SEND_OVER;
        request_give_back(run);
    }
}
