#include "msg/progress.h"

#include "msg/engine/request.h"
#include "msg/flow/review.h"
#include "msg/protocol/dispatch.h"
#include "msg/protocol/freed_send.h"
#include "msg/protocol/rendezvous.h"
#include "msg/protocol/send_queue.h"
#include "msg/publish.h"
#include "msg/remote_memory.h"
#include "os/clock.h"

enum { PACKETS_IN_A_CALL = 256, PACKETS_BETWEEN_RECEIVES = 4 };
enum { LONGEST_COUNTDOWN = 64, QUICK_SPINS = 200, QUICK_NETWORK_POLLS = 64 };

#define HOUSEKEEPING_NS (10 * MILLISECOND_NS)
#define COLLECTIVE_TICK_NS (50 * MILLISECOND_NS)

/* A query or an answer does not count as moving, or ranks that ask after each other would never be
 * idle.
 */
static ALWAYS_INLINE bool drain(struct msg *msg, struct link *link, int packet_limit)
{
    bool moved = false;
    for (int count = 0; count < packet_limit; count++) {
        struct packet_view view = link_peek(link);
        if (!view.packet)
            break;
        unsigned kind = view.packet->kind;
        if (count > 0)
            link_note_lag(link);
        struct peer *peer = peer_of(msg, view.packet->from);
        dispatch(peer, view);
        link_release(link, view.packet);
        channel_count_arrival(&peer->channel, kind);
        moved |= kind < PACKET_QUERY;
        if (count > 0 && kind == PACKET_EAGER && peer->match.posted_count)
            count += arrival_take_run(peer, packet_limit - count - 1);
        /* The program has something to go on with, and may be about to post the receive for the
         * next message, which would save it a copy. But a window's replies to another host
         * can share a transmission only if it is given many commands at once. */
        if (msg->requests.any_completed && msg->matcher.posted_count == 0 &&
            (link == msg->local || msg->matcher.standing_count == 0))
            break;
    }
    return moved;
}

static NOINLINE bool pump(struct msg *msg)
{
    bool moved = false;
    LIST_FOR_EACH_SAFE (at, &msg->busy_channels) {
        struct peer *peer = CONTAINER_OF(at, struct peer, channel.busy);
        uint64_t packets = peer->channel.packets_out;
        if (send_pump(peer) && control_flush_queries(&peer->channel))
            list_detach(at);
        moved |= peer->channel.packets_out != packets;
    }
    return moved;
}

static NOINLINE bool flush_remote(struct msg *msg)
{
    if (msg->remote->ops->flush)
        msg->remote->ops->flush(msg->remote);
    send_end_unflushed(msg);
    bool has_landed = rendezvous_land(msg);
    return remote_accesses_poll(msg) || has_landed;
}

static void choose_spins(struct msg *msg)
{
    const struct platform *platform = msg->platform;
    msg->progress.quick_spins = platform->oversubscribed ? 0
                                : msg->remote            ? QUICK_NETWORK_POLLS
                                                         : QUICK_SPINS;
}

void progress_init(struct msg *msg)
{
    list_init(&msg->progress.tasks);
    msg->progress.ticked_ns = msg->progress.housekept_ns = msg_now_ns(msg);
    msg->progress.countdown_period = msg->progress.collective_period = 1;
    choose_spins(msg);
}

/* Does the work that is due by the clock. */
static NOINLINE void tick(struct msg *msg, int64_t now_ns)
{
    /* A program that calls seldom looks at the clock every time. */
    bool seldom = now_ns - msg->progress.ticked_ns > MILLISECOND_NS;
    msg->progress.countdown_period =
        seldom ? 1 : MIN(2 * msg->progress.countdown_period, LONGEST_COUNTDOWN);
    msg->progress.countdown = msg->progress.countdown_period;
    msg->progress.has_paused |= seldom;
    msg->progress.ticked_ns = now_ns;
    publish_tick(msg, now_ns);
    if (!list_is_empty(&msg->queries.pending) && list_is_empty(&msg->activity.waiters))
        queries_answer_running(&msg->queries, now_ns);

    if (now_ns - msg->progress.housekept_ns < HOUSEKEEPING_NS && msg->platform->settled)
        return;
    msg->progress.housekept_ns = now_ns;
    msg->platform->housekeep(msg->platform, now_ns);
    choose_spins(msg);
    flow_sweep(&msg->flow);
    idle_chose_lately(&msg->idle, now_ns);
    guess_tick(&msg->guess, now_ns);
    freed_sends_trim(msg);
    spill_trim(&msg->spill);
    coordinator_advance(&msg->coordinator, now_ns);
}

