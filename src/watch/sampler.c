#include "watch/sampler.h"

#include "base/memory.h"
#include "job/job.h"
#include "os/futex.h"
#include "os/isolation.h"
#include "os/library_thread.h"
#include "os/sigterm.h"
#include "os/symbols.h"
#include "os/thread_stack.h"
#include "os/threads.h"
#include "stall/wait_for.h"
#include "watch/sampling.h"
#include "watch/whereabouts.h"

#include <errno.h>
#include <signal.h>

enum { EXAMINED_LIMIT = 8 };

/* A thread that computes soon uses a tick of its time, if the host has a processor for it. */
#define OTHER_THREAD_PATIENCE_NS (100 * MILLISECOND_NS)

static struct {
    const struct monitor_segment *_Atomic segment; /* NULL while there is no sampler */
    pthread_t thread;
    int pid, main_thread;
    int64_t last_look_ns; /* by the calendar, as mpiexec asks in WEIR_LAST_LOOK; or 0 */
} sampler;

/* The program's threads write it with no care for this one, and both halves are always valid. */
static struct origin latest_origin(void)
{
    return (struct origin){__atomic_load_n(&call_origin.name, __ATOMIC_RELAXED),
                           __atomic_load_n(&call_origin.site, __ATOMIC_RELAXED)};
}

static void sample_call(struct rank_sample *sample)
{
    struct origin origin = latest_origin();
    struct place place;
    symbols_locate(origin.site, &place);
    strncpy(place.callee, origin.name ? origin.name : "MPI", sizeof place.callee - 1);
    sample->last_call = place;
    sample->call_ns = clock_now_ns();
}

static void add_stack(struct rank_sample *sample, int thread, int64_t patience_ns)
{
    struct origin origin = latest_origin();
    struct stack_order order = {thread, clock_now_ns() + patience_ns, origin.site, origin.name};
    struct stack *stack = &sample->stacks[sample->stack_count];
    if (sample->stack_count == SAMPLE_STACK_LIMIT || !thread_take_stack(&order, stack))
        return;
    if (sample->stack_count == 0)
        sample->first_thread = thread;
    const struct stack *same = sample->stacks;
    while (!stack_equals(same, stack))
        same++;
    sample->stack_count += same == stack;
}

static void sample_stacks(struct rank_sample *shown, const struct rank_status *shown_status)
{
    struct rank_status status;
    rank_status_read(shown_status, job.size, &status);
    int described = status.state == STATUS_WAITING && status.described ? status.waiting_thread : 0;
    struct rank_sample sample = {.call_ns = shown->call_ns, .last_call = shown->last_call};
    if (sampler.main_thread != described)
        add_stack(&sample, sampler.main_thread, STACK_PATIENCE_NS);

    /* Those that run come first, since a pool may have hundreds that sleep. */
    struct thread_set threads = threads_list_of_program();
    int examined = 0;
    for (int turn = 0; turn < 2 * threads.count && examined < EXAMINED_LIMIT; turn++) {
        int *thread = &threads.ids[turn % threads.count];
        if (!*thread || *thread == sampler.main_thread || *thread == described ||
            (turn < threads.count && thread_state(sampler.pid, *thread) != 'R'))
            continue;
        add_stack(&sample, *thread, OTHER_THREAD_PATIENCE_NS);
        *thread = 0;
        examined++;
    }
    free(threads.ids);
    sample.stacks_ns = clock_now_ns();
    memcpy(shown, &sample, rank_sample_bytes(&sample));
}

static void serve(const struct monitor_segment *segment, unsigned wishes)
{
    struct rank_sample *sample = segment_sample(segment, job.rank);
    if (wishes & (WISH_CALL | WISH_STACKS))
        sample_call(sample);
    if (wishes & WISH_STACKS)
        sample_stacks(sample, segment_status(segment, job.rank));
    if ((wishes & WISH_SILENCE) && sigterm_only_complains())
        signal(SIGTERM, SIG_DFL);
}

/* Returns the wishes. */
static unsigned serve_what_is_asked(const struct monitor_segment *segment)
{
    struct sampler_desk *desk = segment_desk(segment, job.rank);
    uint32_t serial = atomic_load(&desk->request.asked);
    unsigned wishes = atomic_exchange(&desk->wishes, 0);
    serve(segment, wishes);
    atomic_store(&desk->request.done, serial);
    futex_wake_all(&desk->request.done);
    return wishes;
}

/* A launcher also sends SIGTERM to the survivors of a rank that died, which needs no such report.
 */
static unsigned tell_whereabouts(const struct monitor_segment *segment, const char *occasion)
{
    if (!segment_claim_ending(segment->header))
        return 0;
    unsigned wishes = 0;
    if (!sampling_finds_dead_rank(segment)) {
        int64_t asked_ns = clock_now_ns();
        sampling_ask(segment, EVERY_LOCAL_RANK, WISH_STACKS | WISH_SILENCE);
        wishes = serve_what_is_asked(segment);
        whereabouts_tell(segment, asked_ns, occasion);
    }
    segment_finish_ending(segment->header);
    return wishes;
}

/* False if the time for the last look came first. */
static bool await_request(struct segment_request *request)
{
    struct timespec until = {sampler.last_look_ns / SECOND_NS, sampler.last_look_ns % SECOND_NS};
    uint32_t done = atomic_load(&request->done);
    while (atomic_load(&request->asked) == done)
        if (syscall(SYS_futex, &request->asked, FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME, done,
                    sampler.last_look_ns ? &until : NULL, NULL, FUTEX_BITSET_MATCH_ANY) != 0 &&
            errno == ETIMEDOUT)
            return false;
    return true;
}

static void *run(void *state)
{
    const struct monitor_segment *segment = state;
    struct segment_request *request = &segment_desk(segment, job.rank)->request;
    for (unsigned wishes = 0; !(wishes & WISH_STOP);) {
        if (!await_request(request)) {
            wishes = tell_whereabouts(segment, "the job is about to reach its timeout");
            sampler.last_look_ns = 0;
            continue;
        }
        wishes = serve_what_is_asked(segment);
        if (wishes & WISH_WHEREABOUTS)
            wishes |= tell_whereabouts(segment, "the job was sent SIGTERM");
    }
    return NULL;
}

void sampler_start(const struct monitor_segment *segment)
{
    const char *last_look = getenv("WEIR_LAST_LOOK");
    sampler.last_look_ns = last_look ? strtoll(last_look, NULL, 10) : 0;
    if (sampler.last_look_ns < clock_read_ns(CLOCK_REALTIME))
        sampler.last_look_ns = 0;
    sampler.pid = getpid();
    sampler.main_thread = thread_id();
    if (library_thread_start(&sampler.thread, "weir-sampler", run, (void *)segment) != 0)
        return;
    sampler.segment = segment;
    atomic_store(&segment_desk(segment, job.rank)->pid, isolation_id());
}

void sampler_stop(void)
{
    const struct monitor_segment *segment = atomic_exchange(&sampler.segment, NULL);
    if (!segment || getpid() != sampler.pid)
        return;
    sampling_ask(segment, job.rank, WISH_STOP);
    atomic_store(&segment_desk(segment, job.rank)->pid, 0);
    library_thread_join(sampler.thread);
}

void sampler_tell_whereabouts(void)
{
    const struct monitor_segment *segment = sampler.segment;
    if (!segment || getpid() != sampler.pid || segment_ending_is_told(segment->header))
        return;
    sampling_ask(segment, job.rank, WISH_WHEREABOUTS);
    segment_await_ending(segment->header, WHEREABOUTS_PATIENCE_NS);
}
