/* Deadlock detection by itself: ranks that only wait, ask and answer. */
#include "msg/detect/coordinator.h"
#include "os/clock.h"
#include "unit/memory_link.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

enum { RANK_LIMIT = 5, COMPUTES = -1 };

static struct test_rank {
    struct platform platform;
    struct activity activity;
    struct idle idle;
    struct queries queries;
    struct coordinator coordinator;
    struct memory_channel channels[RANK_LIMIT];
    struct query_peer peers[RANK_LIMIT];
    struct wait wait;
    struct waiter waiter;
    int awaited;
} ranks[RANK_LIMIT];

static int64_t clock_ns;
static char printed[4096];
static int rank_count, exit_status;

static int64_t now_ns(struct platform *platform)
{
    (void)platform;
    return clock_ns;
}

static void take_stack(const void *site, const char *callee, struct stack *stack)
{
    (void)site, (void)callee;
    *stack = (struct stack){0};
}

static void print(struct platform *platform, const char *text)
{
    (void)platform;
    assert_string_equal(printed, "");
    snprintf(printed, sizeof printed, "%s", text);
}

static void end_job(struct platform *platform, int status)
{
    (void)platform;
    exit_status = status;
}

static bool claim_notice(struct platform *platform, enum notice notice)
{
    (void)platform, (void)notice;
    return true;
}

static int64_t no_processor_time_ns(struct platform *platform)
{
    (void)platform;
    return 0;
}

static int two_threads(void)
{
    return 2;
}

static struct query_peer *peer_of(struct queries *queries, int process)
{
    return &CONTAINER_OF(queries, struct test_rank, queries)->peers[process];
}

static bool is_unsettled(struct queries *queries, const struct query_peer *peer)
{
    (void)queries, (void)peer;
    return false;
}

static bool spill_is_full(struct queries *queries)
{
    (void)queries;
    return false;
}

static bool is_over(void *rank)
{
    (void)rank;
    return false;
}

static void describe(void *rank, struct wait_for *wait_for)
{
    wait_for_process(wait_for, ((struct test_rank *)rank)->awaited);
}

static void start(int count, const int *awaited)
{
    static const struct query_hooks hooks = {peer_of, is_unsettled, spill_is_full, NULL};
    static const struct settings chosen = {.suspect_after_ns = 5 * SECOND_NS};
    rank_count = count;
    clock_ns = SECOND_NS;
    printed[0] = '\0';
    exit_status = 0;
    for (int process = 0; process < rank_count; process++) {
        struct test_rank *rank = &ranks[process];
        rank->platform = (struct platform){.process = process,
                                           rank_count,
                                           .now_ns = now_ns,
                                           .take_stack = take_stack,
                                           .print = print,
                                           .claim_notice = claim_notice,
                                           .processor_time_ns = no_processor_time_ns,
                                           .thread_count = two_threads,
                                           .end_job = end_job};
        rank->activity.finalized = false;
        list_init(&rank->activity.waiters);
        list_init(&rank->activity.hooks);
        idle_init(&rank->idle, &rank->activity, &rank->platform);
        queries_init(&rank->queries, &rank->idle, &hooks);
        coordinator_init(&rank->coordinator, &rank->queries, &chosen);
        for (int other = 0; other < rank_count; other++) {
            memory_channel_init(&rank->channels[other], other);
            queries_add_peer(&rank->queries, &rank->peers[other], &rank->channels[other].channel);
        }
        rank->awaited = awaited[process];
        rank->wait = (struct wait){is_over, describe, rank};
        rank->waiter = (struct waiter){.wait = &rank->wait, .origin.name = "MPI_Recv"};
        idle_add_waiter(&rank->idle, &rank->waiter);
    }
}

static void take_turn(int process)
{
    struct test_rank *rank = &ranks[process];
    for (int from = 0; from < rank_count; from++) {
        for (struct packet_view view;
             (view = memory_channel_read(&ranks[from].channels[process])).packet;) {
            if (view.packet->kind == PACKET_ANSWER) {
                assert_true(queries_on_answer(&rank->queries, &rank->peers[from], view));
                coordinator_on_answer(&rank->coordinator, from, view);
                continue;
            }
            assert_true(queries_on_query(&rank->queries, &rank->peers[from], view));
            if (view.packet->id == QUERY_WAIT)
                coordinator_on_rival(&rank->coordinator, from);
        }
    }
    struct idle_state state = idle_update(&rank->idle, &rank->waiter, clock_ns);
    queries_answer(&rank->queries, &state);
    coordinator_attend(&rank->coordinator, &state);
}

static void run_until(int64_t end_ns)
{
    for (; clock_ns < end_ns; clock_ns += 10 * MILLISECOND_NS)
        for (int process = 0; process < rank_count; process++)
            if (ranks[process].awaited != COMPUTES)
                take_turn(process);
}

