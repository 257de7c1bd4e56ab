#include "msg/flow/relief_check.h"

#include "base/memory.h"
#include "msg/flow/review.h"
#include "os/clock.h"
#include "stall/buffering.h"

#define QUIET_NS (100 * MICROSECOND_NS)
#define LONGEST_PAUSE_NS (250 * MILLISECOND_NS)
#define GUESS_EVERY_NS (5 * MILLISECOND_NS)

/* Those that have answered may have moved on, and no longer wait for the one that has not. */
#define STALE_AFTER_NS SECOND_NS

/* The receive may be about to come from another thread. */
#define QUIET_WITH_THREADS_NS (20 * MILLISECOND_NS)

/* By then, relief between other ranks has had its chance to free this one. */
#define WAITED_FOR_OUTSIDERS_NS (200 * MILLISECOND_NS)

static void note_answer(struct relief_check *check, int process)
{
    const struct wait_record *record = check->round.answers[process];
    check->digest += hash_mix(hash_mix((uint64_t)process) + record->signature + record->busy_calls);
    check->flags |= record->flags;
    check->packets_in_flight += record->packets_out - record->packets_in;
    check->all_blocked &= wait_record_is_blocked(record);
    check->stale_ns = platform_now_ns(check->flow->platform) + STALE_AFTER_NS;
    if (check->round.awaited_count == 0)
        round_ask_wave(&check->round, false);
}

void relief_check_on_answer(struct relief_check *check, int process, struct packet_view answer)
{
    if (round_accept(&check->round, process, answer))
        note_answer(check, process);
}

void relief_check_reset(struct relief_check *check)
{
    round_end(&check->round);
    free(check->reached);
    check->reached = NULL;
    check->previous_digest = 0;
}

static void pause_checks(struct relief_check *check, const struct idle_state *state)
{
    check->next_ns = state->now_ns + MIN(MAX(state->quiet_ns / 2, QUIET_NS), LONGEST_PAUSE_NS);
}

static size_t bitmap_bytes(const struct relief_check *check)
{
    return ((size_t)check->flow->platform->process_count + 7) / 8;
}

/* The next round counts the packets between the ranks that this one reached. */
static void note_reached(struct relief_check *check)
{
    free(check->reached);
    check->reached = memory_zeroed(bitmap_bytes(check), 1);
    for (int i = 0; i < check->round.asked_count; i++) {
        int process = check->round.answered[i];
        check->reached[process / 8] |= (unsigned char)(1 << process % 8);
    }
}

static void begin(struct relief_check *check, const struct idle_state *state)
{
    struct wait_for wait_for;
    pause_checks(check, state);
    if (!idle_describe(check->queries->idle, state, false, &wait_for) ||
        ((wait_for.record.flags & RECORD_THREADS) && state->quiet_ns < QUIET_WITH_THREADS_NS))
        return;
    idle_add_activity(check->queries->idle, state->now_ns, &wait_for.record);
    if (wait_for.record.flags & (RECORD_UNKNOWN | RECORD_THREADS_WORK))
        return;
    round_begin(&check->round, check->queries, QUERY_RELIEF);
    check->signature = activity_signature(check->queries->idle->activity);
    check->digest = check->packets_in_flight = check->flags = 0;
    check->all_blocked = true;
    if (check->previous_digest && check->reached) {
        check->round.bitmap = check->reached;
        check->round.bitmap_bytes = bitmap_bytes(check);
        queries_count_packets(check->queries, check->reached, bitmap_bytes(check),
                              &wait_for.record);
    }
    round_add_own(&check->round, &wait_for.record);
    note_answer(check, check->flow->platform->process);
}

/* Whether the sender is among `among`, if that is given, and has said that it waits for relief. */
static bool awaits_relief(struct relief_check *check, const struct flow_peer *peer,
                          const bool *among)
{
    const struct wait_record *record = check->round.answers[flow_peer_process(peer)];
    return record && (!among || among[flow_peer_process(peer)]) &&
           wait_record_needs_buffering(record, check->flow->platform->process);
}

