#include "world.h"

#include "base/memory.h"
#include "os/clock.h"
#include "random.h"

#include <errno.h>
#include <stdio.h>

enum { STACK_BYTES = 256 * KIB };

uint64_t random_state;
struct world world;

static ucontext_t outside_world;
static void (*rank_body)(int process);
static bool (*world_goes_on)(void);

static struct rank *rank_of(struct platform *platform)
{
    return CONTAINER_OF(platform, struct rank, platform);
}

/* Time. */

/* Runs the rank that is due first, or leaves the world. Returns when `from` is run again. */
static void switch_from(ucontext_t *from)
{
    struct rank *next = NULL;
    if (!world.running || world_goes_on())
        for (struct rank *rank = world.ranks; rank < world.ranks + world.rank_count; rank++)
            if (!rank->done && (!next || rank->runs_at_ns < next->runs_at_ns))
                next = rank;
    world.running = next;
    if (next) {
        world.now_ns = MAX(world.now_ns, next->runs_at_ns);
        next->asleep = false;
        next->read_calm_ns = world_calm_ns();
        if (world.layers)
            world.layers->enter(next->platform.process);
    }
    ucontext_t *to = next ? &next->context : &outside_world;
    if (to != from)
        swapcontext(from, to);
}

static void suspend_until(int64_t at_ns, bool asleep)
{
    struct rank *rank = world.running;
    if (asleep)
        at_ns = MIN(at_ns, network_next_arrival_ns(rank));
    rank->runs_at_ns = MAX(at_ns, world.now_ns + 1);
    rank->asleep = asleep;
    struct origin origin = call_origin;
    switch_from(&rank->context);
    call_origin = origin;
}

void world_wake(struct rank *rank, int64_t at_ns)
{
    rank->rung = true;
    if (rank->asleep)
        rank->runs_at_ns = MIN(rank->runs_at_ns, MAX(at_ns, world.now_ns));
}

void world_note_delay(int64_t until_ns)
{
    world.delayed_ns += MAX(until_ns - MAX(world.now_ns, world.delayed_until_ns), 0);
    world.delayed_until_ns = MAX(world.delayed_until_ns, until_ns);
}

int64_t world_calm_ns(void)
{
    return MAX(world.now_ns, world.delayed_until_ns) - world.delayed_ns;
}

static void note_disturbance(int64_t duration_ns)
{
    if (duration_ns > 20 * MILLISECOND_NS)
        world.disturbed_until_ns = MAX(world.disturbed_until_ns, world.now_ns + duration_ns);
}

void world_maybe_pause(void)
{
    if (!world.running || !one_in(world.pause_odds))
        return;
    int64_t duration_ns = random_magnitude(one_in(8) ? 31 : 20);
    note_disturbance(duration_ns);
    world_note_delay(world.now_ns + duration_ns);
    suspend_until(world.now_ns + duration_ns, false);
}

void world_leave_mpi(int64_t duration_ns, bool works)
{
    struct rank *rank = world.running;
    rank->outside = true;
    rank->left_calm_ns = world_calm_ns();
    suspend_until(world.now_ns + duration_ns, false);
    rank->outside = false;
    rank->returned_calm_ns = world_calm_ns();
    rank->worked_ns += works ? duration_ns : 0;
}

void world_compute(int64_t duration_ns)
{
    note_disturbance(duration_ns);
    world_leave_mpi(duration_ns, true);
}

static void run_rank(void)
{
    rank_body(world.running->platform.process);
    world.running->done = true;
    switch_from(&world.running->context);
}

void world_run(void (*body)(int process), bool (*goes_on)(void))
{
    static char stacks[RANK_LIMIT][STACK_BYTES];
    rank_body = body;
    world_goes_on = goes_on;
    if (world.layers)
        world.layers->start();
    for (int process = 0; process < world.rank_count; process++) {
        ucontext_t *context = &world.ranks[process].context;
        getcontext(context);
        context->uc_stack = (stack_t){.ss_sp = stacks[process], .ss_size = STACK_BYTES};
        context->uc_link = NULL;
        makecontext(context, run_rank, 0);
    }
    switch_from(&outside_world);
}

/* The platform. */

static bool is_local(struct platform *platform, int process)
{
    return world_host_of(platform->process) == world_host_of(process);
}

static int64_t now_ns(struct platform *platform)
{
    (void)platform;
    return world.now_ns += MICROSECOND_NS;
}

static int64_t processor_time_ns(struct platform *platform)
{
    return rank_of(platform)->worked_ns;
}

static void give_way(struct platform *platform, bool yield)
{
    (void)platform;
    world_maybe_pause();
    suspend_until(world.now_ns + (yield ? world.yield_ns : 30 * MICROSECOND_NS), true);
}

static uint32_t arm(struct platform *platform)
{
    rank_of(platform)->rung = false;
    return 0;
}

static void sleep_armed(struct platform *platform, uint32_t armed_state, int64_t timeout_ns)
{
    (void)armed_state;
    assert(timeout_ns > 0);
    suspend_until(rank_of(platform)->rung ? 0 : world.now_ns + timeout_ns, true);
    world_maybe_pause();
}

static void disarm(struct platform *platform)
{
    (void)platform;
}

static void wake(struct platform *platform, int process)
{
    (void)platform;
    world_maybe_pause();
    world_wake(&world.ranks[process], world.now_ns);
}

