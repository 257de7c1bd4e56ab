/* What the flags for mapping and binding give, on a host with two sockets of four cores. Core N has
 * the CPUs N and N + 8. */
#include "tools/mpiexec/mapping.h"
#include "tools/mpiexec/flags.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { CORE_COUNT = 8, THREAD_COUNT = 2 * CORE_COUNT, WORD_LIMIT = 16 };

static const struct places *places_of(enum bind_level level)
{
    static struct places known[BIND_LEVEL_COUNT];
    int threads = level == BIND_THREAD ? 1 : level == BIND_CORE ? 2 : CORE_COUNT;
    known[level].count = THREAD_COUNT / threads;
    for (int at = 0; at < THREAD_COUNT; at++)
        CPU_SET(at / 2 + at % 2 * CORE_COUNT, &known[level].cpus[at / threads]);
    return &known[level];
}

/* `expected` has a mask of CPUs for each rank, or else a part of the error. */
static void assert_maps(const char *flags, const char *expected)
{
    char line[200];
    char *words[WORD_LIMIT] = {0};
    snprintf(line, sizeof line, "%s program", flags);
    for (char *rest = line, **word = words; rest; word++)
        *word = strsep(&rest, " ");
    struct launch_plan plan;
    assert_int_equal(flags_parse(&plan, words), OK);
    struct mapping_host host = {places_of, .rank_count = plan.programs[0].rank_count};
    for (int cpu = 0; cpu < THREAD_COUNT; cpu++)
        CPU_SET(cpu, &host.usable);

    struct text masks = {0};
    enum error error = OK;
    for (int rank = 0; !error && rank < host.rank_count; rank++) {
        cpu_set_t cpus;
        error = mapping_cpus(&host, &plan.mapping, &plan.binding, rank, &cpus);
        unsigned mask = 0;
        for (int cpu = 0; cpu < THREAD_COUNT; cpu++)
            mask |= CPU_ISSET(cpu, &cpus) ? 1U << cpu : 0;
        text_add(&masks, "%s%04x", rank > 0 ? " " : "", mask);
    }
    if (error)
        assert_non_null(strstr(error_text(), expected));
    else
        assert_string_equal(masks.chars, expected);
    free(masks.chars);
    plan_destroy(&plan);
}

static void ranks_are_shared_among_sockets(void **state)
{
    (void)state;
    assert_maps("-n 3 --map-by socket", "0f0f f0f0 0f0f");
    assert_maps("-n 4 --map-by socket --bind-to core", "0101 1010 0202 2020");
    assert_maps("-n 3 --map-by socket --rank-by core --bind-to core", "0101 0202 1010");
    assert_maps("-n 2 --map-by package:PE=3", "0707 7070");
    assert_maps("-n 4 --map-by ppr:2:socket:PE=2", "0303 0c0c 3030 c0c0");
    assert_maps("-n 4 --map-by ppr:2:numa:pe=2 --rank-by numa", "0303 3030 0c0c c0c0");
    assert_maps("-n 3 -npersocket 2", "0f0f 0f0f f0f0");
}

static void cores_and_threads_are_taken_in_turn(void **state)
{
    (void)state;
    assert_maps("-n 3 --bind-to hwthread", "0001 0100 0002");
    assert_maps("-n 3 --map-by core --bind-to hwthread", "0001 0002 0004");
    assert_maps("-n 2 --map-by core:PE=2 --bind-to core", "0303 0c0c");
    assert_maps("-n 2 --map-by slot:PE=2 --use-hwthread-cpus", "0101 0202");
    assert_maps("-n 2 -map-by core:4 -bind-to core", "0101 1010");
    assert_maps("-n 2 --map-by core --bind-to socket", "0f0f 0f0f");
    assert_maps("-n 2 --map-by socket --bind-to-none", "0000 0000");
}

static void lists_are_obeyed_or_refused(void **state)
{
    (void)state;
    assert_maps("-n 3 -bind-to user:1+9,4-6", "0202 0070 0202");
    assert_maps("-n 2 --cpu-list 5,2 --bind-to cpu-list:ordered", "2020 0404");
    assert_maps("-n 1 --bind-to cores=1:0,2", "5050");
    assert_maps("-n 1 --bind-to cores=0:3;1:*", "f8f8");
    assert_maps("-n 1 --bind-to cores=1:4", "no core 4 among the 4");
    assert_maps("-n 1 -bind-to user:16", "CPU 16 is not among");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_are_shared_among_sockets),
        cmocka_unit_test(cores_and_threads_are_taken_in_turn),
        cmocka_unit_test(lists_are_obeyed_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
