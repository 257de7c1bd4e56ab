/* Matching by itself: peers' unreceived messages, in memory and in the spill, against one plain
 * queue. */
#include "base/rank_map.h"
#include "msg/match/unexpected.h"
#include "unit/memory_disk.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { PEERS = 3, CONTEXTS = 4, TAGS = 6, RISING_TAGS = 32, STEPS = 4000, GREATEST_BYTES = 40 };

/* A message of the model. Its id is its place in the order of arrival. */
struct sent {
    int process, context, tag;
    size_t bytes;
    bool absent, synchronous, waiting;
};

static struct sent sent[STEPS];
static int sent_count;
static bool tags_rise; /* mostly, and round again */
static struct spill spill;
static struct matcher matcher;
static struct match_source senders[PEERS];
static struct match_queues contexts[CONTEXTS];

static int below(int bound)
{
    return (int)(random() % bound);
}

static void ignore(struct peer_usage *usage)
{
    (void)usage;
}

static void refuse(struct message *message, void *state)
{
    (void)state;
    fail_msg("message %u is left", message->is.id);
}

static void arrive(void)
{
    int id = sent_count++;
    struct sent *it = &sent[id];
    *it = (struct sent){below(PEERS),  below(CONTEXTS), below(TAGS), (size_t)below(GREATEST_BYTES),
                        below(2) == 0, below(2) == 0,   true};
    if (tags_rise)
        it->tag = id / 16 % RISING_TAGS;
    struct arrival arrival = {&senders[it->process], it->bytes,
                              it->process,           it->tag,
                              (uint32_t)id,          it->synchronous ? FLAG_SYNCHRONOUS : 0};
    char payload[GREATEST_BYTES];
    memset(payload, id, sizeof payload);
    if (below(3)) {
        assert_true(
            unexpected_spill(&contexts[it->context], &arrival, it->absent ? NULL : payload));
        return;
    }
    struct message *message =
        it->absent ? message_create_absent(&arrival) : message_create_whole(&arrival);
    if (it->absent)
        message_list_absent(message);
    else
        memcpy(message->memory, payload, it->bytes);
    unexpected_add(&contexts[it->context], message);
}

/* A negative argument matches anything. -1 if there is none. */
static int oldest(int process, int context, int tag)
{
    for (int id = 0; id < sent_count; id++)
        if (sent[id].waiting && (process < 0 || sent[id].process == process) &&
            (context < 0 || sent[id].context == context) && (tag < 0 || sent[id].tag == tag))
            return id;
    return -1;
}

static void receive(int process, int context, int tag)
{
    struct match_position position;
    bool found = unexpected_find(&contexts[context], process == RANK_ANY ? NULL : &senders[process],
                                 tag, &position);
    assert_int_equal(found, oldest(process, context, tag) >= 0);
    if (!found)
        return;
    struct arrival is = unexpected_read(&position);
    int id = oldest(process == RANK_ANY ? is.source : process, context, tag);
    assert_int_equal(is.id, id);
    assert_int_equal(unexpected_oldest_order(is.sender), oldest(is.source, -1, -1));
    struct message *message = unexpected_take(&position);
    assert_int_equal(message->place == PAYLOAD_ABSENT, sent[id].absent);
    if (!sent[id].absent) {
        char payload[GREATEST_BYTES], expected[GREATEST_BYTES];
        struct buffer to = buffer_of_bytes(payload, is.bytes);
        message_read(message, &to, is.bytes);
        memset(expected, id, sizeof expected);
        assert_memory_equal(payload, expected, sent[id].bytes);
    }
    message_destroy(message);
    sent[id].waiting = false;
}

/* Half the time, the sender decides to let the send stand. */
static void cancel(int id)
{
    struct sent *it = &sent[id];
    struct match_source *peer = &senders[it->process];
    struct message *message = unexpected_find_send(&contexts[it->context], peer, (uint32_t)id);
    assert_int_equal(message != NULL, it->waiting && (it->absent || it->synchronous));
    if (!message)
        return;
    assert_int_equal(message->is.id, id);
    struct match_position position;
    assert_true(unexpected_find(&contexts[it->context], peer, it->tag, &position));
    assert_int_equal(position.message == message, id == oldest(it->process, it->context, it->tag));
    if (below(2))
        return;
    unexpected_remove(message);
    message_destroy(message);
    it->waiting = false;
}

static void check_absent(int process)
{
    uint64_t count = 0;
    for (int id = 0; id < sent_count; id++)
        count += sent[id].waiting && sent[id].process == process && sent[id].absent &&
                 !sent[id].synchronous;
    struct match_position position;
    assert_int_equal(senders[process].usage.absent_count, count);
    assert_int_equal(unexpected_find_absent(&senders[process], &position), count > 0);
    if (count > 0) {
        const struct sent *it = &sent[unexpected_read(&position).id];
        assert_true(it->waiting && it->process == process && it->absent && !it->synchronous);
    }
}

static void step_at_random(int arrival_eighths)
{
    if (!sent_count || below(8) < arrival_eighths)
        arrive();
    else if (below(4) == 0)
        cancel(below(sent_count));
    else
        receive(below(4) ? below(PEERS) : RANK_ANY, below(CONTEXTS),
                below(3) ? below(tags_rise ? RISING_TAGS : TAGS) : TAG_ANY);
    check_absent(below(PEERS));
}

static void queues_agree_with_the_model(void **state)
{
    (void)state;
    for (unsigned seed = 1; seed <= 14; seed++) {
        print_message("seed %u\n", seed);
        srandom(seed);
        tags_rise = seed > 10;
        struct memory_disk disk = memory_disk_make(UINT64_MAX);
        spill_init(&spill, &disk.disk, 512, 4 * KIB, SIZE_MAX);
        matcher_init(&matcher, &spill, (struct total_usage){.on_release = ignore, ignore},
                     sizeof(struct message));
        for (int process = 0; process < PEERS; process++)
            match_source_init(&senders[process], &matcher, process);
        for (int context = 0; context < CONTEXTS; context++)
            match_queues_init(&contexts[context], &matcher);
        sent_count = 0;
        for (int step = 0; step < STEPS; step++)
            step_at_random(step / 500 % 2 ? 1 : 6);
        for (int id; (id = oldest(-1, -1, -1)) >= 0;)
            receive(sent[id].process, sent[id].context, TAG_ANY);
        for (int process = 0; process < PEERS; process++)
            assert_int_equal(senders[process].usage.spilled_bytes, 0);
        assert_int_equal(matcher.usage.held_bytes, 0);
        assert_int_equal(spill_used_bytes(&spill), 0);
        for (int context = 0; context < CONTEXTS; context++) {
            unexpected_discard(&contexts[context], 0, refuse, NULL);
            match_queues_destroy(&contexts[context]);
        }
        slab_destroy(&matcher.messages);
        spill_destroy(&spill);
        free(disk.contents);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(queues_agree_with_the_model)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
