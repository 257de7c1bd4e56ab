#include "msg/query/idle.h"

#include "base/memory.h"
#include "os/clock.h"

#include <stdio.h>
#include <unistd.h>

/* A loop may poll for several things in turn, so a poller's needs are gathered over some polls. */
enum { GATHERED_POLLS = 32 };
#define GATHER_AFTER_NS (50 * MICROSECOND_NS)
#define GATHER_FOR_NS (100 * MILLISECOND_NS)
#define GATHER_AGAIN_NS SECOND_NS

/* A rank that computes for longer than this between polls is not idle in any sense. Finer work only
 * clears it of suspicion. */
#define WORK_PER_POLL_NS (200 * MICROSECOND_NS)

#define LATELY_NS SECOND_NS

void idle_init(struct idle *idle, struct activity *activity, struct platform *platform)
{
    *idle = (struct idle){.activity = activity, .platform = platform, .signature = UINT64_MAX};
}

void idle_add_waiter(struct idle *idle, struct waiter *waiter)
{
    waiter->thread = idle->platform->threaded ? thread_id() : 0;
    list_append(&idle->activity->waiters, &waiter->link);
    idle->activity->epoch++;
}

void idle_remove_waiter(struct idle *idle, struct waiter *waiter)
{
    list_remove(&waiter->link);
    idle->activity->epoch++;
}

/* A window's messages and waits move the signature at both ends. While there are any, only other
 * messages show that the program has advanced. */
static void note_advance(struct idle *idle, int64_t now_ns)
{
    const struct activity *activity = idle->activity;
    uint64_t own_count = activity->message_count - activity->window_message_count;
    if (idle->window_message_count != activity->window_message_count)
        idle->windows_used_until_ns = now_ns + LATELY_NS;
    if (idle->own_message_count != own_count ||
        (idle->moved_ns == now_ns && now_ns >= idle->windows_used_until_ns))
        idle->advanced_ns = now_ns;
    idle->own_message_count = own_count;
    idle->window_message_count = activity->window_message_count;
}

struct idle_state idle_update(struct idle *idle, const struct waiter *waiter, int64_t now_ns)
{
    if (idle->signature != activity_signature(idle->activity)) {
        idle->changed_ns = idle->moved_ns = now_ns;
        idle->knows_polls = idle->is_gathering = false;
    } else if (idle->busy_calls != idle->activity->busy_calls) {
        idle->moved_ns = now_ns;
    }
    idle->signature = activity_signature(idle->activity);
    idle->busy_calls = idle->activity->busy_calls;
    note_advance(idle, now_ns);
    int64_t stalled_ns = now_ns - MAX(idle->advanced_ns, waiter ? waiter->since_ns : 0);
    return (struct idle_state){now_ns, now_ns - idle->changed_ns, now_ns - idle->moved_ns, waiter,
                               .stalled_ns = stalled_ns};
}

struct idle_state idle_update_spin(struct idle *idle, const struct wait *spin, int64_t now_ns)
{
    if (!idle->advanced_ns)
        idle->advanced_ns = now_ns;
    idle->windows_used_until_ns = idle->polls_until_ns = now_ns + LATELY_NS;
    idle->spins_until_ns = now_ns + GATHER_FOR_NS;
    struct idle_state state = idle_update(idle, NULL, now_ns);
    state.spin = spin;
    return state;
}

bool idle_is_within_spin(const struct idle *idle, const struct idle_state *state)
{
    return !state->spin && state->now_ns < idle->spins_until_ns &&
           (!state->waiter || state->stalled_ns < GATHER_FOR_NS);
}

/* Polling. */

static int64_t processor_time_ns(const struct idle *idle)
{
    return idle->platform->processor_time_ns(idle->platform);
}

static void gather(struct idle *idle, const struct wait *wait, int64_t now_ns)
{
    if (!idle->is_gathering) {
        idle->is_gathering = true;
        idle->poll_count = 0;
        idle->gathered_ns = now_ns;
        idle->gathering.origin = call_origin;
        wait_for_init(&idle->gathering.wait_for, true);
        wait_for_any(&idle->gathering.wait_for);
        /* The loop may be in another of its polls by the time that somebody asks. */
        if (now_ns - idle->changed_ns > GATHER_FOR_NS)
            idle->platform->take_stack(call_origin.site, call_origin.name,
                                       &idle->gathering.wait_for.description.stack);
    }
    /* The time to describe is not the program's, and the clock is slow, so one gap is the sample.
     */
    int64_t gap_ns = idle->poll_count > 0 && idle->poll_count <= 2
                         ? processor_time_ns(idle) - idle->gathered_processor_ns
                         : 0;
    wait->describe(wait->state, &idle->gathering.wait_for);
    idle->gathering.wait_for.telling = false;
    if (idle->poll_count < 2)
        idle->gathered_processor_ns = processor_time_ns(idle);
    idle->poll_count++;

    if (gap_ns > WORK_PER_POLL_NS) {
        idle->activity->epoch++;
    } else if (idle->poll_count == GATHERED_POLLS ||
               (idle->poll_count > 2 && now_ns - idle->gathered_ns > GATHER_FOR_NS)) {
        idle->known = idle->gathering;
        idle->knows_polls = true;
        idle->is_gathering = false;
    }
}

