#include "check/threads.h"

#include "base/list.h"
#include "base/map.h"
#include "base/memory.h"
#include "check/finding.h"
#include "job/job.h"
#include "os/clock.h"
#include "os/lock.h"
#include "os/threads.h"
#include "stall/wait_for.h"

#include <poll.h>
#include <pthread.h>

enum { LINGERING_CALLS = 2, LINGER_MS = 20, LINGER_ADVANCE_MS = 200, LINGER_SHARE_OF_RUN = 20 };
enum { COMPARED_REQUESTS = 64, FATAL_PATIENCE_MS = 2000 };

static const char *const level_names[] = {"MPI_THREAD_SINGLE", "MPI_THREAD_FUNNELED",
                                          "MPI_THREAD_SERIALIZED"};

/* Null in a program without OpenMP. */
extern int openmp_is_in_parallel(void) __asm__("omp_in_parallel")
    __attribute__((weak, visibility("default")));

/* A thread that has called MPI. Only it writes this, under the mutex. */
struct calling_thread {
    struct list link; /* in `threads.inside`, or empty */
    int id;
    const char *call;
    const void *return_address;
    const struct check_site *site; /* NULL unless it may be needed */
    bool is_on_its_way;            /* it lingers, and may yet claim something */
    const void *collective_on;
    struct request_claim requests;
};

static _Thread_local struct calling_thread *self;

static struct {
    pthread_mutex_t mutex;
    pthread_key_t key; /* frees `self` */
    struct list inside;
    int count;
    struct map call_counts; /* by return address, up to LINGERING_CALLS */
    int64_t lingered_ms, first_call_ns;

    enum thread_level level;
    pthread_t main;
    int count_at_start;
    const struct check_site *started_at;
} threads = {.mutex = PTHREAD_MUTEX_INITIALIZER,
             .inside = {&threads.inside, &threads.inside},
             .level = LEVEL_MULTIPLE};

#define THREAD_AT(at) CONTAINER_OF(at, struct calling_thread, link)

static void forget(void *thread)
{
    check_thread_leave();
    self = NULL;
    free(thread);
}

static void introduce_self(void)
{
    if (threads.count++ == 0) {
        pthread_key_create(&threads.key, forget);
        threads.first_call_ns = clock_now_ns();
    }
    self = memory_zeroed(1, sizeof *self);
    self->id = thread_id();
    list_init(&self->link);
    pthread_setspecific(threads.key, self);
}

bool check_threads_are_several(void)
{
    pthread_mutex_lock(&threads.mutex);
    bool are_several = threads.count > 1;
    pthread_mutex_unlock(&threads.mutex);
    return are_several;
}

/* Findings. */

static const struct check_site *own_site(void)
{
    if (!self->site)
        self->site = check_site_of(self->call, self->return_address);
    return self->site;
}

static void add_thread(struct finding *finding, const struct calling_thread *thread)
{
    if (thread->site)
        finding_add_party(finding, job.rank, thread->site, "in thread %d", thread->id);
    else
        finding_add_party(finding, job.rank, NULL, "is in %s in thread %d", thread->call,
                          thread->id);
}

static struct finding *begin_race(const struct check_rule *rule, const struct calling_thread *other)
{
    struct finding *finding = finding_begin(rule, other->site, own_site());
    if (finding) {
        add_thread(finding, other);
        add_thread(finding, self);
    }
    return finding;
}

/* The library's state cannot bear the race. If another rank is telling of it, that one will end the
 * job, and must not be beaten by a crash here. */
static void await_end_of_job(void)
{
    static bool has_waited;
    if (!has_waited)
        poll(NULL, 0, FATAL_PATIENCE_MS);
    has_waited = true;
}

static struct finding *begin_against_start(const struct check_rule *rule,
                                           const struct check_site *site)
{
    struct finding *finding = finding_begin(rule, threads.started_at, site);
    if (finding) {
        finding_add_party(finding, job.rank, threads.started_at, "in the main thread");
        finding_add_party(finding, job.rank, site, "in thread %d", thread_id());
    }
    return finding;
}

/* Lingering. */

/* Why a thread lingers: as it holds a claim, or just so that MPI_Finalize may find it. */
enum lingering { WITH_CLAIM, ON_ITS_WAY };

