/* The engine of a real process: its links, its doorbell and its clock. */
#include "msg/process.h"

#include "job/job.h"
#include "link/ofi/fabric.h"
#include "link/shm/shm.h"
#include "link/socket/socket_link.h"
#include "msg/background.h"
#include "msg/core/platform.h"
#include "msg/finalize.h"
#include "msg/joined.h"
#include "msg/lifecycle.h"
#include "msg/monitor.h"
#include "msg/publish.h"
#include "msg/wait.h"
#include "os/clock.h"
#include "os/lock.h"
#include "watch/remote_status.h"

#include <stdio.h>
#include <unistd.h>

enum { SPILL_BLOCK_BYTES = 32 * KIB };

/* With this few peers, polling all their rings costs less than giving any up could save. */
enum { FEW_RANKS = 4 };
#define RING_SWEEP_NS (200 * MILLISECOND_NS)

#define ROLL_CALL_PERIOD_NS (5 * MILLISECOND_NS)
#define LEAVE_PATIENCE_NS (5 * SECOND_NS)
enum { LEAVE_POLL_MICROSECONDS = 500 };

/* Sleeping and being woken cost about as much as this many turns of other ranks. */
enum { TURNS_WORTH_A_SLEEP = 4 };

static struct platform platform;
static struct host host;
static struct link *network; /* NULL in a job on one host */
static struct doorbell *bell;
static int bell_pipe = -1;
static int processor_count, armed_count;
static bool network_watched; /* by a sleeping thread; any others sleep on the futex */
static int64_t swept_ns;

static bool is_local(struct platform *self, int process)
{
    (void)self;
    return process < job.size && job_host_of(process) == job.host;
}

static int64_t now_ns(struct platform *self)
{
    (void)self;
    return clock_now_ns();
}

static int64_t processor_time_ns(struct platform *self)
{
    (void)self;
    return clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
}

static void give_way(struct platform *self, bool yield)
{
    (void)self;
    if (!yield && !lock_is_wanted()) {
        processor_relax();
    } else {
        int depth = lock_suspend();
        processor_yield();
        lock_resume(depth);
    }
}

void msg_count_parked(int change)
{
    atomic_fetch_add_explicit(&host.header->parked, change, memory_order_relaxed);
}

void msg_forget_parked(void)
{
    atomic_store_explicit(&host.header->parked, 0, memory_order_relaxed);
}

/* Until a good part of the ranks have arrived, the rest need their turns anyway. */
static bool many_are_parked(struct platform *self)
{
    (void)self;
    return atomic_load_explicit(&host.header->parked, memory_order_relaxed) >=
           MAX(TURNS_WORTH_A_SLEEP * processor_count, host.size / 3);
}

static uint32_t arm(struct platform *self)
{
    armed_count++;
    uint32_t ticket = doorbell_arm(bell, network != NULL);
    /* After arming: the reader forgets the request when it rings, so that ring must count. */
    shm_ask_for_room(self->local);
    if (self->processes)
        socket_link_prepare_sleep();
    return ticket;
}

static void sleep_on_bell(struct platform *self, uint32_t ticket, int64_t timeout_ns)
{
    (void)self;
    bool watches = network && !network_watched;
    network_watched |= watches;
    int depth = lock_suspend();
    if (watches)
        fabric_sleep(network, bell_pipe, timeout_ns);
    else
        doorbell_sleep(bell, ticket, timeout_ns);
    lock_resume(depth);
    if (!watches)
        return;
    doorbell_drain(bell_pipe);
    network_watched = false;
    if (armed_count > 1)
        doorbell_ring(bell); /* another thread must take over */
}

static void disarm(struct platform *self)
{
    (void)self;
    if (--armed_count == 0)
        doorbell_disarm(bell);
}

static void wake(struct platform *self, int process)
{
    (void)self;
    if (LIKELY(process < job.size))
        doorbell_ring(&host.mailboxes[job_host_rank_of(process)].bell);
    else
        socket_link_wake(process);
}

void process_wake(void)
{
    doorbell_wake(bell);
}

static _Atomic uint8_t *send_claim(struct platform *self, int process, uint32_t id)
{
    (void)self;
    return id < HOST_CLAIM_COUNT ? host_claims(&host, job_host_rank_of(process)) + id : NULL;
}

static void count_processors(struct platform *self)
{
    processor_count = host_processor_count(&host, &self->settled);
    int rank_count = job.is_open ? atomic_load(&host.header->joined) : host.size;
    self->oversubscribed =
        rank_count > processor_count || rank_count + self->joined_neighbour_count >
                                            MAX(processor_count, self->joined_processor_count);
}

static void housekeep(struct platform *self, int64_t now)
{
    self->threaded = lock_is_enabled();
    if (!self->settled)
        count_processors(self);
    shm_housekeep(self->local, self->oversubscribed);
    if (job.host_size > FEW_RANKS && now - swept_ns >= RING_SWEEP_NS) {
        swept_ns = now;
        shm_leave_quiet_rings(self->local);
    }
    if (self->processes)
        socket_link_leave_quiet();
    remote_status_tick(now);
}

static bool claim_notice(struct platform *self, enum notice kind)
{
    (void)self;
    return !(atomic_fetch_or(&host.header->notices, 1U << kind) & 1U << kind);
}

bool process_claim_finding(uint64_t key)
{
    for (size_t i = 0; host.header && i < COUNT_OF(host.header->findings); i++) {
        uint64_t found = 0;
        if (atomic_compare_exchange_strong(&host.header->findings[i], &found, key))
            break;
        if (found == key)
            return false;
    }
    return true;
}

static void print(struct platform *self, const char *text)
{
    (void)self;
    fflush(stderr);
    notice_write(text);
}

