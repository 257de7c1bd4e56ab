/* simulate FIRST_SEED COUNT: runs that many random programs on the library, and checks each for its
 * results, the bounds on memory and disk, completion, and the truth and speed of its verdicts.
 * Even seeds give plain programs, and odd ones programs of episodes. With `tree` after the count,
 * deadlocks are sought as in a large job. */
#include "model.h"
#include "msg/engine/engine.h"
#include "os/clock.h"
#include "random.h"
#include "spill_oracles.h"

#include <inttypes.h>
#include <stdio.h>

#define VERDICT_WITHIN_NS (3 * SECOND_NS)

/* When no step has ended for this long, the model is asked whether any should. */
#define GIVE_UP_NS (12 * SECOND_NS)

/* Pauses put that off, and an endless heartbeat would meet them for ever. No computation is as
 * long. */
#define ALWAYS_ASK_NS (300 * SECOND_NS)

/* Long enough for guesses to add up to any flood here, and for the slowest poller to take it. */
#define HANG_NS (10 * 3600 * SECOND_NS)

static struct progress {
    int accused_at[RANK_LIMIT]; /* the step at which a rank was in a proven verdict, plus 1 */
    int64_t ended_after_ns;     /* from when the deadlock had formed */
    int64_t first_verdict_ns, expected_until_ns;
    int64_t buffered_ns; /* when a spill last grew */
    uint64_t spill_blocks[RANK_LIMIT];
    bool spilled;
} run;

static struct {
    long finished, spilled, proven, proven_in_part, suspected, spill_full;
    long collectives, shm_areas, windows, mapped_windows, heartbeats, long_waits;
    long guessed, capped, waiting_helped, failed;
    int64_t slowest_ns;
} tally;

static bool spill_was_full(void)
{
    bool full = false;
    for (int process = 0; process < world.rank_count; process++)
        full |= world.ranks[process].msg->spill.failure != 0;
    return full || (world.notices & 1U << NOTICE_SPILL_FAILED);
}

static int64_t still_ns(void)
{
    return world.now_ns - MAX(scenario.moved_ns, world.disturbed_until_ns);
}

static void check_memory(const struct msg *msg)
{
    /* For each peer: the least reserve, and as much again for the messages being absorbed. */
    int64_t fixed_bytes = (int64_t)world.rank_count * 4 * MESSAGE_COST_BYTES;
    run.spilled |= msg->spill.peak_blocks > 0;
    if (usage_peak_bytes(&msg->matcher.usage) >
            (int64_t)world.settings.budget_bytes + fixed_bytes &&
        !spill_was_full())
        scenario.fault = "a rank went over its budget";
}

static bool was_printed(const char *words)
{
    return strstr(world.printed.chars, words);
}

static bool any_is_looping(void)
{
    bool any = false;
    for (int process = 0; process < world.rank_count; process++)
        any |= model_is_looping(process);
    return any;
}

/* A job that has met a limit, and said so, may wait for ever. */
static bool is_at_limit(void)
{
    return was_printed("can buffer no more") ||
           (any_is_looping() && (spill_was_full() || was_printed("WEIR_SPILL_GUESS_LIMIT")));
}

static bool is_expected_to_move(void)
{
    if (world.now_ns < run.expected_until_ns)
        return true;
    if (world.now_ns - scenario.moved_ns > HANG_NS)
        return false;
    /* While messages are on their way, the matching may only seem wrong. */
    bool expected = model_check_matching() || (!is_at_limit() && model_check_stuck());
    model_forget();
    run.expected_until_ns = expected ? world.now_ns + GIVE_UP_NS : 0;
    return expected;
}

