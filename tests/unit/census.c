/* The census of hosts, for whole jobs on a store that counts lookups as PMI-1 would need them. */
#include "job/census.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

enum { LARGE = 100000, RANKS_PER_HOST = 100, PIECE_BYTES = 256, KEY_COUNT = 5 };

static struct value {
    void *data;
    size_t bytes;
    int fence_count; /* when it was put */
} store[LARGE][KEY_COUNT];

static struct census censuses[LARGE];
static struct host_identity identities[LARGE];
static int lookups[LARGE], running, fence_count;

static struct value *value_of(int rank, const char *key)
{
    static const char *const keys[] = {"job_host", "job_tally", "job_stretches", "job_summary",
                                       "job_runs"};
    int at = 0;
    while (at < KEY_COUNT - 1 && strcmp(key, keys[at]) != 0)
        at++;
    return &store[rank][at];
}

static void put(const char *key, const void *data, size_t bytes)
{
    assert_null(value_of(running, key)->data);
    if (bytes > 0)
        *value_of(running, key) = (struct value){memory_duplicate(data, bytes), bytes, fence_count};
}

static void get(int rank, const char *key, void *data, size_t bytes)
{
    const struct value *value = value_of(rank, key);
    assert_int_equal(value->bytes, bytes);
    assert_true(value->fence_count < fence_count);
    memory_copy(data, value->data, bytes);
    lookups[running] += (int)((bytes + PIECE_BYTES - 1) / PIECE_BYTES);
}

struct outcome {
    int most_lookups, fence_count;
    struct isolation_bridge bridge;
};

/* Checks the layout against `identities`, whose network namespaces are below `size`. */
static struct outcome take_census(const char *mapping, int size)
{
    static const struct launcher launcher = {.put = put, .get = get};
    int *row = census_row(mapping, size);
    fence_count = 0;
    for (running = 0; running < size; running++)
        censuses[running] = census_begin(&launcher, size, &identities[running]);
    for (int place = 0; place < size; place++)
        census_take_place(&censuses[row[place]], row, place);
    memset(lookups, 0, sizeof lookups);
    for (fence_count = 1;; fence_count++) {
        int fencing_count = 0;
        for (running = 0; running < size; running++)
            fencing_count += census_step(&censuses[running]);
        if (fencing_count == 0)
            break;
        assert_int_equal(fencing_count, size);
    }
    struct outcome outcome = {.fence_count = fence_count};
    struct job_layout layout;
    running = row[0];
    census_read(&censuses[running], &layout, &outcome.bridge);

    int *numbers = memory_zeroed((size_t)size, sizeof *numbers), host_count = 0;
    for (int rank = 0; rank < size; rank++) {
        int *number = &numbers[identities[rank].network_namespace];
        *number = *number ? *number : ++host_count;
        assert_int_equal(layout.host_of[rank], *number - 1);
        outcome.most_lookups = MAX(outcome.most_lookups, lookups[rank]);
        for (int key = 0; key < KEY_COUNT; key++)
            free(store[rank][key].data);
        memset(store[rank], 0, sizeof store[rank]);
    }
    layout_destroy(&layout);
    free(numbers);
    free(row);
    return outcome;
}

static void place(int size, int block, int host_count)
{
    for (int rank = 0; rank < size; rank++)
        identities[rank] =
            (struct host_identity){.network_namespace = (uint64_t)(rank / block % host_count)};
}

static void count_lookups(const char *what, const char *mapping, int size, int limit)
{
    struct outcome outcome = take_census(mapping, size);
    printf("%d ranks, %s: %d fences, at most %d lookups\n", size, what, outcome.fence_count,
           outcome.most_lookups);
    assert_in_range(outcome.most_lookups, 1, limit);
    assert_false(outcome.bridge.serves);
}

static void count_with_first_host(const char *what, int size, int limit)
{
    struct text list = {0};
    for (int rank = 0; rank < size; rank++)
        if (identities[rank].network_namespace == 0)
            text_add(&list, rank ? ",%d" : "%d", rank);
    count_lookups(what, list.chars, size, limit);
    free(list.chars);
}