static bool is_among_first_calls(enum lingering why)
{
    uint64_t key = (uintptr_t)self->return_address << 1 | why;
    uintptr_t count = (uintptr_t)map_get(&threads.call_counts, key);
    if (count < LINGERING_CALLS)
        map_set(&threads.call_counts, key, (void *)(count + 1));
    return count < LINGERING_CALLS;
}

static bool others_are_running(enum lingering why)
{
    struct thread_set inside = {0};
    bool is_one_coming = false;
    LIST_FOR_EACH (at, &threads.inside) {
        thread_set_add(&inside, THREAD_AT(at)->id);
        is_one_coming |= THREAD_AT(at) != self && THREAD_AT(at)->is_on_its_way;
    }
    bool are_running =
        (is_one_coming && why == WITH_CLAIM) || threads_activity(inside) == THREADS_BUSY;
    free(inside.ids);
    return are_running;
}

static bool may_linger(enum lingering why)
{
    int64_t run_ms = (clock_now_ns() - threads.first_call_ns) / MILLISECOND_NS;
    return threads.lingered_ms < (why == WITH_CLAIM
                                      ? LINGER_ADVANCE_MS + run_ms / LINGER_SHARE_OF_RUN
                                      : LINGER_ADVANCE_MS / 2);
}

/* Lets others find this thread inside its call. It gives up the mutex meanwhile. */
static void stay_findable(enum lingering why)
{
    bool is_early = is_among_first_calls(why);
    if (is_early || (threads.count > 1 && why == WITH_CLAIM))
        own_site();
    self->is_on_its_way = why == ON_ITS_WAY;
    for (int ms = 0; is_early && ms < LINGER_MS && may_linger(why) && others_are_running(why);
         ms++) {
        threads.lingered_ms++;
        struct origin origin = call_origin;
        pthread_mutex_unlock(&threads.mutex);
        int depth = lock_suspend();
        poll(NULL, 0, 1);
        lock_resume(depth);
        pthread_mutex_lock(&threads.mutex);
        call_origin = origin;
    }
    self->is_on_its_way = false;
}

/* Levels. */

void check_threads_begin(enum thread_level level)
{
    threads.level = level;
    threads.main = pthread_self();
    threads.count_at_start = threads_of_program();
    threads.started_at = check_site();
}

static void check_level(void)
{
    static const struct check_rule wrong_thread = {
        FINDING_ERROR, "thread-level",
        "Ask MPI_Init_thread for MPI_THREAD_SERIALIZED or MPI_THREAD_MULTIPLE."};
    static const struct check_rule not_alone = {
        FINDING_ERROR, "thread-level", "Ask MPI_Init_thread for MPI_THREAD_FUNNELED or more."};
    static const struct check_rule at_once = {
        FINDING_FATAL, "thread-level",
        "Ask MPI_Init_thread for MPI_THREAD_MULTIPLE, or let one thread call at a time."};
    const char *level = level_names[threads.level];
    struct finding *finding;
    if (threads.level <= LEVEL_FUNNELED && !pthread_equal(pthread_self(), threads.main)) {
        if ((finding = begin_against_start(&wrong_thread, own_site())))
            finding_end(finding, "a thread other than the main one calls MPI under %s", level);
    } else if (threads.level == LEVEL_SINGLE && openmp_is_in_parallel && openmp_is_in_parallel()) {
        if ((finding = begin_against_start(&not_alone, own_site())))
            finding_end(finding, "MPI is called in an OpenMP parallel region under %s", level);
    }
    if (threads.inside.next == &self->link)
        return;
    if ((finding = begin_race(&at_once, THREAD_AT(threads.inside.next))))
        finding_end(finding, "two threads are in MPI at once under %s", level);
    await_end_of_job();
}

void check_thread_enter(const char *call, const void *return_address)
{
    pthread_mutex_lock(&threads.mutex);
    if (!self)
        introduce_self();
    list_remove(&self->link);
    *self = (struct calling_thread){.id = self->id, .call = call, .return_address = return_address};
    list_append(&threads.inside, &self->link);

    /* A session may have asked for more than the world did. */
    bool is_limited = threads.level != LEVEL_MULTIPLE && !lock_is_enabled();
    if (is_limited)
        check_level();
    if (is_limited && threads.level == LEVEL_SERIALIZED)
        stay_findable(WITH_CLAIM);
    else if (!is_limited && threads.started_at && !pthread_equal(pthread_self(), threads.main))
        stay_findable(ON_ITS_WAY);
    pthread_mutex_unlock(&threads.mutex);
}

