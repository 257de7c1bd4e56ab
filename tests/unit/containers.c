/* The hash map and the slab, against plain arrays. */
#include "base/map.h"
#include "base/slab.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum { COUNT = 5000, STEPS = 200000, SEED = 1 };

/* Mostly true in the first half of the steps, and mostly false in the second. */
static bool should_hold(int step)
{
    return (random() % 16 != 0) == (step < STEPS / 2);
}

static void a_map_agrees_with_an_array_as_it_grows_and_shrinks(void **state)
{
    (void)state;
    static bool held[COUNT];
    struct map map = {0};
    size_t count = 0;
    srandom(SEED);
    for (int step = 0; step < STEPS; step++) {
        long at = random() % COUNT;
        uint64_t key = at % 2 ? (uint64_t)at : (uint64_t)at << 40;
        assert_ptr_equal(map_get(&map, key), held[at] ? &held[at] : NULL);
        bool holds = should_hold(step);
        if (holds)
            map_set(&map, key, &held[at]);
        else if (held[at])
            map_remove(&map, key);
        count += holds - held[at];
        held[at] = holds;
        assert_int_equal(map.count, count);
        assert_true(map.capacity <= 16 * count + 32);
    }
    map_destroy(&map);
}

static void a_slab_never_hands_out_a_record_twice(void **state)
{
    (void)state;
    static long *records[COUNT];
    struct slab slab;
    slab_init(&slab, 3 * sizeof(long));
    srandom(SEED);
    for (int step = 0; step < STEPS + COUNT; step++) {
        long at = step < STEPS ? random() % COUNT : step - STEPS;
        if (records[at]) {
            assert_true(records[at][0] == at && records[at][2] == at);
            slab_give_back(&slab, records[at]);
        }
        records[at] = step < STEPS && should_hold(step) ? slab_take(&slab) : NULL;
        if (records[at])
            records[at][0] = records[at][2] = at;
    }
    assert_int_equal(slab.taken_count, 0);
    assert_ptr_equal(slab.open.next, slab.open.previous);
    slab_destroy(&slab);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_agrees_with_an_array_as_it_grows_and_shrinks),
        cmocka_unit_test(a_slab_never_hands_out_a_record_twice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
