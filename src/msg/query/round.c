#include "msg/query/round.h"

#include "base/memory.h"
#include "stall/range.h"

enum { FIRST_WAVE = 16 };

static int answered_count(const struct query_round *round)
{
    return round->asked_count - round->awaited_count;
}

void round_begin(struct query_round *round, struct queries *queries, enum query_kind kind)
{
    int count = queries->idle->platform->process_count;
    round_end(round);
    *round = (struct query_round){queries,
                                  kind,
                                  count,
                                  .asked = memory_zeroed((size_t)count, sizeof(bool)),
                                  memory_zeroed((size_t)count, sizeof(void *)),
                                  memory_zeroed((size_t)count, sizeof(int))};
}

void round_end(struct query_round *round)
{
    for (int i = 0; i < answered_count(round); i++)
        free(round->answers[round->answered[i]]);
    free(round->answered);
    free(round->asked);
    free(round->answers);
    map_destroy(&round->followed_ranges);
    *round = (struct query_round){0};
}

void round_await(struct query_round *round, int process)
{
    round->asked[process] = true;
    round->asked_count++;
    round->awaited_count++;
}

static void store(struct query_round *round, int process, const void *answer, size_t bytes)
{
    round->answers[process] = memory_duplicate(answer, bytes);
    round->answered[answered_count(round)] = process;
    round->awaited_count--;
}

void round_ask(struct query_round *round, int process, uint8_t flags, const void *payload,
               size_t bytes)
{
    if (round->asked[process] || !platform_reaches(round->queries->idle->platform, process))
        return;
    round_await(round, process);
    queries_ask(round->queries, process, round->kind, flags, payload, bytes);
}

void round_add_own(struct query_round *round, const struct wait_record *record)
{
    int self = round->queries->idle->platform->process;
    round_await(round, self);
    store(round, self, record, wait_record_bytes(record));
}

void round_add(struct query_round *round, int process, const struct wait_record *record)
{
    if (round->asked[process] && !round->answers[process])
        store(round, process, record, wait_record_bytes(record));
}

bool round_strike(struct query_round *round, int process)
{
    if (!round->asked[process] || round->answers[process])
        return false;
    round->asked[process] = false;
    round->asked_count--;
    round->awaited_count--;
    return true;
}

bool round_accept(struct query_round *round, int process, struct packet_view answer)
{
    if (process >= round->process_count || round->kind != answer.packet->id ||
        !round->asked[process] || round->answers[process])
        return false;
    store(round, process, answer.payload, answer.packet->bytes);
    if (round->kind == QUERY_DESCRIPTION)
        wait_description_clean(round->answers[process]);
    return true;
}

// NOLINTNEXTLINE(misc-no-recursion): each level halves the range
static bool follow_range(struct query_round *round, struct range range, int limit)
{
    if (range_is_long(range)) {
        bool is_done = range_get(&round->followed_ranges, range) >= 0 ||
                       (follow_range(round, range_part(range, 0), limit) &&
                        follow_range(round, range_part(range, 1), limit));
        if (is_done)
            range_set(&round->followed_ranges, range, 0);
        return is_done;
    }
    for (int i = 0; i < range.count; i++) {
        if (!round->asked[range_rank(range, i)] && round->asked_count >= limit)
            return false;
        round_ask(round, range_rank(range, i), 0, round->bitmap, round->bitmap_bytes);
    }
    return true;
}

bool round_follow(struct query_round *round, int process, int limit)
{
    const struct wait_record *record = round->answers[process];
    for (uint32_t i = 0; i < record->edge_count; i++)
        if (!follow_range(round, range_of_edge(&record->edges[i], round->process_count), limit))
            return false;
    return true;
}

bool round_ask_wave(struct query_round *round, bool of_running)
{
    int asked_count = round->asked_count, limit = asked_count + MAX(asked_count, FIRST_WAVE);
    for (; round->followed_count < answered_count(round); round->followed_count++) {
        int process = round->answered[round->followed_count];
        if ((of_running || !(round_records(round)[process]->flags & RECORD_RUNNING)) &&
            !round_follow(round, process, limit))
            break;
    }
    return round->asked_count > asked_count;
}