static void lookups_are_few_with_a_map_or_in_blocks(void **state)
{
    (void)state;
    for (int size = LARGE / 100; size <= LARGE; size *= 10) {
        char mapping[64];
        int host_count = size / RANKS_PER_HOST;
        place(size, RANKS_PER_HOST, host_count);
        count_lookups("in blocks, with no map", "", size, 400);
        place(size, 1, host_count);
        snprintf(mapping, sizeof mapping, "(vector,(0,%d,1))", host_count);
        count_lookups("dealt out, with a map", mapping, size, 400);
        count_with_first_host("dealt out, with the first host's ranks", size, 400);
    }
    count_lookups("dealt out, with no map", "", LARGE, LARGE / 5);
}

/* The first of 100 hosts has `first_slots`, and the others 50 or 100. */
static int deal(int block, int first_slots, int smaller_count)
{
    int size = 0;
    for (int used = 0; used < 100; used += block)
        for (int host = 0; host < 100; host++)
            for (int at = 0; at < block; at++)
                if (used < (host == 0 ? first_slots : host < 100 - smaller_count ? 100 : 50))
                    identities[size++] =
                        (struct host_identity){.network_namespace = (uint64_t)host};
    return size;
}

static void the_first_host_shows_blocks_and_uneven_hosts(void **state)
{
    (void)state;
    count_with_first_host("dealt out in fives", deal(5, 100, 0), 200);
    count_with_first_host("a small first host", deal(1, 30, 0), 200);
    count_with_first_host("some small hosts", deal(2, 100, 33), 200);
}

static const char *const mappings[] = {
    "",
    "(vector,(0,1,9999))",
    "(vector,(0,7,1))",
    "(vector,(3,2,5),(0,3,2))",
    "(vector,(999999999,999999999,999999999))",
    "(vector,(0,2,3),(0,0,0))",
    "(vector,(0,2,3),(2,",
    "(vector)",
    "0,3,6",
    "0,1,2,4,5",
    "0,1,5,6,99999999999999999999",
    "1,3",
    "0,2,,",
};

static void no_map_changes_the_result(void **state)
{
    (void)state;
    static const int sizes[] = {2, 7, 64, 65, 128, 4096, 4097};
    for (size_t at = 0; at < COUNT_OF(sizes) * COUNT_OF(mappings); at++) {
        int size = sizes[at / COUNT_OF(mappings)];
        place(size, 1, 1);
        for (int rank = 0; rank < size; rank++)
            identities[rank].network_namespace =
                hash_mix(at + (uint64_t)rank / (1 + at % 5)) % (uint64_t)MIN(size, 9);
        assert_false(take_census(mappings[at % COUNT_OF(mappings)], size).bridge.serves);
    }
}

static void only_isolation_within_a_host_needs_a_bridge(void **state)
{
    (void)state;
    enum { SIZE = 300, HOSTS = 3 };
    for (size_t at = 0; at < COUNT_OF(mappings) * 4; at++) {
        const char *mapping = mappings[at / 4];
        place(SIZE, at % 2 ? 1 : SIZE / HOSTS, HOSTS);
        for (int rank = 0; rank < SIZE; rank++)
            identities[rank].isolation.process_namespace = identities[rank].network_namespace;
        assert_false(take_census(mapping, SIZE).bridge.serves);

        struct isolation *odd = &identities[at * 64 % SIZE].isolation;
        bool is_contained = at % 4 >= 2;
        odd->is_hidden = !is_contained;
        odd->process_namespace += is_contained ? HOSTS : 0;
        struct isolation_bridge bridge = take_census(mapping, SIZE).bridge;
        assert_true(bridge.serves);
        assert_int_equal(bridge.has_other_numbers, is_contained);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lookups_are_few_with_a_map_or_in_blocks),
        cmocka_unit_test(the_first_host_shows_blocks_and_uneven_hosts),
        cmocka_unit_test(no_map_changes_the_result),
        cmocka_unit_test(only_isolation_within_a_host_needs_a_bridge),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
