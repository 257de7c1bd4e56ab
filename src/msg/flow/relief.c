#include "msg/flow/relief.h"

#include "base/text.h"
#include "msg/flow/absorb.h"
#include "os/clock.h"
#include "stall/record.h"

#include <stdio.h>
#include <stdlib.h>

/* The need may end at any moment, and what is left of a grant then goes to disk for nothing. */
#define GREATEST_STEP_BYTES (32 * (int64_t)MIB)
#define LAPSE_NS SECOND_NS

/* The warning is repeated each time that a rank's unreceived messages have grown this much. */
enum { WARNING_FACTOR = 10 };

/* Granting. */

static void start(struct flow_peer *peer, int64_t bytes, bool proven)
{
    peer->relief.bytes = bytes;
    peer->relief.is_proven = proven;
    peer->relief.granted_ns = platform_now_ns(peer->flow->platform);
    if (list_is_empty(&peer->relief.link))
        list_append(&peer->flow->relief.granted, &peer->relief.link);
}

void relief_add_proven(struct flow_peer *peer)
{
    int64_t step = MAX(2 * peer->relief.step_bytes, peer->flow->pool.pool_bytes / 4);
    peer->relief.step_bytes = MIN(step, GREATEST_STEP_BYTES);
    start(peer, peer->relief.step_bytes, true);
}

bool relief_add_guess(struct flow_peer *peer, int64_t bytes)
{
    if (peer->relief.is_proven && peer->relief.bytes > 0)
        return false;
    /* What a sender leaves unspent must not add up to a burst, but may to the cost of a message. */
    int64_t most_bytes = MAX(bytes, peer->flow->pool.budget_bytes / 4);
    start(peer, MIN(bytes + (peer->relief.is_proven ? 0 : peer->relief.bytes), most_bytes), false);
    return true;
}

void relief_add_retry(struct flow_peer *peer)
{
    start(peer, peer->flow->pool.pool_bytes / 4, true);
}

/* Spending. */

static void fail(struct flow_peer *peer)
{
    struct platform *platform = peer->flow->platform;
    peer->relief.bytes = 0;
    peer->flow->relief.has_failed = true;
    if (!platform->claim_notice(platform, NOTICE_SPILL_FAILED))
        return;
    char reason[REMARK_BYTES], line[2 * REMARK_BYTES];
    spill_explain_failure(peer->flow->pool.spill, reason, sizeof reason);
    snprintf(line, sizeof line, "warning: %s stays blocked, since rank %d can buffer no more: %s",
             platform_name(platform, flow_peer_process(peer)).chars, platform->process, reason);
    platform->print(platform, line);
}

static bool book_guess(struct flow_peer *peer, size_t bytes)
{
    struct flow *flow = peer->flow;
    struct platform *platform = flow->platform;
    size_t limit_bytes = flow->settings->spill_guess_limit_bytes;
    uint64_t booked = atomic_load(platform->guessed_bytes);
    while (bytes <= limit_bytes - MIN(booked, limit_bytes)) {
        if (atomic_compare_exchange_weak(platform->guessed_bytes, &booked, booked + bytes)) {
            flow->relief.guessed_bytes += bytes;
            return true;
        }
    }
    peer->relief.bytes = peer->relief.saved_bytes = 0;
    if (!platform->claim_notice(platform, NOTICE_GUESS_LIMIT))
        return false;
    struct text text = {0};
    text_add(
        &text,
        "warning: %s stays blocked until rank %d receives its messages\n"
        "  Weir cannot tell whether the program needs them buffered, and this host's limit of "
        "%s\n  on spilling by guess allows no more. Nothing is lost, and the job goes on. If it "
        "stays\n  stuck, raise WEIR_SPILL_GUESS_LIMIT, or receive sooner.",
        platform_name(platform, flow_peer_process(peer)).chars, platform->process,
        size_text(limit_bytes).chars);
    platform->print(platform, text.chars);
    free(text.chars);
    return false;
}

/* The sender gives the warning, since only it knows its line. */
static void tell_sender(struct flow_peer *peer, size_t bytes)
{
    const struct flow *flow = peer->flow;
    uint64_t total =
        (uint64_t)flow->pool.usage->held_bytes + spill_used_bytes(flow->pool.spill) + bytes;
    uint32_t level = 1;
    for (total /= (uint64_t)flow->pool.pool_bytes;
         total >= WARNING_FACTOR && level < NOTICE_SPILL_LEVELS; total /= WARNING_FACTOR)
        level++;
    if (level <= peer->relief.told_level)
        return;
    peer->relief.told_level = (uint8_t)level;
    uint64_t unreceived =
        (uint64_t)peer->credit.usage->held_bytes + peer->credit.usage->spilled_bytes + bytes;
    control_send(peer->credit.channel,
                 &(struct control_packet){PACKET_RELIEF, peer->relief.is_proven ? FLAG_YES : 0,
                                          level, .payload = &unreceived, sizeof unreceived});
}

/* Call once the spill is known to have room. False if the bytes may not go there. */
static bool admit_to_spill(struct flow_peer *peer, size_t bytes)
{
    if (!peer->relief.is_proven && !book_guess(peer, bytes))
        return false;
    tell_sender(peer, bytes);
    return true;
}

