/* The description of which ranks share a host. */
#include "job/layout.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { LARGE = 100000, RANKS_PER_HOST = 100 };

static uint64_t keys[LARGE];
static struct layout_run runs[LARGE];

static void hosts_are_numbered_by_their_lowest_ranks(void **state)
{
    (void)state;
    static const uint64_t networks[] = {9, 3, 3, 9, 5, 3, 9};
    static const int hosts[] = {0, 1, 1, 0, 2, 1, 0};
    static const int host_ranks[] = {0, 0, 1, 1, 0, 2, 2};
    static const int by_host[] = {0, 3, 6, 1, 2, 5, 4};
    static const int starts[] = {0, 3, 6, 7};
    for (int rank = 0; rank < 7; rank++)
        keys[rank] = networks[rank];
    struct job_layout layout;
    assert_true(layout_create(&layout, runs, layout_describe(keys, 7, runs), 7));
    assert_int_equal(layout.host_count, 3);
    assert_memory_equal(layout.host_of, hosts, sizeof hosts);
    assert_memory_equal(layout.host_rank_of, host_ranks, sizeof host_ranks);
    assert_memory_equal(layout.processes, by_host, sizeof by_host);
    assert_memory_equal(layout.host_starts, starts, sizeof starts);
    layout_destroy(&layout);
}

static void regular_placements_have_short_descriptions(void **state)
{
    (void)state;
    for (int rank = 0; rank < LARGE; rank++)
        keys[rank] = (uint64_t)(rank / RANKS_PER_HOST);
    assert_int_equal(layout_describe(keys, LARGE, runs), 1);
    for (int rank = 0; rank < LARGE; rank++)
        keys[rank] = (uint64_t)(rank % (LARGE / RANKS_PER_HOST));
    assert_int_equal(layout_describe(keys, LARGE, runs), RANKS_PER_HOST);
}

static void a_description_of_another_job_is_refused(void **state)
{
    (void)state;
    static const struct layout_run wrong[] = {{0, 1, 3},  {0, 5, 1},   {1, 2, 2},
                                              {-1, 2, 2}, {0, -2, -2}, {0, INT32_MAX, INT32_MAX}};
    for (size_t at = 0; at < COUNT_OF(wrong); at++)
        assert_false(layout_create(&(struct job_layout){0}, &wrong[at], 1, 4));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hosts_are_numbered_by_their_lowest_ranks),
        cmocka_unit_test(regular_placements_have_short_descriptions),
        cmocka_unit_test(a_description_of_another_job_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
