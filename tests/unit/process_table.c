/* The table of processes, and wait records on their way between two of them. */
#include "job/process_table.h"

#include "base/memory.h"
#include "msg/query/translate.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { OWN_ID = 11, OWN_COUNT = 3, HERE = 100, THERE = 101, ELSEWHERE = 102 };

static const int own_hosts[OWN_COUNT] = {0, 1, 0};

static struct process_table table_with_id(uint64_t id)
{
    struct process_table table = process_table_of_job(OWN_COUNT, own_hosts, 2);
    process_table_open(&table, id, memory_duplicate((uint64_t[]){HERE, THERE}, 2 * sizeof id));
    return table;
}

static int connect_rank(struct process_table *table, uint64_t id, int rank, int size)
{
    return process_table_connect(table, (struct process_name){id, rank, size}, HERE, "77",
                                 KINSHIP_CHILD);
}

static void a_job_gets_a_block_of_which_only_some_ranks_are_reached(void **state)
{
    (void)state;
    struct process_table table = table_with_id(OWN_ID);
    assert_int_equal(connect_rank(&table, 5, 2, 4), OWN_COUNT + 2);
    assert_int_equal(connect_rank(&table, 5, 2, 4), OWN_COUNT + 2);
    assert_int_equal(table.connected_count, 1);
    assert_int_equal(process_table_end(&table), OWN_COUNT + 4);
    for (int process = 0; process < OWN_COUNT + 5; process++)
        assert_int_equal(process_table_reaches(&table, process),
                         process < OWN_COUNT || process == OWN_COUNT + 2);
    assert_int_equal(process_table_find(&table, (struct process_name){5, 1, 4}), PROCESS_UNKNOWN);
    assert_int_equal(process_table_find(&table, (struct process_name){OWN_ID, 1, 3}), 1);
    assert_string_equal(process_table_text(&table, 1).chars, "rank 1");
    assert_string_equal(process_table_text(&table, OWN_COUNT + 2).chars, "rank 2 of child job 77");
    assert_true(process_table_precedes(&table, OWN_COUNT + 2, 0));
    process_table_destroy(&table);
}

static void another_job_may_share_any_of_the_own_hosts(void **state)
{
    (void)state;
    struct process_table table = table_with_id(OWN_ID);
    static const uint64_t keys[] = {THERE, ELSEWHERE, HERE, ELSEWHERE};
    static const int hosts[] = {1, 2, 0, 2};
    for (int rank = 0; rank < 4; rank++) {
        int process = process_table_connect(&table, (struct process_name){5, rank, 4}, keys[rank],
                                            "", KINSHIP_NONE);
        assert_int_equal(process_table_host(&table, process), hosts[rank]);
    }
    process_table_destroy(&table);
}

static bool names_first_block(int first, int count)
{
    (void)count;
    return first == OWN_COUNT;
}

static void a_block_is_reused_once_nothing_names_it(void **state)
{
    (void)state;
    struct process_table table = table_with_id(OWN_ID);
    int named = connect_rank(&table, 5, 0, 1), unnamed = connect_rank(&table, 6, 0, 2);
    int kept = connect_rank(&table, 7, 0, 1);
    process_table_disconnect(&table, named);
    process_table_disconnect(&table, unnamed);
    process_table_prune(&table, names_first_block);
    assert_int_equal(connect_rank(&table, 8, 0, 3), kept + 1);
    assert_int_equal(connect_rank(&table, 9, 0, 2), unnamed);
    assert_int_equal(process_table_name(&table, named).job_id, 5);
    process_table_destroy(&table);
}

static void an_extended_array_keeps_its_items_and_gains_zeros(void **state)
{
    (void)state;
    enum { LONGER_COUNT = 1000 };
    int *hosts = memory_duplicate(own_hosts, sizeof own_hosts);
    hosts = memory_extend(hosts, OWN_COUNT, LONGER_COUNT, sizeof *hosts);
    for (int at = 0; at < LONGER_COUNT; at++)
        assert_int_equal(hosts[at], at < OWN_COUNT ? own_hosts[at] : 0);
    free(hosts);
}

/* A link that holds one packet. */
static struct packet sent_packet;
static uint64_t sent_payload[4 * KIB / sizeof(uint64_t)];

static struct packet_view claim(struct route *route, size_t bytes)
{
    (void)route;
    sent_packet.bytes = (uint16_t)bytes;
    return (struct packet_view){&sent_packet, sent_payload};
}

static void commit(struct route *route)
{
    (void)route;
}

/* Job 11 numbers its ranks 0-2, job 22's 3-5 and job 33's 6-7. Job 22 knows job 11's first two. */
static struct wait_record as_job_22_hears(struct wait_edge edge)
{
    struct process_table sender = table_with_id(11), receiver = table_with_id(22);
    for (int rank = 0; rank < 3; rank++)
        connect_rank(&sender, 22, rank, 3);
    for (int rank = 0; rank < 2; rank++) {
        connect_rank(&sender, 33, rank, 2);
        connect_rank(&receiver, 11, rank, 3);
    }
    struct link link = {.ops = &(struct link_ops){.claim = claim, .commit = commit}};
    struct channel channel;
    channel_init(&channel, &(struct route){.link = &link}, 3, NULL);
    struct wait_record record = {.edge_count = 1, .edges = {edge}};
    translate_send(
        &(struct platform){.process_count = 8, .processes = &sender}, &channel,
        &(struct control_packet){PACKET_ANSWER, .payload = &record, wait_record_bytes(&record)});

    struct packet_view view = {&sent_packet, sent_payload};
    struct translation room;
    assert_true(translate_answer(&(struct platform){.process_count = 6, .processes = &receiver},
                                 &view, &room));
    memcpy(&record, view.payload, view.packet->bytes);
    assert_true(record.flags & RECORD_KNOWS_OUTSIDERS);
    process_table_destroy(&sender);
    process_table_destroy(&receiver);
    return record;
}

static void a_wait_for_any_of_two_jobs_is_cut_at_their_border(void **state)
{
    (void)state;
    struct wait_record heard = as_job_22_hears((struct wait_edge){1, 5, 2, 0});
    static const struct wait_edge parts[] = {{4, 4, 1, 0}, {0, 2, 2, EDGE_JOINED}};
    assert_false(heard.flags & RECORD_UNKNOWN);
    assert_int_equal(heard.edge_count, 2);
    assert_memory_equal(heard.edges, parts, sizeof parts);
}

static void a_wait_for_one_that_cannot_be_asked_may_end_at_any_time(void **state)
{
    (void)state;
    static const struct wait_edge edges[] = {
        {2, 2, 1, EDGE_EACH}, {5, 6, 1, 0}, {0, INT32_MAX, 1, EDGE_ALTERNATIVE}};
    for (size_t i = 0; i < COUNT_OF(edges); i++)
        assert_true(as_job_22_hears(edges[i]).flags & RECORD_AWAITS_OUTSIDER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_gets_a_block_of_which_only_some_ranks_are_reached),
        cmocka_unit_test(another_job_may_share_any_of_the_own_hosts),
        cmocka_unit_test(a_block_is_reused_once_nothing_names_it),
        cmocka_unit_test(an_extended_array_keeps_its_items_and_gains_zeros),
        cmocka_unit_test(a_wait_for_any_of_two_jobs_is_cut_at_their_border),
        cmocka_unit_test(a_wait_for_one_that_cannot_be_asked_may_end_at_any_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