void idle_note_poll(struct idle *idle, const struct wait *wait, int64_t now_ns, bool is_wanted)
{
    idle->polls_until_ns = now_ns + LATELY_NS;
    if (idle->knows_polls && !idle->is_gathering && now_ns - idle->gathered_ns < GATHER_AGAIN_NS)
        return;
    int64_t waited_ns = now_ns - idle->changed_ns;
    if (idle->is_gathering || waited_ns > GATHER_FOR_NS ||
        (is_wanted && waited_ns >= GATHER_AFTER_NS))
        gather(idle, wait, now_ns);
}

/* Describing. */

static void tell_origin(struct idle *idle, const struct idle_state *state,
                        struct wait_description *description)
{
    struct origin origin = state->waiter ? state->waiter->origin
                           : state->spin ? call_origin
                                         : idle->known.origin;
    description->pid = getpid();
    snprintf(description->call, sizeof description->call, "%s", origin.name ? origin.name : "MPI");
    if (description->stack.frame_count == 0)
        idle->platform->take_stack(origin.site, description->call, &description->stack);
}

bool idle_describe(struct idle *idle, const struct idle_state *state, bool telling,
                   struct wait_for *wait_for)
{
    int thread_count = 0;
    LIST_FOR_EACH (at, &idle->activity->waiters) {
        const struct wait *wait = CONTAINER_OF(at, struct waiter, link)->wait;
        if (wait->is_over(wait->state))
            return false;
        thread_count++;
    }
    const struct wait *own = state->waiter ? state->waiter->wait : state->spin;
    if (own) {
        /* The same loop, or another thread, may be polling for something else. */
        bool also_polls = idle->knows_polls && state->now_ns < idle->polls_until_ns;
        wait_for_init(wait_for, telling);
        if (also_polls)
            wait_for->record = idle->known.wait_for.record;
        if (also_polls || state->spin || thread_count > 1)
            wait_for_any(wait_for);
        if (!idle->activity->finalized)
            own->describe(own->state, wait_for);
    } else {
        *wait_for = idle->known.wait_for;
    }
    if (!state->waiter) {
        wait_for->record.flags |= RECORD_POLLING;
        thread_count++;
    }
    if (telling)
        tell_origin(idle, state, &wait_for->description);
    wait_for->telling = false;

    struct wait_record *record = &wait_for->record;
    record->signature = activity_signature(idle->activity);
    record->busy_calls = idle->activity->busy_calls;
    record->idle_ns = state->stalled_ns;
    if (idle->activity->finalized) {
        record->flags |= RECORD_FINALIZED;
        return true;
    }
    LIST_FOR_EACH (at, &idle->activity->waiters) {
        const struct waiter *other = CONTAINER_OF(at, struct waiter, link);
        if (other != state->waiter)
            other->wait->describe(other->wait->state, wait_for);
    }
    if (idle->platform->threaded && idle->platform->thread_count() > thread_count)
        record->flags |= RECORD_THREADS;
    wait_for_begin_background(wait_for);
    LIST_FOR_EACH (at, &idle->activity->hooks) {
        struct hook *hook = CONTAINER_OF(at, struct hook, link);
        if (hook->describe)
            hook->describe(hook, wait_for);
    }
    return true;
}

bool idle_chose_lately(struct idle *idle, int64_t now_ns)
{
    if (idle->activity->chose)
        idle->chose_until_ns = now_ns + LATELY_NS;
    idle->activity->chose = false;
    return now_ns < idle->chose_until_ns;
}

static struct thread_set waiting_threads(const struct idle *idle)
{
    struct thread_set waiting = {0};
    LIST_FOR_EACH (at, &idle->activity->waiters)
        thread_set_add(&waiting, CONTAINER_OF(at, struct waiter, link)->thread);
    return waiting;
}

void idle_deduct_work(struct idle *idle, int64_t now_ns, struct wait_record *record)
{
    struct platform *platform = idle->platform;
    /* At any thread level, a poll may be for what another thread is computing. */
    if (!platform->survey_threads || !(record->flags & RECORD_UNPROVABLE))
        return;
    if ((record->flags & RECORD_POLLING) || now_ns < idle->polls_until_ns)
        record->idle_ns = platform->polls_without_work_ns(now_ns - record->idle_ns);
    LIST_FOR_EACH (at, &idle->activity->hooks) {
        if (CONTAINER_OF(at, struct hook, link)->has_thread)
            record->idle_ns = 0;
    }
    struct thread_set waiting = waiting_threads(idle);
    struct work_survey survey = platform->survey_threads(waiting, now_ns);
    free(waiting.ids);
    record->idle_ns = MIN(record->idle_ns, survey.absent_ns);
    if (survey.count > 0)
        record->flags |=
            survey.activity == THREADS_PARKED ? RECORD_THREADS_PARKED : RECORD_THREADS_TIMED;
}

void idle_add_activity(struct idle *idle, int64_t now_ns, struct wait_record *record)
{
    if (idle_chose_lately(idle, now_ns))
        record->flags |= RECORD_CHOSE;
    if (!(record->flags & RECORD_THREADS))
        return;
    struct thread_set waiting = waiting_threads(idle);
    enum thread_activity activity = idle->platform->thread_activity(waiting);
    free(waiting.ids);
    record->flags |= activity == THREADS_BUSY        ? RECORD_THREADS_WORK
                     : activity == THREADS_LISTENING ? RECORD_THREADS_LISTEN
                                                     : 0;
}