static bool goes_on(void)
{
    oracles_look(world.running->platform.process);
    for (int process = 0; process < world.rank_count; process++) {
        const struct msg *msg = world.ranks[process].msg;
        check_memory(msg);
        if (msg->spill.used_blocks > run.spill_blocks[process])
            run.buffered_ns = world.now_ns;
        run.spill_blocks[process] = msg->spill.used_blocks;
        if (!run.accused_at[process] && (msg->queries.reported & RECORD_PROVEN)) {
            run.accused_at[process] = programs[process].next + 1;
            run.first_verdict_ns = run.first_verdict_ns ? run.first_verdict_ns : world.now_ns;
        }
        if (run.accused_at[process] && run.accused_at[process] != programs[process].next + 1)
            scenario.fault = "a rank went on after a verdict that it never would";
    }
    if (world.ended_at_ns && !run.ended_after_ns)
        run.ended_after_ns = MAX(still_ns(), 1);
    /* A false verdict shows when the world goes on after it. */
    if (world.ended_at_ns)
        return !scenario.fault &&
               (world.now_ns < world.ended_at_ns + 3 * SECOND_NS || still_ns() < 0);
    int64_t stepless_ns = world.now_ns - scenario.moved_ns;
    /* A stall is suspected only once its ranks have buffered all that they can. */
    int64_t quiet_ns =
        MIN(still_ns(), any_is_looping() ? world.now_ns - run.buffered_ns : INT64_MAX);
    bool may_be_delayed = (quiet_ns < GIVE_UP_NS && stepless_ns < ALWAYS_ASK_NS) ||
                          (world.pause_odds && stepless_ns < 10 * GIVE_UP_NS &&
                           !(world.notices & 1U << NOTICE_SUSPECTED));
    return !scenario.fault && (may_be_delayed || is_expected_to_move());
}

/* Ranks that work or beat are never suspected. */
static bool any_is_busy(void)
{
    bool any = false;
    for (int process = 0; process < world.rank_count; process++) {
        const struct step *step = current_step(process);
        any |= model_is_looping(process) && (step->works || step->action == HEARTBEAT);
    }
    return any;
}

static const char *check_hang(void)
{
    bool full = was_printed("can buffer no more");
    const char *fault = is_at_limit() ? NULL : model_check_stuck();
    if (fault)
        return fault;
    /* A full spill may block a heartbeat too. */
    if (any_is_looping() && !(full && any_is_busy() && world.ended_at_ns)) {
        tally.suspected++;
        if (world.ended_at_ns)
            return "the job was ended while a rank polled";
        bool was_told = full || was_printed("deadlock") || was_printed("WEIR_SPILL_GUESS_LIMIT");
        return any_is_busy() || was_told ? NULL : "a stall got no notice";
    }
    /* Waiting for a window's target proves nothing, even if its answer cannot get through. */
    if (!world.ended_at_ns && full && was_printed("answers one-sided operations")) {
        tally.suspected++;
        return NULL;
    }
    if (!world.ended_at_ns)
        return "a deadlock was missed";
    tally.spill_full += full;
    tally.proven++;
    tally.proven_in_part += was_printed("can never continue");
    if (world.pause_odds || spill_was_full())
        return NULL;
    tally.slowest_ns = MAX(tally.slowest_ns, run.ended_after_ns);
    return run.ended_after_ns > VERDICT_WITHIN_NS ? "a verdict came late" : NULL;
}

/* A rank that receives from one that does the same from it, and so on, can be proven stuck while
 * the others still compute. */
static const char *check_part(void)
{
    for (int start = 0; !world.pause_odds && !spill_was_full() && start < world.rank_count;
         start++) {
        int process = start;
        int64_t formed_ns = 0;
        for (int hop = 0; hop <= world.rank_count && process >= 0; hop++) {
            const struct step *step = current_step(process);
            bool receives = step && step->action == RECEIVE && !model_is_looping(process);
            formed_ns = MAX(formed_ns, programs[process].moved_ns);
            process = receives ? step->peer : -1;
        }
        if (process >= 0 &&
            (!run.first_verdict_ns || run.first_verdict_ns > formed_ns + VERDICT_WITHIN_NS))
            return "a cycle of receives was not reported in time";
    }
    return NULL;
}

