/* Flow control by itself: real senders' and receiver's accounts, with counters in place of
 * messages.
 */
#include "msg/flow/relief.h"
#include "msg/flow/review.h"
#include "msg/flow/send_credit.h"
#include "os/clock.h"
#include "unit/memory_disk.h"
#include "unit/memory_link.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { SENDERS = 4, BUDGET_BYTES = MIB, PAYLOAD_BYTES = 744 };
enum { COST_BYTES = MESSAGE_COST_BYTES + PAYLOAD_BYTES };

static struct sender {
    struct send_credit credit;
    struct memory_channel to_receiver, from_receiver;
    struct flow_peer peer;
    struct peer_usage usage;
    int64_t diverted_bytes;
} senders[SENDERS];

static struct flow flow;
static struct total_usage total;
static struct memory_disk disk;
static struct spill spill;
static struct settings chosen;
static _Atomic uint64_t guessed_bytes;
static unsigned notices;
static bool receive_is_posted;

static int64_t now_ns(struct platform *platform)
{
    (void)platform;
    return 1;
}

static bool claim_notice(struct platform *platform, enum notice notice)
{
    (void)platform;
    notices |= 1U << notice;
    return false;
}

static bool is_wanted(struct flow_peer *peer, uint64_t context_name)
{
    (void)peer;
    return receive_is_posted && context_name == backlog_context_name(7);
}

static void on_release(struct peer_usage *usage)
{
    flow_review_later(&CONTAINER_OF(usage, struct sender, usage)->peer);
}

static int set_up(void **state)
{
    (void)state;
    static const struct flow_hooks hooks = {.is_wanted = is_wanted};
    static struct platform platform = {.process_count = SENDERS,
                                       .guessed_bytes = &guessed_bytes,
                                       .now_ns = now_ns,
                                       .claim_notice = claim_notice};
    chosen = (struct settings){.budget_bytes = BUDGET_BYTES, .spill_guess_limit_bytes = SIZE_MAX};
    total = (struct total_usage){.on_release = on_release};
    guessed_bytes = notices = receive_is_posted = 0;
    disk = memory_disk_make(UINT64_MAX);
    spill_init(&spill, &disk.disk, 4 * KIB, BUDGET_BYTES / 16, SIZE_MAX);
    flow_init(&flow, &hooks, &platform, &chosen, &spill, &total);
    for (int i = 0; i < SENDERS; i++) {
        struct sender *sender = &senders[i];
        sender->usage = (struct peer_usage){0};
        sender->diverted_bytes = 0;
        memory_channel_init(&sender->to_receiver, SENDERS);
        memory_channel_init(&sender->from_receiver, i);
        flow_add_peer(&flow, &sender->peer, &sender->from_receiver.channel, &sender->usage);
        sender->credit = (struct send_credit){.limits = sender->peer.credit.limits};
    }
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    spill_destroy(&spill);
    free(disk.contents);
    return 0;
}

static void read_grants(struct sender *sender)
{
    for (struct packet_view view; (view = memory_channel_read(&sender->from_receiver)).packet;)
        if (view.packet->kind == PACKET_CREDIT)
            send_credit_on_grant(&sender->credit, view);
}

/* Sends in that context until it is held back. Returns the count of messages. */
static int flood_in(struct sender *sender, uint64_t context)
{
    for (int count = 0;; count++) {
        send_credit_queue(&sender->credit, context, true);
        read_grants(sender);
        if (!send_credit_covers(&sender->credit, PAYLOAD_BYTES)) {
            send_credit_ask(&sender->credit, &sender->to_receiver.channel, COST_BYTES, true);
            struct packet_view notice = memory_channel_read(&sender->to_receiver);
            assert_true(!notice.packet || flow_on_backlog(&sender->peer, notice));
            read_grants(sender);
        }
        if (!send_credit_covers(&sender->credit, PAYLOAD_BYTES))
            return count;
        send_credit_launch(&sender->credit, 0, PAYLOAD_BYTES);
        if (sender->peer.relief.diverting)
            sender->diverted_bytes += COST_BYTES;
        else
            usage_hold(&total, &sender->usage, COST_BYTES);
        flow_charge(&sender->peer, 0, PAYLOAD_BYTES);
    }
}

