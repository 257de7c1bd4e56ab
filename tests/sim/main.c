/* simulate FIRST_SEED COUNT: runs that many random programs on the message engine, and checks each
 * for its matching, the memory bound, completion, and the truth and speed of its verdicts. */
#include "msg/credit.h"
#include "msg/inquiry.h"
#include "os/clock.h"
#include "program.h"
#include "random.h"

#include <inttypes.h>
#include <stdio.h>

#define VERDICT_WITHIN_NS (3 * SECOND_NS)

/* Long enough for the backstop's grants to add up to any message here. */
#define GIVE_UP_NS (12 * SECOND_NS)

static struct run {
    const char *fault;
    int accused_at[RANK_LIMIT]; /* the step at which a rank was in a proven verdict, plus 1 */
    int64_t ended_after_ns;     /* from when the deadlock had formed */
    int64_t first_verdict_ns;
    bool spilled;
} run;

static struct {
    long finished, spilled, proven, proven_in_part, suspected, spill_full;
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
    return world.now_ns - MAX(program_moved_ns, world.disturbed_until_ns);
}

static void check_memory(const struct msg *msg)
{
    /* For each peer: the least reserve, and as much again for the messages being absorbed. */
    int64_t fixed_bytes = (int64_t)world.rank_count * 4 * MESSAGE_COST_BYTES;
    run.spilled |= msg->spill.peak_blocks > 0;
    if (credit_peak_bytes(msg) > (int64_t)world.settings.budget_bytes + fixed_bytes &&
        !spill_was_full())
        run.fault = "a rank went over its budget";
}

static bool goes_on(void)
{
    for (int process = 0; process < world.rank_count; process++) {
        const struct msg *msg = world.ranks[process].msg;
        check_memory(msg);
        if (!run.accused_at[process] && (msg->inquiry->reported & RECORD_PROVEN)) {
            run.accused_at[process] = programs[process].next + 1;
            run.first_verdict_ns = run.first_verdict_ns ? run.first_verdict_ns : world.now_ns;
        }
        if (run.accused_at[process] && run.accused_at[process] != programs[process].next + 1)
            run.fault = "a rank went on after a verdict that it never would";
    }
    if (world.ended_at_ns && !run.ended_after_ns)
        run.ended_after_ns = MAX(still_ns(), 1);
    /* A false verdict shows when the world goes on after it. */
    if (world.ended_at_ns)
        return !run.fault && (world.now_ns < world.ended_at_ns + 3 * SECOND_NS || still_ns() < 0);
    return !run.fault && (still_ns() < GIVE_UP_NS ||
                          (world.pause_odds && world.now_ns - program_moved_ns < 10 * GIVE_UP_NS &&
                           !(world.notices & 1U << NOTICE_SUSPECTED)));
}

static bool is_polling(int process)
{
    const struct program *program = &programs[process];
    const struct step *step = &program->steps[program->next];
    return program->next < program->count && step->manner == POLLED && !step->started;
}

static const char *check_hang(void)
{
    bool any_polls = false, full = strstr(world.printed.chars, "can buffer no more");
    for (int process = 0; process < world.rank_count; process++)
        any_polls |= is_polling(process);
    const char *fault = full || (any_polls && spill_was_full()) ? NULL : model_check_stuck();
    if (fault)
        return fault;
    if (any_polls) {
        tally.suspected++;
        if (world.ended_at_ns)
            return "the job was ended while a rank polled";
        return strstr(world.printed.chars, "deadlock") ? NULL : "a stall got no notice";
    }
    if (!world.ended_at_ns)
        return "a deadlock was missed";
    tally.spill_full += full;
    tally.proven++;
    tally.proven_in_part += strstr(world.printed.chars, "can never continue") != NULL;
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
            const struct program *program = &programs[process];
            const struct step *step = &program->steps[program->next];
            bool receives =
                program->next < program->count && step->action == RECEIVE && step->manner != POLLED;
            formed_ns = MAX(formed_ns, program->moved_ns);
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
    if (strstr(world.printed.chars, "malformed"))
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
            world.ranks[process].msg->credit.held_bytes == 0)
            return "the spill leaked";
    return run.first_verdict_ns ? "a program that finished got a verdict" : NULL;
}

static bool simulate(uint64_t seed)
{
    random_state = seed;
    run = (struct run){0};
    world_create(1 + random_below(RANK_LIMIT));
    program_generate(world.rank_count);
    program_moved_ns = world.now_ns;
    world_run(program_run, goes_on);
    const char *fault = run.fault ? run.fault : check_end();
    if (fault) {
        program_print();
        printf("%sbudget %zu, strict %d, at %.3f s\n", world.printed.chars,
               world.settings.budget_bytes, world.settings.strict,
               (double)world.now_ns / SECOND_NS);
        printf("FAILED: %s\nTo replay: simulate %" PRIu64 " 1\n", fault, seed);
        return false;
    }
    world_destroy();
    program_destroy();
    return true;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: simulate FIRST_SEED COUNT\n");
        return 2;
    }
    uint64_t first = strtoull(argv[1], NULL, 10), count = strtoull(argv[2], NULL, 10);
    for (uint64_t seed = first; seed < first + count; seed++)
        if (!simulate(seed))
            return 1;
    printf("%" PRIu64 " programs: %ld finished, %ld proven deadlocked (%ld first in part, %ld on a "
           "full spill), %ld suspected; %ld used the spill; slowest verdict %.2f s\n",
           count, tally.finished, tally.proven, tally.proven_in_part, tally.spill_full,
           tally.suspected, tally.spilled, (double)tally.slowest_ns / SECOND_NS);
    return 0;
}