static const char *check_end(void)
{
    const char *fault = model_check_matching();
    if (fault)
        return fault;
    if (was_printed("malformed"))
        return "an engine refused a packet";
    bool all_done = true;
    for (int process = 0; process < world.rank_count; process++)
        all_done &= world.ranks[process].done;
    tally.spilled += run.spilled;
    if (!all_done)
        return (fault = check_hang()) ? fault : check_part();
    tally.finished++;
    for (int process = 0; process < world.rank_count; process++)
        if (world.ranks[process].msg->spill.used_blocks > 0 &&
            world.ranks[process].msg->matcher.usage.held_bytes == 0)
            return "the spill leaked";
    return run.first_verdict_ns ? "a program that finished got a verdict" : NULL;
}

static void count_coverage(void)
{
    tally.collectives += scenario.ran_collective;
    tally.shm_areas += scenario.used_shm_area;
    tally.windows += scenario.used_window;
    tally.mapped_windows += scenario.used_mapped_window;
    tally.heartbeats += scenario.beat;
    tally.long_waits += scenario.waited_long;
    tally.guessed += oracles_saw_guess();
    tally.capped += was_printed("WEIR_SPILL_GUESS_LIMIT");
    tally.waiting_helped += oracles_saw_flood_wait();
}

static void print_run(void)
{
    program_print();
    printf("%sbudget %zu, strict %d, %d ranks on the first host, at %.3f s\n", world.printed.chars,
           world.settings.budget_bytes, world.settings.strict, world.first_host_count,
           (double)world.now_ns / SECOND_NS);
}

static void simulate(uint64_t seed, bool is_alone, bool uses_tree)
{
    random_state = seed;
    run = (struct progress){0};
    bool of_episodes = seed % 2;
    world_create(of_episodes ? 2 + random_below(RANK_LIMIT - 1) : 1 + random_below(RANK_LIMIT),
                 of_episodes);
    for (int process = 0; uses_tree && process < world.rank_count; process++) {
        world.ranks[process].msg->coordinator.direct_rank_limit = 0;
        world.ranks[process].msg->coordinator.relay.fan = 1 + (int)(seed / 2 % 3);
    }
    program_generate(of_episodes);
    oracles_start();
    world_run(program_run, goes_on);
    const char *fault = scenario.fault ? scenario.fault : check_end();
    count_coverage();
    if (fault && is_alone)
        print_run();
    if (fault)
        printf("FAILED: %s. To replay: simulate %" PRIu64 " 1%s\n", fault, seed,
               uses_tree ? " tree" : "");
    tally.failed += fault != NULL;
    program_destroy();
    world_destroy();
}

int main(int argc, char **argv)
{
    bool uses_tree = argc == 4 && strcmp(argv[3], "tree") == 0;
    if (argc != 3 && !uses_tree) {
        fprintf(stderr, "usage: simulate FIRST_SEED COUNT [tree]\n");
        return 2;
    }
    setlinebuf(stdout);
    uint64_t first = strtoull(argv[1], NULL, 10), count = strtoull(argv[2], NULL, 10);
    for (uint64_t seed = first; seed < first + count; seed++)
        simulate(seed, count == 1, uses_tree);
    printf("%" PRIu64 " programs: %ld failed, %ld finished, %ld proven deadlocked (%ld first in "
           "part, %ld on a full spill), %ld left unproven; slowest verdict %.2f s\n",
           count, tally.failed, tally.finished, tally.proven, tally.proven_in_part,
           tally.spill_full, tally.suspected, (double)tally.slowest_ns / SECOND_NS);
    printf("%ld ran collectives (%ld in shared memory), %ld used a window (%ld in shared memory), "
           "%ld had heartbeats, %ld waited over a minute\n",
           tally.collectives, tally.shm_areas, tally.windows, tally.mapped_windows,
           tally.heartbeats, tally.long_waits);
    printf("%ld used the spill (%ld on a guess, %ld up to the cap on guesses), %ld held a sender "
           "back while waiting helped\n",
           tally.spilled, tally.guessed, tally.capped, tally.waiting_helped);
    return tally.failed > 0;
}