static void end_job(struct platform *self, int status)
{
    (void)self;
    job_abort(status);
}

static bool some_have_not_joined(void)
{
    return job.is_open && host.header && atomic_load(&host.header->joined) < job.size;
}

static int gone_count(struct platform *self)
{
    (void)self;
    return some_have_not_joined() ? job_attendance().gone_count : 0;
}

enum error process_host_start(void)
{
    return host_create(&host);
}

void process_leave_job(void (*leave)(void))
{
    bool waits = job_needs_joint_leave();
    leave();
    if (!waits)
        return;
    /* The wait is bounded, since the launcher no longer ends the job if a rank is killed. */
    atomic_fetch_sub(&host.header->joined, 1);
    int64_t until_ns = clock_now_ns() + LEAVE_PATIENCE_NS;
    while (atomic_load(&host.header->joined) > 0 && clock_now_ns() < until_ns)
        usleep(LEAVE_POLL_MICROSECONDS);
}

void process_host_stop(void)
{
    host_leave(&host);
    bell = NULL;
}

enum error process_monitor_start(void)
{
    return job.rank == job.host_leader ? monitor_create(&host.header->segment) : OK;
}

enum error process_network_start(void)
{
    return job.host_count > 1 ? fabric_open(&network) : OK;
}

void process_network_stop(void)
{
    if (network)
        network->ops->close(network);
    if (bell_pipe >= 0)
        close(bell_pipe);
    network = NULL;
    bell_pipe = -1;
}

enum error process_meet_job(void)
{
    job_meet();
    enum error error = host_join(&host);
    if (error)
        return error;
    bell = &host.mailboxes[job.host_rank].bell;
    if (network && (bell_pipe = doorbell_open_pipe(bell)) < 0)
        return error_set(ERR_OTHER, "cannot make a pipe; check `ulimit -n`");
    return monitor_attach(&host.header->segment);
}

enum error process_engine_start(void)
{
    if (network) {
        fabric_start(network);
        lock_enable_for_library();
    }
    platform = (struct platform){
        .process = job.rank,
        .process_count = job.size,
        .local = shm_open_link(&host),
        .remote = network,
        .disk = disk_open(settings.spill_folder),
        .spill_block_bytes = SPILL_BLOCK_BYTES,
        .guessed_bytes = &host.header->guessed_bytes,
        .threaded = lock_is_enabled(),
        .is_local = is_local,
        .now_ns = now_ns,
        .processor_time_ns = processor_time_ns,
        .give_way = give_way,
        .many_are_parked = many_are_parked,
        .arm = arm,
        .sleep = sleep_on_bell,
        .disarm = disarm,
        .wake = wake,
        .send_claim = send_claim,
        .rouse_background = background_rouse,
        .housekeep = housekeep,
        .thread_count = threads_of_program,
        .thread_activity = threads_activity,
        .note_poll = work_note_poll,
        .polls_without_work_ns = work_absent_from_polls_ns,
        .survey_threads = work_survey_threads,
        .take_stack = stack_take,
        .name_stack = stack_name,
        .claim_notice = claim_notice,
        .print = print,
        .end_job = end_job,
        .gone_count = gone_count,
    };
    count_processors(&platform);
    monitor_join(&platform);
    process_msg = msg_create(&platform, &settings);
    publish_now(process_msg, clock_now_ns());
    return OK;
}

void process_note_locked_call(void)
{
    /* Until there is an engine, another thread may be opening the network. The checks are made in
     * the thread that they are about. */
    if (process_msg && network && !settings.check)
        background_allow(process_msg, network);
}

void process_need(int first, int count)
{
    if (some_have_not_joined() &&
        (count > 1 || (first < job.size && !host_has_joined(&host, first))))
        job_need(first, count);
}

struct roll_call {
    int64_t next_ns;
    bool is_over;
};

static bool roll_call_is_over(void *state)
{
    struct roll_call *call = state;
    if (!call->is_over && some_have_not_joined() && clock_now_ns() >= call->next_ns) {
        call->is_over = gone_count(&platform) + atomic_load(&host.header->joined) == job.size;
        call->next_ns = clock_now_ns() + ROLL_CALL_PERIOD_NS;
    }
    return call->is_over || !some_have_not_joined();
}

static void roll_call_describe(void *state, struct wait_for *wait_for)
{
    (void)state;
    for (int process = 0; process < job.size; process++)
        if (!host_has_joined(&host, process))
            wait_for_process(wait_for, process);
}

/* Gives one reference. */
static struct rank_map *started_processes(void)
{
    if (!some_have_not_joined())
        return rank_map_create_strided(job.size, 0, 1);
    msg_wait(process_msg,
             &(struct wait){roll_call_is_over, roll_call_describe, &(struct roll_call){0}});
    int count = 0, *processes = memory_zeroed((size_t)job.size, sizeof *processes);
    for (int process = 0; process < job.size; process++)
        if (host_has_joined(&host, process))
            processes[count++] = process;
    struct rank_map *started = rank_map_create(count, processes);
    free(processes);
    return started;
}

bool process_finalize(bool stays)
{
    struct rank_map *started = started_processes();
    bool has_finalized = msg_finalize(process_msg, started, stays);
    rank_map_release(started);
    return has_finalized;
}

void process_engine_stop(void)
{
    background_stop();
    monitor_leave();
    joined_stop();
    msg_destroy(process_msg);
    process_msg = NULL;
    if (network) {
        fabric_finish(network);
        job_fence();
    }
    platform.local->ops->close(platform.local);
    platform.disk->close(platform.disk);
    platform = (struct platform){0};
    swept_ns = 0;
}
