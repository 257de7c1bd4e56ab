#include "msg/attend.h"

#include "msg/engine/engine.h"
#include "msg/flow/absorb.h"
#include "msg/publish.h"
#include "os/clock.h"

#define LONGEST_SLEEP_NS (250 * MILLISECOND_NS)
#define SAMPLE_AFTER_NS (100 * MILLISECOND_NS)
#define SELDOM_NS (10 * MILLISECOND_NS)

enum { SAMPLES_PER_SUSPICION = 16, CALLS_PER_LOOK = 4, LOOKS_AFTER_PAUSE = 8 };

/* It tries less and less often as the quiet lasts. */
static bool absorb_when_due(struct msg *msg, const struct idle_state *state)
{
    struct absorb_timer *timer = &msg->absorb_timer;
    int64_t moved_ns = state->now_ns - state->quiet_ns;
    if (timer->moved_ns == moved_ns && state->now_ns < timer->next_ns)
        return false;
    *timer = (struct absorb_timer){moved_ns, state->now_ns + MICROSECOND_NS + state->quiet_ns / 4};
    return absorb_while_idle(&msg->flow, state->quiet_ns, msg->sends.open_count > 0);
}

static int64_t attend(struct msg *msg, const struct idle_state *state)
{
    bool any_stuck = flow_has_stuck_peer(&msg->flow);
    if (any_stuck && absorb_when_due(msg, state)) {
        msg->activity.busy_calls++;
        return 0;
    }
    publish_idle(msg, state);
    int64_t until_answer_ns = queries_answer(&msg->queries, state);
    int64_t until_check_ns = relief_check_attend(&msg->relief_check, state);
    int64_t until_detection_ns = coordinator_attend(&msg->coordinator, state);
    int64_t until_due_ns = MIN(until_answer_ns, MIN(until_check_ns, until_detection_ns));

    /* Sleeps lengthen as the quiet does. Hooks and landings may have nobody to wake them. */
    bool pressing = any_stuck || !list_is_empty(&msg->rendezvous.landing) ||
                    !list_is_empty(&msg->rendezvous.tentative) ||
                    !list_is_empty(&msg->busy_channels);
    int64_t shortest_ns = pressing ? 200 * MICROSECOND_NS : 20 * MILLISECOND_NS;
    int64_t longest_ns =
        list_is_empty(&msg->activity.hooks) ? LONGEST_SLEEP_NS : 50 * MILLISECOND_NS;
    return MIN(MIN(MAX(state->quiet_ns / 2, shortest_ns), longest_ns), until_due_ns);
}

int64_t attend_to_wait(struct msg *msg, const struct waiter *waiter, int64_t now_ns)
{
    struct idle_state state = idle_update(&msg->idle, waiter, now_ns);
    return attend(msg, &state);
}

static void sample_work(struct msg *msg, const struct idle_state *state)
{
    int64_t period_ns = msg->settings->suspect_after_ns / SAMPLES_PER_SUSPICION;
    if (idle_stood_still_ns(state) >= SAMPLE_AFTER_NS && msg->platform->note_poll &&
        msg->settings->on_deadlock != DEADLOCK_IGNORE)
        msg->platform->note_poll(state->now_ns, MIN(period_ns, SECOND_NS));
}

bool attention_is_wanted(const struct msg *msg)
{
    return flow_has_stuck_peer(&msg->flow) || !list_is_empty(&msg->queries.pending);
}

NOINLINE void attend_to_poll(struct msg *msg, const struct wait *wait)
{
    struct idle_state state = idle_update(&msg->idle, NULL, msg_now_ns(msg));
    bool is_wanted = attention_is_wanted(msg);
    if (msg->idle.knows_polls)
        attend(msg, &state);
    idle_note_poll(&msg->idle, wait, state.now_ns, is_wanted);
    sample_work(msg, &state);
}

bool attend_to_spin(struct msg *msg, const struct wait *spin)
{
    struct spin_pace *pace = &msg->spin_pace;
    if (!msg->platform->note_poll ||
        (pace->eager_looks == 0 && ++pace->calls % CALLS_PER_LOOK != 0))
        return false;
    int64_t now_ns = msg_now_ns(msg);
    pace->eager_looks =
        now_ns - pace->looked_ns > SELDOM_NS ? LOOKS_AFTER_PAUSE : MAX(pace->eager_looks - 1, 0);
    pace->looked_ns = now_ns;

    struct idle_state state = idle_update_spin(&msg->idle, spin, now_ns);
    if (state.stalled_ns < SAMPLE_AFTER_NS)
        return pace->eager_looks > 0;
    /* A rank that works with its windows stays silent, as one that computes does. */
    if (msg->platform->polls_without_work_ns(now_ns - state.stalled_ns) > 0) {
        publish_idle(msg, &state);
        queries_answer(&msg->queries, &state);
        coordinator_attend(&msg->coordinator, &state);
    }
    sample_work(msg, &state);
    return pace->eager_looks > 0;
}

void attend_to_window_message(struct msg *msg)
{
    msg->activity.window_message_count++;
}

/* The loop may cancel other receives in turn, from any member. */
static void describe_cancelled(void *state, struct wait_for *wait_for)
{
    const struct request *request = state;
    request_describe(request, wait_for);
    wait_for_member(wait_for, request->context->peers);
    wait_for_set_remark(wait_for, "it keeps cancelling this request and starting it again");
}

void attend_to_cancel(struct request *request)
{
    if (!request->complete && request->kind->is_point_to_point && request->context)
        attend_to_spin(request->msg, &(struct wait){NULL, describe_cancelled, request});
}