static int flood(struct sender *sender)
{
    return flood_in(sender, 1);
}

static void one_flooder_gets_half_and_a_newcomer_still_finds_room(void **state)
{
    (void)state;
    int64_t share_bytes = flow.pool.reserve_bytes + flow.pool.pool_bytes / 2;
    flood(&senders[0]);
    assert_in_range(total.held_bytes, share_bytes * 8 / 10, share_bytes);
    for (int i = 1; i < SENDERS; i++)
        assert_true(flood(&senders[i]) > flow.pool.reserve_bytes / COST_BYTES);
    assert_true(total.held_bytes <= BUDGET_BYTES);
    assert_int_equal(flow.pool.starved_count, SENDERS);
}

static void receiving_gives_the_credit_back(void **state)
{
    (void)state;
    int count = flood(&senders[0]);
    assert_int_equal(flood(&senders[0]), 0);
    for (int i = 0; i < count; i++)
        usage_release(&total, &senders[0].usage, COST_BYTES);
    flow_review_due(&flow);
    assert_true(flood(&senders[0]) >= count * 8 / 10);
}

static void envelopes_are_asked_for_only_in_a_context_with_a_receive(void **state)
{
    (void)state;
    receive_is_posted = true;
    flood_in(&senders[0], 1);
    assert_false(send_credit_allows_envelope(&senders[0].credit));
    flood_in(&senders[0], 7);
    assert_true(send_credit_allows_envelope(&senders[0].credit));
}

static void proven_relief_doubles_and_goes_past_the_budget(void **state)
{
    (void)state;
    flood(&senders[0]);
    for (int64_t step_bytes = flow.pool.pool_bytes / 4; step_bytes < 8 * (int64_t)MIB;
         step_bytes *= 2) {
        flow_relieve(&senders[0].peer);
        assert_in_range((int64_t)flood(&senders[0]) * COST_BYTES, step_bytes - COST_BYTES,
                        2 * step_bytes);
    }
    assert_true(total.held_bytes <= BUDGET_BYTES);
    assert_true(senders[0].diverted_bytes > 8 * (int64_t)MIB);
    assert_int_equal(guessed_bytes, 0);
}

static void guesses_stop_at_the_limit_and_are_no_failure(void **state)
{
    (void)state;
    chosen.spill_guess_limit_bytes = 200 * KIB;
    flood(&senders[0]);
    flow_relieve_by_guess(&senders[0].peer, 0); /* gives the last of its fair share */
    flood(&senders[0]);
    for (int i = 0; i < 100; i++) {
        flow_relieve_by_guess(&senders[0].peer, 20 * KIB);
        assert_true(flood(&senders[0]) <= 20 * (int)KIB / COST_BYTES + 1);
    }
    assert_in_range(senders[0].diverted_bytes, 150 * KIB, 200 * KIB + COST_BYTES);
    assert_int_equal(notices, 1U << NOTICE_GUESS_LIMIT);
    assert_false(flow_is_exhausted(&flow));
}

/* Each grant lapses before its sender has spent the credit, as if that computed between sends. */
static void a_slow_sender_leaves_the_room_for_moving_messages(void **state)
{
    (void)state;
    struct sender *sender = &senders[0];
    for (flood(sender); sender->diverted_bytes == 0; flood(sender))
        flow_relieve(&sender->peer);
    int64_t held_bytes = total.held_bytes;
    for (int i = 0; i < 20; i++) {
        flow_relieve(&sender->peer);
        relief_tick(&flow, 2 * SECOND_NS);
        assert_true(flood(sender) > 10);
    }
    assert_int_equal(total.held_bytes, held_bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(one_flooder_gets_half_and_a_newcomer_still_finds_room,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(receiving_gives_the_credit_back, set_up, tear_down),
        cmocka_unit_test_setup_teardown(envelopes_are_asked_for_only_in_a_context_with_a_receive,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(proven_relief_doubles_and_goes_past_the_budget, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_slow_sender_leaves_the_room_for_moving_messages, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(guesses_stop_at_the_limit_and_are_no_failure, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