static ALWAYS_INLINE bool move(struct msg *msg, int packet_limit, bool may_tick)
{
    msg->requests.any_completed = false;
    bool moved = drain(msg, msg->local, packet_limit);
    if (UNLIKELY(msg->remote))
        moved |= drain(msg, msg->remote, packet_limit);
    if (!may_tick || UNLIKELY(--msg->progress.countdown <= 0)) {
        if (!list_is_empty(&msg->flow.due))
            flow_review_due(&msg->flow);
        if (may_tick)
            tick(msg, msg_now_ns(msg));
    }
    if (!list_is_empty(&msg->busy_channels))
        moved |= pump(msg);
    if (UNLIKELY(!list_is_empty(&msg->rendezvous.tentative)))
        rendezvous_overtake_silent(msg);
    if (UNLIKELY(msg->remote))
        moved |= flush_remote(msg);
    moved |= msg->requests.any_completed;
    msg->activity.busy_calls += moved;
    return moved;
}

static HOT NOINLINE bool move_packets(struct msg *msg, int packet_limit)
{
    return move(msg, packet_limit, true);
}

bool msg_move_packets(struct msg *msg)
{
    return move_packets(msg, PACKETS_IN_A_CALL);
}

void msg_count_call(struct msg *msg)
{
    if (UNLIKELY(--msg->progress.countdown <= 0) && !msg->progress.in_progress)
        msg_move_packets(msg);
}

static NOINLINE bool run_upper_layers(struct msg *msg, bool is_in_background)
{
    if (msg->progress.in_progress)
        return false;
    msg->progress.in_progress = true;
    bool moved = !list_is_empty(&msg->requests.callbacks);
    request_run_callbacks(msg);
    LIST_FOR_EACH_SAFE (at, &msg->activity.hooks) {
        struct hook *hook = CONTAINER_OF(at, struct hook, link);
        if (hook->progress && (hook->runs_in_background || !is_in_background))
            moved |= hook->progress(hook);
    }
    msg->progress.in_progress = false;
    while (!is_in_background && !list_is_empty(&msg->progress.tasks)) {
        struct task *task = CONTAINER_OF(msg->progress.tasks.next, struct task, link);
        list_remove(&task->link);
        /* Other threads come in now, and must not sleep through what has happened so far. */
        msg_wake_sleepers(msg);
        task->run(task);
        moved = true;
    }
    msg->activity.epoch += moved;
    msg->activity.busy_calls += moved;
    return moved;
}

static NOINLINE bool progress(struct msg *msg, int packet_limit)
{
    bool moved = move_packets(msg, packet_limit);
    if (!list_is_empty(&msg->requests.callbacks) || !list_is_empty(&msg->activity.hooks))
        moved |= run_upper_layers(msg, false);
    /* What moved may be what another thread sleeps for. */
    if (moved)
        msg_wake_sleepers(msg);
    return moved;
}

bool msg_progress(struct msg *msg)
{
    return progress(msg, PACKETS_IN_A_CALL);
}

bool msg_progress_unless_idle(struct msg *msg)
{
    if (LIKELY(msg->progress.countdown > 1 && !msg->remote && list_is_empty(&msg->busy_channels) &&
               list_is_empty(&msg->rendezvous.tentative) &&
               list_is_empty(&msg->requests.callbacks) && list_is_empty(&msg->activity.hooks) &&
               !msg->local->ops->peek(msg->local).packet)) {
        msg->progress.countdown--;
        return false;
    }
    return msg_progress(msg);
}

