#include "msg/relief.h"

#include "base/text.h"
#include "msg/absorb.h"
#include "msg/control.h"
#include "msg/credit.h"
#include "msg/send.h"
#include "os/clock.h"
#include "watch/recorder.h"

#include <stdio.h>

#define BACKSTOP_AFTER_NS (2 * SECOND_NS)
#define BACKSTOP_EVERY_NS SECOND_NS
#define GREATEST_STEP_BYTES (INT64_C(1) << 40)

void relief_explain_failure(const struct msg *msg, char *text, size_t text_bytes)
{
    const struct spill *spill = &msg->spill;
    if (spill->failure == SPILL_AT_LIMIT)
        snprintf(text, text_bytes,
                 "its spill has reached the spill limit of %s; raise WEIR_SPILL_LIMIT or "
                 "WEIR_BUDGET, or receive sooner",
                 size_text(msg->settings->spill_limit_bytes).chars);
    else
        snprintf(text, text_bytes,
                 "its spill in %s cannot grow past %s: %s; set WEIR_SPILL_FOLDER to a disk with "
                 "room, or receive sooner",
                 spill->disk->folder, size_text(spill_used_bytes(spill)).chars,
                 strerror(spill->failure));
    text_make_printable(text);
}

static void fail(struct peer *peer)
{
    struct platform *platform = peer->msg->platform;
    peer->in.relief_bytes = 0;
    peer->msg->relief_failed = true;
    if (!platform->claim_notice(platform, NOTICE_SPILL_FAILED))
        return;
    char reason[REMARK_BYTES], line[2 * REMARK_BYTES];
    relief_explain_failure(peer->msg, reason, sizeof reason);
    snprintf(line, sizeof line,
             "warning: rank %d stays blocked, since rank %d can buffer no more: %s", peer->process,
             platform->process, reason);
    platform->print(platform, line);
}

/* Credit whose messages pass straight through to the spill still needs memory behind it. */
static bool give_credit(struct peer *peer, int64_t wanted_bytes)
{
    int64_t needed = peer->in.starved_for_bytes - credit_outstanding(peer);
    int64_t bytes = MIN(wanted_bytes, credit_any_room(peer) / 2);
    if (!peer->in.starved_for_bytes && bytes < peer->in.window_bytes / 8)
        return true;
    if (bytes <= 0 || bytes < needed)
        return !peer->in.starved_for_bytes || credit_allow_envelopes(peer);
    bool diverting = !credit_memory_has_room(peer, (size_t)bytes);
    if (diverting && !spill_has_room(&peer->msg->spill, (uint64_t)bytes))
        return !peer->in.starved_for_bytes;
    if (diverting)
        relief_tell_sender(peer, 0);
    peer->in.diverting = diverting;
    peer->in.relief_bytes -= bytes;
    credit_grant(peer, bytes);
    return true;
}

void relief_continue(struct peer *peer, int64_t wanted_bytes)
{
    enum absorbed absorbed = ABSORBED;
    while (absorbed == ABSORBED && peer->in.relief_bytes > 0)
        absorbed = absorb_for_relief(peer);
    if (absorbed == ABSORB_FAILED ||
        (peer->in.relief_bytes > 0 && !give_credit(peer, wanted_bytes)))
        fail(peer);
}

void relief_grant(struct peer *peer, bool proven)
{
    int64_t first_step = peer->msg->credit.pool_bytes / 4;
    int64_t step = MAX(2 * peer->in.relief_step_bytes, first_step);
    peer->in.relief_bytes = peer->in.relief_step_bytes = MIN(step, GREATEST_STEP_BYTES);
    peer->in.relief_proven = proven;
    if (list_is_empty(&peer->in.relieved))
        list_append(&peer->msg->relieved, &peer->in.relieved);
    credit_flush(peer);
    peer->in.eased = false;
}

void relief_backstop(struct msg *msg, int64_t elapsed_ns)
{
    /* A grant ends when the receiver starts to take the sender's messages. */
    LIST_FOR_EACH_SAFE (at, &msg->relieved) {
        struct peer *peer = CONTAINER_OF(at, struct peer, in.relieved);
        if (peer->in.eased || peer->in.unexpected_count == 0) {
            peer->in.relief_bytes = peer->in.relief_step_bytes = 0;
            list_detach(at);
        }
    }
    LIST_FOR_EACH_SAFE (at, &msg->credit.stuck) {
        struct peer *peer = CONTAINER_OF(at, struct peer, in.stuck);
        peer->in.stalled_ns = peer->in.eased ? 0 : peer->in.stalled_ns + elapsed_ns;
        peer->in.eased = false;
        if (peer->in.stalled_ns >= BACKSTOP_AFTER_NS) {
            peer->in.stalled_ns -= BACKSTOP_EVERY_NS;
            relief_grant(peer, false);
        }
    }
}

bool relief_is_exhausted(struct msg *msg)
{
    if (!msg->relief_failed)
        return false;
    msg->relief_failed = false;
    LIST_FOR_EACH_SAFE (at, &msg->credit.stuck)
        relief_grant(CONTAINER_OF(at, struct peer, in.stuck), true);
    return msg->relief_failed;
}

/* The warning. Only the sender knows its line. */

void relief_tell_sender(struct peer *peer, size_t bytes)
{
    if (peer->in.told_relief)
        return;
    peer->in.told_relief = true;
    uint64_t unreceived = (uint64_t)peer->in.held_bytes + peer->in.spilled_bytes + bytes;
    control_send(peer, &(struct control){PACKET_RELIEF, .payload = &unreceived, sizeof unreceived});
}

/* A sender that is not stuck just now is in the middle of its flood. */
static const void *sending_site(const struct peer *peer)
{
    const struct list *lists[] = {&peer->out.waiting, &peer->out.backlog};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        LIST_FOR_EACH (at, lists[i]) {
            const struct request *send = CONTAINER_OF(at, struct request, queue);
            if (send->send.stage != SEND_RUN && !(send->send.flags & FLAG_SYNCHRONOUS))
                return send->site;
        }
    }
    return peer->out.stalled_site;
}

bool relief_on_notice(struct peer *peer, struct parcel parcel)
{
    struct platform *platform = peer->msg->platform;
    const void *site = sending_site(peer);
    site = site ? site : call_origin.site;
    if (recorder_ledger)
        recorder_note_spill(site, peer->process);
    if (!platform->claim_notice(platform, NOTICE_RELIEF))
        return true;
    uint64_t bytes;
    memcpy(&bytes, parcel.payload, sizeof bytes);
    struct place place;
    char where[REMARK_BYTES];
    platform->locate(site, &place);
    platform->name_place(&place, where, sizeof where);

    struct text text = {0};
    text_add(
        &text,
        "warning: rank %d, at %s, is sending more than rank %d has received: %s so far\n"
        "  That does not fit its share of rank %d's %s budget, so the rest will spill to disk.\n"
        "  Nothing is lost, but it is slower. Post the receives before the sends (MPI_Irecv,\n"
        "  MPI_Sendrecv), or raise WEIR_BUDGET.",
        platform->process, where, peer->process, size_text(bytes).chars, peer->process,
        size_text(peer->msg->settings->budget_bytes).chars);
    platform->print(platform, text.chars);
    free(text.chars);
    return true;
}