void check_thread_leave(void)
{
    if (!self)
        return;
    pthread_mutex_lock(&threads.mutex);
    list_detach(&self->link);
    pthread_mutex_unlock(&threads.mutex);
}

void check_threads_end(bool has_sessions)
{
    static const struct check_rule wrong_thread = {
        FINDING_ERROR, "thread-finalize", "Call MPI_Finalize in the thread that initialized MPI."};
    static const struct check_rule too_early = {
        FINDING_FATAL, "thread-finalize", "Join the other threads before calling MPI_Finalize."};
    static const struct check_rule not_alone = {FINDING_NOTE, "thread-level",
                                                "Ask MPI_Init_thread for MPI_THREAD_FUNNELED."};
    pthread_mutex_lock(&threads.mutex);
    const struct check_site *site = check_site();
    struct finding *finding;
    if (!pthread_equal(pthread_self(), threads.main) &&
        (finding = begin_against_start(&wrong_thread, site)))
        finding_end(finding, "a thread other than the main one finalizes MPI");
    LIST_FOR_EACH (at, &threads.inside) {
        if (THREAD_AT(at) == self || has_sessions)
            continue;
        if ((finding = finding_begin(&too_early, site, THREAD_AT(at)->site))) {
            add_thread(finding, THREAD_AT(at));
            finding_add_party(finding, job.rank, site, "in thread %d", thread_id());
            finding_end(finding, "MPI is finalized while another thread is in an MPI call");
        }
        await_end_of_job();
    }
    if (threads.level == LEVEL_SINGLE && !has_sessions && threads.count <= 1 &&
        threads_of_program() > threads.count_at_start)
        finding_tell(&not_alone, threads.started_at,
                     "the program starts threads, but MPI_THREAD_SINGLE promises that it has one");
    threads.level = LEVEL_MULTIPLE;
    pthread_mutex_unlock(&threads.mutex);
}

/* Claims. Without the library's lock, the level has been checked instead. */

void check_thread_claim_collective(const void *comm)
{
    static const struct check_rule rule = {
        FINDING_FATAL, "thread-collective-race",
        "Order the threads' calls in the same way in all ranks, or give each thread a "
        "communicator from MPI_Comm_dup."};
    if (!self || !lock_is_enabled())
        return;
    pthread_mutex_lock(&threads.mutex);
    LIST_FOR_EACH (at, &threads.inside) {
        if (THREAD_AT(at) == self || THREAD_AT(at)->collective_on != comm)
            continue;
        struct finding *finding = begin_race(&rule, THREAD_AT(at));
        if (finding)
            finding_end(
                finding,
                "two threads make collective calls on one communicator, window or file at once");
        await_end_of_job();
    }
    self->collective_on = comm;
    stay_findable(WITH_CLAIM);
    pthread_mutex_unlock(&threads.mutex);
}

/* A call nulls the handle of a request that it has freed, so a reused index is never met here. */
static bool share_a_request(const struct request_claim *one, const struct request_claim *other)
{
    for (int i = 0; other->count > 0 && i < MIN(one->count, COMPARED_REQUESTS); i++) {
        uint32_t index = one->active_at(one->handles, i);
        for (int j = 0; index && j < MIN(other->count, COMPARED_REQUESTS); j++)
            if (other->active_at(other->handles, j) == index)
                return true;
    }
    return false;
}

void check_thread_claim_requests(struct request_claim claim)
{
    static const struct check_rule rule = {FINDING_FATAL, "thread-request-race",
                                           "Let one thread wait for a request, or test it."};
    if (!self || !lock_is_enabled())
        return;
    pthread_mutex_lock(&threads.mutex);
    LIST_FOR_EACH (at, &threads.inside) {
        if (THREAD_AT(at) == self || !share_a_request(&claim, &THREAD_AT(at)->requests))
            continue;
        struct finding *finding = begin_race(&rule, THREAD_AT(at));
        if (finding)
            finding_end(finding, "two threads try to complete one request at once");
        await_end_of_job();
    }
    self->requests = claim;
    stay_findable(WITH_CLAIM);
    pthread_mutex_unlock(&threads.mutex);
}
