/* A report from shared descriptions, against one from every rank's own. */
#include "stall/likeness.h"
#include "stall/report.h"
#include "stall/wait_for.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { RANK_LIMIT = LIKENESS_LIMIT + 10, SEED_COUNT = 2000 };

static struct wait_for waits[RANK_LIMIT];
static struct wait_record *records[RANK_LIMIT];
static struct wait_description *descriptions[RANK_LIMIT];
static unsigned random_state;

static int random_below(int limit)
{
    return rand_r(&random_state) % limit;
}

static struct wait_for *wait_begin(int rank, int awaited, const char *call)
{
    struct wait_for *wait = &waits[rank];
    wait_for_init(wait, true);
    wait_for_process(wait, awaited);
    wait->description.pid = 1000 + rank;
    snprintf(wait->description.call, sizeof wait->description.call, "%s", call);
    records[rank] = &wait->record;
    descriptions[rank] = &wait->description;
    return wait;
}

static void wait_at_random(int rank, int count, int odds)
{
    int place = random_below(odds) ? 0 : random_below(4);
    struct wait_for *wait =
        wait_begin(rank, random_below(count), place % 2 ? "MPI_Bcast" : "MPI_Recv");
    wait_for_set_arguments(wait, "tag %d", random_below(odds) ? 0 : rank);
    if (place % 2)
        wait_for_set_collective(wait, 1, (uint64_t)random_below(2), "MPI_Bcast", place, 0);
    if (!random_below(4 * odds))
        wait_for_set_remark(wait, "a remark of rank %d", rank);
    if (!random_below(20 * odds))
        snprintf(wait->description.trouble, sizeof wait->description.trouble, "disk %d", rank);
    if (!random_below(4 * odds))
        wait->record.flags |= RECORD_FINALIZED;
}

/* The descriptions come in the order of a stride, which must share no factor with the count. */
static char *report_of(int count, int stride, bool shares)
{
    struct analysis analysis;
    struct likenesses likenesses = {0};
    analysis_run(&analysis, records, count, VERDICT_PROVEN, 0);
    for (int at = 1; at <= count; at++)
        likenesses_add(&likenesses, &analysis, at * stride % count,
                       descriptions[at * stride % count]);
    struct text text = {0};
    report_write(
        &(struct report){VERDICT_ENDED, &analysis,
                         shares ? likenesses_descriptions(&likenesses, &analysis) : descriptions,
                         .stays_alive = true},
        &text);
    likenesses_destroy(&likenesses);
    analysis_destroy(&analysis);
    return text.chars;
}

static void sharing_changes_no_report(void **state)
{
    (void)state;
    static const int primes[] = {2, 5, 13, 41};
    for (unsigned seed = 1; seed <= SEED_COUNT; seed++) {
        random_state = seed;
        int count = primes[random_below(COUNT_OF(primes))], odds = 1 + random_below(8);
        for (int rank = 0; rank < count; rank++)
            wait_at_random(rank, count, odds);
        int stride = 1 + random_below(count - 1);
        char *shared = report_of(count, stride, true), *own = report_of(count, stride, false);
        if (strcmp(shared, own) != 0)
            fail_msg("seed %u gives\n%s\nin place of\n%s", seed, shared, own);
        free(shared);
        free(own);
    }
}

static void ranks_in_too_many_places_go_undescribed(void **state)
{
    (void)state;
    for (int rank = 0; rank < RANK_LIMIT; rank++)
        wait_for_set_collective(wait_begin(rank, (rank + 1) % RANK_LIMIT, "MPI_Barrier"),
                                (uint64_t)rank, 1, "MPI_Barrier", UNDEFINED, 0);
    char *report = report_of(RANK_LIMIT, 1, true);
    assert_non_null(strstr(report, "ranks 1-256 wait for rank 257 in MPI_Barrier"));
    assert_non_null(strstr(report, "ranks 0, 257-265 wait for rank 1 in an MPI call"));
    free(report);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sharing_changes_no_report),
        cmocka_unit_test(ranks_in_too_many_places_go_undescribed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
