#include "msg/protocol/spill_warning.h"

#include "base/text.h"
#include "msg/protocol/send_stage.h"
#include "watch/recorder.h"

/* A sender that is not stuck just now is in the middle of its flood. */
static const void *sending_site(const struct peer *peer)
{
    const struct list *lists[] = {&peer->sends.waiting, &peer->sends.backlog};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        LIST_FOR_EACH (at, lists[i]) {
            const struct request *send = CONTAINER_OF(at, struct request, queue);
            if (send->send.stage != SEND_RUN && !(send->send.flags & FLAG_SYNCHRONOUS))
                return send->site;
        }
    }
    return peer->sends.stalled_site;
}

/* A nonblocking send has left only its site. If that is in a library, the present call says more.
 */
static void name_sender(struct platform *platform, const void *site, struct named_stack *named)
{
    struct stack stack;
    platform->take_stack(site, site == call_origin.site ? call_origin.name : NULL, &stack);
    platform->name_stack(&stack, named);
    if (named->has_user || site == call_origin.site)
        return;
    platform->take_stack(call_origin.site, call_origin.name, &stack);
    platform->name_stack(&stack, named);
}

bool spill_warning_on_notice(struct peer *peer, struct packet_view view)
{
    struct platform *platform = peer->msg->platform;
    uint32_t level = view.packet->id;
    if (level < 1 || level > NOTICE_SPILL_LEVELS)
        return false;
    const void *site = sending_site(peer);
    site = site ? site : call_origin.site;
    if (recorder_profile)
        recorder_note_spill(site, peer->process);
    if (!platform->claim_notice(platform, NOTICE_SPILL + level - 1))
        return true;
    for (uint32_t lower = 1; lower < level; lower++)
        platform->claim_notice(platform, NOTICE_SPILL + lower - 1);
    uint64_t bytes;
    memcpy(&bytes, view.payload, sizeof bytes);
    struct named_stack named;
    name_sender(platform, site, &named);

    struct text text = {0};
    struct process_text receiver = platform_name(platform, peer->process);
    text_add(&text,
             "warning: rank %d, at %s, is sending more than %s has received: %s so far\n"
             "  That does not fit its share of %s's %s budget, so the rest will spill to disk.\n"
             "  Nothing is lost, but it is slower. Post the receives before the sends (MPI_Irecv,\n"
             "  MPI_Sendrecv), or raise WEIR_BUDGET.",
             platform->process, named_stack_where(&named), receiver.chars, size_text(bytes).chars,
             receiver.chars, size_text(peer->msg->settings->budget_bytes).chars);
    if (!(view.packet->flags & FLAG_YES))
        text_add(&text,
                 "\n  Waiting might have been enough, but ranks that poll or stay busy hide that.");
    text_add_other_frames(&text, &named, 4);
    platform->print(platform, text.chars);
    free(text.chars);
    return true;
}