/* Credit whose messages pass straight through to the spill still needs memory behind it. */
static bool give_credit(struct flow_peer *peer, int64_t wanted_bytes)
{
    int64_t needed = peer->credit.starved_for_bytes - credit_outstanding(&peer->credit);
    int64_t bytes = MIN(wanted_bytes, credit_any_room(&peer->credit) / 2);
    if (!peer->relief.is_proven) {
        if (peer->relief.bytes < needed)
            return true;
        bytes = MIN(bytes, peer->relief.bytes);
    }
    if (!peer->credit.starved_for_bytes && bytes < peer->credit.window_bytes / 8)
        return true;
    if (bytes <= 0 || bytes < needed)
        return !peer->credit.starved_for_bytes || credit_allow_envelopes(&peer->credit);
    bool diverting = !credit_memory_has_room(&peer->credit, (size_t)bytes);
    if (diverting && !spill_has_room(peer->flow->pool.spill, (uint64_t)bytes)) {
        /* A failure ends in a verdict, so not even the sender's next message may fit in memory. */
        if (needed <= 0 || !credit_memory_has_room(&peer->credit, (size_t)needed))
            return !peer->credit.starved_for_bytes;
        bytes = needed;
        diverting = false;
    }
    /* Messages sent on earlier credit are diverted too. */
    int64_t earlier_bytes = peer->relief.diverting ? 0 : MAX(credit_outstanding(&peer->credit), 0);
    if (diverting && !admit_to_spill(peer, (size_t)(bytes + earlier_bytes)))
        return true;
    peer->relief.diverting = diverting;
    peer->relief.bytes -= bytes;
    credit_grant(&peer->credit, bytes);
    return true;
}

enum absorbed { ABSORBED, ABSORBED_NOTHING, ABSORB_FAILED };

/* One payload, wherever it fits. */
static enum absorbed absorb_one(struct flow_peer *peer)
{
    struct relief_grant *grant = &peer->relief;
    struct absent_payload absent;
    if (!absorb_choose(peer, true, &absent))
        return ABSORBED_NOTHING;
    /* Guesses must add up to a large message before it is taken. They are saved by halves, so that
     * neither it nor the sender's need for credit starves the other. */
    if (!grant->is_proven && absent.bytes > (size_t)(grant->bytes + grant->saved_bytes)) {
        grant->saved_bytes += grant->bytes / 2;
        grant->bytes -= grant->bytes / 2;
        return ABSORBED_NOTHING;
    }
    /* A message on its way to the spill needs a record in memory. One may always be on its way. */
    if (peer->credit.usage->absorbing_count > 0 &&
        credit_any_room(&peer->credit) < MESSAGE_COST_BYTES)
        return ABSORBED_NOTHING;
    struct spill *spill = peer->flow->pool.spill;
    struct blob_writer writer;
    bool in_memory = credit_memory_has_room(&peer->credit, absent.cost_bytes);
    if (!in_memory && !blob_begin(spill, &writer, absent.bytes))
        return ABSORB_FAILED;
    if (!in_memory && !admit_to_spill(peer, absent.bytes)) {
        blob_end(spill, &writer);
        return ABSORBED_NOTHING;
    }
    grant->bytes += grant->saved_bytes - (int64_t)(MESSAGE_COST_BYTES + absent.bytes);
    grant->saved_bytes = 0;
    if (in_memory)
        absorb_into_memory(peer, true, false);
    else
        peer->flow->hooks->absorb(peer, true, false, &writer);
    return ABSORBED;
}

void relief_spend(struct flow_peer *peer, int64_t wanted_bytes)
{
    enum absorbed absorbed = ABSORBED;
    while (absorbed == ABSORBED && peer->relief.bytes > 0)
        absorbed = absorb_one(peer);
    /* A payload that fits nowhere may have smaller messages behind it that do. */
    bool is_refused = peer->relief.bytes > 0 && !give_credit(peer, wanted_bytes);
    if (is_refused || absorbed == ABSORB_FAILED)
        fail(peer);
}

/* Ending. */

void relief_end(struct flow_peer *peer)
{
    peer->relief.bytes = peer->relief.step_bytes = peer->relief.saved_bytes = 0;
    peer->relief.diverting = false;
    list_detach(&peer->relief.link);
}

/* A guess stops counting against the host's limit as the spill empties. */
static void give_back_guesses(struct flow *flow)
{
    uint64_t kept_bytes = spill_used_bytes(flow->pool.spill);
    LIST_FOR_EACH (at, &flow->peers) {
        const struct flow_peer *peer = CONTAINER_OF(at, struct flow_peer, link);
        if (peer->credit.usage->absorbing_count > 0)
            return;
        kept_bytes +=
            peer->relief.diverting ? (uint64_t)MAX(credit_outstanding(&peer->credit), 0) : 0;
    }
    if (kept_bytes < flow->relief.guessed_bytes) {
        atomic_fetch_sub(flow->platform->guessed_bytes, flow->relief.guessed_bytes - kept_bytes);
        flow->relief.guessed_bytes = kept_bytes;
    }
}

void relief_tick(struct flow *flow, int64_t now_ns)
{
    if (list_is_empty(&flow->pool.stuck) && spill_used_bytes(flow->pool.spill) == 0)
        flow->relief.has_failed = false;
    LIST_FOR_EACH_SAFE (at, &flow->relief.granted) {
        struct flow_peer *peer = CONTAINER_OF(at, struct flow_peer, relief.link);
        if (now_ns - peer->relief.granted_ns < LAPSE_NS)
            continue;
        /* Were unspent credit left to land in memory, each lapse would halve the room that is kept
         * for moving messages through, and a slow sender would end up with none. */
        bool diverting = peer->relief.diverting && !credit_memory_has_room(&peer->credit, 1);
        /* Guesses that are adding up to a large message may come far apart. */
        if (peer->relief.is_proven || list_is_empty(&peer->credit.stuck))
            relief_end(peer);
        peer->relief.diverting = diverting;
    }
    if (flow->relief.guessed_bytes > 0)
        give_back_guesses(flow);
}