void msg_want_background(struct msg *msg)
{
    uint8_t state = msg->progress.background;
    if (UNLIKELY(state == BACKGROUND_IDLE || state == BACKGROUND_HELD)) {
        msg->progress.background = BACKGROUND_AWAKE;
        msg->platform->rouse_background(msg->platform);
    }
}

bool msg_background_rests(struct msg *msg)
{
    bool has_work = msg->sends.open_count || msg->matcher.posted_count ||
                    msg->matcher.standing_count || msg->rendezvous.open_count ||
                    !list_is_empty(&msg->busy_channels) || !list_is_empty(&msg->requests.callbacks);
    msg->progress.background = !list_is_empty(&msg->activity.waiters) ? BACKGROUND_HELD
                               : has_work                             ? BACKGROUND_AWAKE
                                                                      : BACKGROUND_IDLE;
    return msg->progress.background != BACKGROUND_AWAKE;
}

bool msg_progress_in_background(struct msg *msg)
{
    bool moved = move(msg, PACKETS_IN_A_CALL, false);
    return run_upper_layers(msg, true) || moved;
}

bool msg_progress_is_due(struct msg *msg)
{
    return UNLIKELY(--msg->progress.countdown <= 0 ||
                    (msg->matcher.posted_count | msg->sends.open_count) ||
                    !list_is_empty(&msg->activity.hooks));
}

void msg_progress_now_and_then(struct msg *msg)
{
    if (--msg->progress.countdown <= 0)
        msg_progress(msg);
}

void msg_progress_if_due(struct msg *msg)
{
    if (msg_progress_is_due(msg))
        msg_progress(msg);
}

/* With more ranks than cores, collectives come a millisecond apart and each starts with cold
 * caches. A tick in every one would add half to their time. */
static void space_out_ticks(struct progress_state *progress)
{
    int64_t gap_ns = progress->ticked_ns - progress->collective_ticked_ns;
    if (gap_ns > 2 * COLLECTIVE_TICK_NS)
        progress->collective_period = 1;
    else if (gap_ns < COLLECTIVE_TICK_NS)
        progress->collective_period = MIN(2 * progress->collective_period, LONGEST_COUNTDOWN);
    progress->collective_ticked_ns = progress->ticked_ns;
    progress->countdown = MAX(progress->countdown, progress->collective_period);
}

NOINLINE void msg_progress_in_collective(struct context *context)
{
    struct msg *msg = context->msg;
    bool ticks = msg->progress.countdown <= 0;
    msg->activity.recent_members = context->peers;
    /* Behind a root that runs ahead, the link is full of messages for the next collectives. */
    if (ticks && list_is_empty(&msg->activity.hooks) && !msg->sends.open_count)
        msg_progress_between_receives(msg, false);
    else
        msg_progress(msg);
    if (ticks && msg->platform->oversubscribed)
        space_out_ticks(&msg->progress);
}

void msg_note_choice(struct msg *msg)
{
    msg->activity.chose = true;
}

void msg_progress_between_receives(struct msg *msg, bool came_from_link)
{
    bool brisk = msg->progress.countdown_period > 1 && msg->matcher.posted_count == 0;
    progress(msg, !brisk ? PACKETS_IN_A_CALL : came_from_link ? 1 : PACKETS_BETWEEN_RECEIVES);
}

void msg_add_hook(struct msg *msg, struct hook *hook)
{
    list_append(&msg->activity.hooks, &hook->link);
    if (hook->runs_in_background)
        msg_want_background(msg);
}

void msg_remove_hook(struct msg *msg, struct hook *hook)
{
    (void)msg;
    list_remove(&hook->link);
}

void msg_defer(struct msg *msg, struct task *task)
{
    list_append(&msg->progress.tasks, &task->link);
    msg_wake_sleepers(msg);
}

void msg_wake(struct msg *msg, int process)
{
    msg->platform->wake(msg->platform, process);
}

bool msg_has_network(const struct msg *msg)
{
    return msg->remote;
}

bool msg_is_oversubscribed(const struct msg *msg)
{
    return msg->platform->oversubscribed;
}