static _Atomic uint8_t *send_claim(struct platform *platform, int process, uint32_t id)
{
    (void)platform;
    return id < CLAIM_COUNT ? &world.ranks[process].claims[id] : NULL;
}

static void housekeep(struct platform *platform, int64_t at_ns)
{
    (void)platform, (void)at_ns;
}

static bool many_are_parked(struct platform *platform)
{
    return world.parked_counts[world_host_of(platform->process)] >= RANK_LIMIT / 2;
}

static void take_stack(const void *site, const char *callee, struct stack *stack)
{
    (void)callee;
    *stack = (struct stack){.frame_count = 1, .frames[0].address = (uintptr_t)site};
}

static void name_stack(const struct stack *stack, struct named_stack *named)
{
    *named = (struct named_stack){.frame_count = 1, .has_user = true};
    snprintf(named->frames[0], FRAME_NAME_BYTES, "step %d", (int)stack->frames[0].address);
}

static bool claim_notice(struct platform *platform, enum notice notice)
{
    (void)platform;
    bool first = !(world.notices & 1U << notice);
    world.notices |= 1U << notice;
    return first;
}

static void print(struct platform *platform, const char *text)
{
    text_add(&world.printed, "[%d at %.3f s] %s\n", platform->process,
             (double)world.now_ns / SECOND_NS, text);
}

static void end_job(struct platform *platform, int status)
{
    (void)platform, (void)status;
    world.ended_at_ns = world.now_ns;
}

/* The disk. */

static struct rank *owner_of(struct disk *disk)
{
    return CONTAINER_OF(disk, struct rank, disk);
}

static int disk_resize(struct disk *disk, uint64_t bytes)
{
    if (bytes > world.disk_limit_bytes)
        return ENOSPC;
    owner_of(disk)->disk_bytes = memory_resize(owner_of(disk)->disk_bytes, bytes, 1);
    owner_of(disk)->file_bytes = bytes;
    return 0;
}

static int disk_read(struct disk *disk, uint64_t offset, void *to, size_t bytes)
{
    memcpy(to, owner_of(disk)->disk_bytes + offset, bytes);
    return 0;
}

static int disk_write(struct disk *disk, uint64_t offset, const void *from, size_t bytes)
{
    memcpy(owner_of(disk)->disk_bytes + offset, from, bytes);
    return 0;
}

void world_create(int rank_count, bool for_episodes)
{
    world = (struct world){.rank_count = rank_count, .now_ns = SECOND_NS};
    world.first_host_count = one_in(2) ? rank_count : 1 + random_below(rank_count);
    world.settings.budget_bytes = (4 * KIB) << random_below(for_episodes ? 3 : 5);
    world.settings.spill_limit_bytes = one_in(16) ? (size_t)random_magnitude(16) : SIZE_MAX;
    world.settings.spill_guess_limit_bytes =
        for_episodes && one_in(8) ? (size_t)random_magnitude(16) : SIZE_MAX;
    world.settings.strict = one_in(20);
    world.settings.suspect_after_ns = SECOND_NS;
    world.disk_limit_bytes = one_in(16) ? (size_t)random_magnitude(16) : SIZE_MAX;
    world.wire_capacity = 1 + (int)random_magnitude(6);
    world.delay_bits = random_below(24);
    world.pause_odds = one_in(3) ? 0 : 20 << random_below(6);
    world.refusal_odds = one_in(2) ? 0 : 4;
    world.yield_ns = 4 * MILLISECOND_NS;
    if (for_episodes) {
        world.yield_ns *= one_in(8) ? 1 : 16; /* long waits then take fewer turns */
        world.settings.direct_windows = !one_in(4);
        world.settings.cross_memory = !one_in(4);
    }
    text_add(&world.printed, "%s", "");

    for (int process = 0; process < rank_count; process++) {
        struct rank *rank = &world.ranks[process];
        rank->disk = (struct disk){disk_resize, disk_read, disk_write, .folder = "the simulation"};
        rank->platform = (struct platform){
            .process = process,
            .process_count = rank_count,
            .disk = &rank->disk,
            .spill_block_bytes = (size_t)256 << random_below(3),
            .oversubscribed = !one_in(4),
            .settled = true,
            .is_local = is_local,
            .now_ns = now_ns,
            .processor_time_ns = processor_time_ns,
            .give_way = give_way,
            .many_are_parked = many_are_parked,
            .arm = arm,
            .sleep = sleep_armed,
            .disarm = disarm,
            .wake = wake,
            .send_claim = send_claim,
            .housekeep = housekeep,
            .guessed_bytes = &world.guessed_bytes[world_host_of(process)],
            .take_stack = take_stack,
            .name_stack = name_stack,
            .claim_notice = claim_notice,
            .print = print,
            .end_job = end_job,
        };
        network_attach(rank);
        rank->msg = msg_create(&rank->platform, &world.settings);
    }
}

void world_destroy(void)
{
    world.wire_capacity = 0; /* whatever the engines say as they go stays with them */
    for (int process = 0; process < world.rank_count; process++)
        msg_destroy(world.ranks[process].msg);
    for (int process = 0; process < world.rank_count; process++) {
        network_detach(&world.ranks[process]);
        free(world.ranks[process].disk_bytes);
    }
    free(world.printed.chars);
    if (world.layers)
        world.layers->end();
}