static void stop(void)
{
    for (int process = 0; process < rank_count; process++) {
        coordinator_destroy(&ranks[process].coordinator);
        queries_destroy(&ranks[process].queries);
    }
}

static void run_for_ten_seconds(void)
{
    run_until(clock_ns + 10 * SECOND_NS);
    stop();
}

static void a_cycle_of_all_ranks_ends_the_job(void **state)
{
    (void)state;
    start(3, (const int[]){1, 2, 0});
    run_for_ten_seconds();
    assert_non_null(strstr(printed, "deadlock: none of the 3 ranks can continue"));
    assert_int_equal(exit_status, 86);
}

static void a_cycle_beside_a_rank_that_computes_is_only_reported(void **state)
{
    (void)state;
    start(3, (const int[]){1, 0, COMPUTES});
    run_for_ten_seconds();
    assert_non_null(strstr(printed, "deadlock: 2 of the 3 ranks can never continue"));
    assert_int_equal(exit_status, 0);
}

static void a_chain_to_a_rank_that_computes_is_no_deadlock(void **state)
{
    (void)state;
    start(3, (const int[]){1, 2, COMPUTES});
    run_for_ten_seconds();
    assert_string_equal(printed, "");
}

static void nor_is_a_cycle_with_a_packet_in_flight(void **state)
{
    (void)state;
    start(3, (const int[]){1, 2, 0});
    ranks[1].channels[0].channel.packets_out++;
    run_for_ten_seconds();
    assert_string_equal(printed, "");
}

/* Rank 0 has a second thread, and has long waited for rank 1, which finalizes. */
static void finalize_after_computing(int64_t end_ns, bool sends_first)
{
    start(3, (const int[]){1, COMPUTES, COMPUTES});
    ranks[0].platform.threaded = true;
    run_until(end_ns);
    ranks[1].awaited = 0;
    ranks[1].activity.finalized = true;
    if (sends_first) {
        ranks[0].awaited = 2;
        ranks[0].activity.epoch++;
    }
    run_for_ten_seconds();
}

static void a_wait_for_a_finalized_rank_is_suspected_only_if_it_lasts(void **state)
{
    (void)state;
    for (int64_t end_ns = 8 * SECOND_NS; end_ns < 9 * SECOND_NS; end_ns += SECOND_NS / 10) {
        finalize_after_computing(end_ns, true);
        assert_string_equal(printed, "");
        finalize_after_computing(end_ns, false);
        assert_non_null(strstr(printed, "suspected deadlock"));
    }
}

/* Reads what has come along a tree, and answers. Returns a bit for each rank whose answer to this
 * one's latest query has come. */
static unsigned pass_on(int process)
{
    struct test_rank *rank = &ranks[process];
    unsigned answerers = 0;
    for (int from = 0; from < rank_count; from++) {
        for (struct packet_view view;
             (view = memory_channel_read(&ranks[from].channels[process])).packet;) {
            struct relay_news news;
            assert_true(relay_on_packet(&rank->coordinator.relay, &rank->peers[from], view, &news));
            answerers |= news.process < 0 ? 0 : 1U << news.process;
        }
    }
    struct idle_state state = idle_update(&rank->idle, &rank->waiter, clock_ns);
    queries_answer(&rank->queries, &state);
    return answerers;
}

static void a_late_part_of_an_old_query_does_not_cut_off_a_new_one(void **state)
{
    (void)state;
    start(5, (const int[]){1, 2, 3, 4, 0});
    for (int process = 0; process < rank_count; process++)
        ranks[process].coordinator.relay.fan = 1;
    /* Rank 1 asks rank 2, and is away when the answer comes. */
    relay_ask(&ranks[0].coordinator.relay, QUERY_PROOF, 0, NULL);
    pass_on(1), pass_on(0), pass_on(1), pass_on(2);

    /* Rank 2 is at work on the next query when rank 1 gives it the rest of the old one. */
    relay_ask(&ranks[0].coordinator.relay, QUERY_PROOF, 0, (const bool[]){0, 0, 1, 1, 1});
    pass_on(2);
    unsigned answerers = pass_on(0);
    pass_on(2), pass_on(1), pass_on(2);
    for (int turn = 0; turn < 10 * rank_count; turn++)
        answerers |= pass_on(turn % rank_count);
    assert_int_equal(answerers, 1 << 2 | 1 << 3 | 1 << 4);
    stop();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cycle_of_all_ranks_ends_the_job),
        cmocka_unit_test(a_cycle_beside_a_rank_that_computes_is_only_reported),
        cmocka_unit_test(a_chain_to_a_rank_that_computes_is_no_deadlock),
        cmocka_unit_test(nor_is_a_cycle_with_a_packet_in_flight),
        cmocka_unit_test(a_wait_for_a_finalized_rank_is_suspected_only_if_it_lasts),
        cmocka_unit_test(a_late_part_of_an_old_query_does_not_cut_off_a_new_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