static bool grant_where_proven(struct relief_check *check)
{
    int count = check->flow->platform->process_count;
    bool *stuck = memory_allocate((size_t)count), any = false;
    if (buffering_is_needed(round_records(&check->round), count, check->flow->platform->process,
                            stuck)) {
        LIST_FOR_EACH_SAFE (at, &check->flow->pool.stuck) {
            struct flow_peer *peer = stuck_peer(at);
            if (awaits_relief(check, peer, stuck)) {
                flow_relieve(peer);
                any = true;
            }
        }
    }
    free(stuck);
    return any;
}

static void guess_fast(struct relief_check *check, const struct idle_state *state)
{
    int waiting_count = 0, stuck_count = 0;
    LIST_FOR_EACH (at, &check->flow->pool.stuck) {
        waiting_count += awaits_relief(check, stuck_peer(at), NULL);
        stuck_count++;
    }
    /* A process that cannot be asked may be computing, so then only a circle of waits counts. */
    if (waiting_count == 0 && (stuck_count == 0 || state->waited_ns < WAITED_FOR_OUTSIDERS_NS ||
                               (check->flags & RECORD_AWAITS_OUTSIDER)))
        return;
    int64_t bytes = guess_take_idle_allowance(check->guess, state->now_ns) /
                    (waiting_count > 0 ? waiting_count : stuck_count);
    LIST_FOR_EACH_SAFE (at, &check->flow->pool.stuck) {
        struct flow_peer *peer = stuck_peer(at);
        if (state->now_ns >= peer->clock.taken_until_ns &&
            (waiting_count == 0 || awaits_relief(check, peer, NULL)))
            flow_relieve_by_guess(peer, bytes);
    }
    check->next_ns = state->now_ns + GUESS_EVERY_NS;
}

static void relieve(struct relief_check *check, const struct idle_state *state)
{

    /* Ranks only seem to be blocked while a packet or a copy is on its way between them. */
    if (check->packets_in_flight != 0 || (check->flags & RECORD_UNSETTLED))
        return;
    uint32_t unknown = check->flags & RECORD_AWAITS_OUTSIDER ? 0 : RECORD_UNKNOWN;
    if (grant_where_proven(check) || (check->flags & (unknown | RECORD_THREADS_WORK)))
        return;
    if (!check->all_blocked) {
        guess_fast(check, state);
    } else if (state->waited_ns >= WAITED_FOR_OUTSIDERS_NS) {
        LIST_FOR_EACH_SAFE (at, &check->flow->pool.stuck)
            flow_relieve(stuck_peer(at));
    }
}

static void conclude(struct relief_check *check, const struct idle_state *state)
{
    bool confirmed = check->digest == check->previous_digest;
    bool first_look = check->previous_digest == 0;
    check->previous_digest = confirmed ? 0 : check->digest;
    pause_checks(check, state);
    if (confirmed)
        relieve(check, state);
    else
        note_reached(check);
    round_end(&check->round);
    if (first_look)
        begin(check, state);
}

int64_t relief_check_attend(struct relief_check *check, const struct idle_state *state)
{
    if (check->signature != activity_signature(check->queries->idle->activity) ||
        (check->round.asked && state->now_ns >= check->stale_ns)) {
        if (check->round.asked)
            round_end(&check->round);
        check->signature = activity_signature(check->queries->idle->activity);
        check->previous_digest = 0;
        check->next_ns = 0;
    }
    if (!flow_has_stuck_peer(check->flow))
        return INT64_MAX;
    int64_t until_ns = MAX(QUIET_NS - state->quiet_ns, check->next_ns - state->now_ns);
    if (!check->round.asked && until_ns > 0)
        return until_ns;
    if (!check->round.asked)
        begin(check, state);
    if (check->round.asked && check->round.awaited_count > 0)
        return INT64_MAX;
    if (check->round.asked)
        conclude(check, state);
    return 0;
}
