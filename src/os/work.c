#include "os/work.h"

#include "base/map.h"
#include "base/memory.h"
#include "os/clock.h"

#include <sys/resource.h>

/* A stretch of processor time counts as work if it is longer than waiting alone could explain: a
 * turn of a loop in an interpreter; the same with a change of process; or a sleep and a waking. */
#define TURN_NS (3 * MICROSECOND_NS)
#define SWITCH_NS (25 * MICROSECOND_NS)
#define WAKING_NS (200 * MICROSECOND_NS)

/* A loop may poll for many things before it gets to its work. */
enum { SAMPLE_CALLS = 2048 };
#define SAMPLE_PROCESSOR_NS (20 * MILLISECOND_NS)

#define ABANDONED_AFTER_NS (2 * SECOND_NS)
#define SURVEY_EVERY_NS (200 * MILLISECOND_NS)

/* Caches go cold during a long sleep, which makes the waking dearer. */
static int64_t waking_cost_ns(int64_t slept_ns)
{
    return WAKING_NS + MIN(slept_ns, SECOND_NS) / 2000;
}

struct thread_record {
    struct thread_usage usage; /* at the latest survey */
    int64_t polls_until_ns;
};

static struct map records; /* by thread id */

static struct thread_record *record_of(int id)
{
    struct thread_record *record = map_get(&records, (uint64_t)id);
    if (!record)
        map_set(&records, (uint64_t)id, record = memory_zeroed(1, sizeof *record));
    return record;
}

/* Samples. */

struct usage_reading {
    int64_t processor_ns;
    long sleeps, preemptions;
    long growth; /* pages touched for the first time, and blocks read or written */
};

static _Thread_local struct sample {
    unsigned generation; /* the sample is open if this is `sampling.generation` */
    bool is_in_gap, is_work, has_slept;
    int call_count;
    int64_t period_ns, end_ns, marked_ns;
    struct usage_reading usage; /* at `marked_ns` */
    int64_t first_processor_ns, gaps_ns, work_ns;
} sample;

static struct {
    _Atomic unsigned generation;
    int open_count;
    int64_t abandoned_ns;
    int64_t idle_ns, last_idle_ns; /* the latest run of samples with no work: its length and end */
} sampling = {.generation = 1};

void (*work_on_sampling)(void);

static struct usage_reading read_usage(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return (struct usage_reading){clock_read_ns(CLOCK_THREAD_CPUTIME_ID), usage.ru_nvcsw,
                                  usage.ru_nivcsw,
                                  usage.ru_minflt + usage.ru_inblock + usage.ru_oublock};
}

static bool sample_is_open(void)
{
    return sample.generation == sampling.generation;
}

static void set_open_count(int count)
{
    sampling.open_count = count;
    if (work_on_sampling)
        work_on_sampling();
}

bool work_is_sampling(void)
{
    return sampling.open_count > 0;
}

void work_note_poll(int64_t now_ns, int64_t period_ns)
{
    if (now_ns < sample.end_ns || sample_is_open())
        return;
    record_of(thread_id())->polls_until_ns = now_ns + 2 * period_ns;
    sample = (struct sample){sampling.generation, .period_ns = period_ns,
                             .end_ns = now_ns + period_ns, .usage = read_usage()};
    sample.first_processor_ns = sample.usage.processor_ns;
    sample.marked_ns = clock_now_ns();
    sampling.abandoned_ns = sample.end_ns + ABANDONED_AFTER_NS;
    set_open_count(sampling.open_count + 1);
}

/* Brings the usage up to now, and returns the wall time since the last mark. A thread cannot have
 * lost the processor in a short span, so only a long one costs system calls. */
static int64_t mark(void)
{
    int64_t span_ns = clock_now_ns() - sample.marked_ns;
    if (span_ns < TURN_NS) {
        sample.usage.processor_ns += span_ns;
        sample.marked_ns += span_ns;
    } else {
        sample.usage = read_usage();
        sample.marked_ns = clock_now_ns();
    }
    return span_ns;
}

void work_enter_call(void)
{
    if (!sample_is_open() || !sample.is_in_gap)
        return;
    sample.is_in_gap = false;
    struct usage_reading before = sample.usage;
    int64_t span_ns = mark();
    int64_t used_ns = MIN(MAX(sample.usage.processor_ns - before.processor_ns, 0), span_ns);
    int64_t least_ns = sample.usage.growth != before.growth             ? 0
                       : sample.usage.sleeps != before.sleeps           ? waking_cost_ns(span_ns)
                       : sample.usage.preemptions != before.preemptions ? SWITCH_NS
                                                                        : TURN_NS;
    sample.call_count++;
    sample.has_slept |= sample.usage.sleeps != before.sleeps;
    sample.gaps_ns += used_ns;
    sample.work_ns += used_ns >= least_ns ? used_ns : 0;
}

void work_leave_call(void)
{
    if (!sample_is_open())
        return;
    mark();
    sample.is_in_gap = true;
}

void work_note(void)
{
    sample.is_work |= sample_is_open();
}

/* A sample that is late, and not for having slept, is that of a thread that the host starves. The
 * time in which it could not run says nothing about it. */
static void extend_idle_run(void)
{
    int64_t span_ns = sampling.last_idle_ns ? sample.marked_ns - sampling.last_idle_ns : 0;
    sampling.idle_ns += sample.has_slept ? span_ns : MIN(span_ns, 2 * sample.period_ns);
    sampling.last_idle_ns = sample.marked_ns;
}

void work_review(void)
{
    if (!sample_is_open()) {
        /* A sampled thread may end, or never call again. */
        if (sampling.open_count > 0 && clock_now_ns() > sampling.abandoned_ns) {
            sampling.generation++;
            set_open_count(0);
        }
        return;
    }
    int64_t used_ns = sample.usage.processor_ns - sample.first_processor_ns;
    bool is_complete = sample.call_count >= SAMPLE_CALLS || used_ns >= SAMPLE_PROCESSOR_NS ||
                       (sample.has_slept && sample.marked_ns >= sample.end_ns);
    if (!sample.is_work && !is_complete)
        return;

    /* Interrupts lengthen a few gaps of any loop. */
    if (sample.is_work || (2 * sample.work_ns > sample.gaps_ns && 20 * sample.work_ns > used_ns))
        sampling.idle_ns = sampling.last_idle_ns = 0;
    else
        extend_idle_run();
    sample.generation = 0;
    set_open_count(sampling.open_count - 1);
}

int64_t work_absent_from_polls_ns(int64_t since_ns)
{
    return MIN(sampling.idle_ns, MAX(sampling.last_idle_ns - since_ns, 0));
}

/* Other threads. */

static bool has_worked(struct thread_usage before, struct thread_usage now, int64_t span_ns)
{
    int64_t used_ns = now.processor_ns - before.processor_ns;
    long sleeps = now.sleeps - before.sleeps;
    if (now.is_served || (now.is_runnable && sleeps == 0))
        return true; /* however little of a processor it has had */

    /* Only another thread wakes a parked one, and so hands it work, be the pieces ever so small. */
    if (now.activity == THREADS_PARKED && used_ns > MILLISECOND_NS)
        return true;
    sleeps = MAX(sleeps, 1);
    return used_ns > span_ns / 8 || used_ns / sleeps > waking_cost_ns(span_ns / sleeps);
}

static void forget_all_but(struct thread_set threads)
{
    struct map kept = {0};
    for (int i = 0; i < threads.count; i++) {
        map_set(&kept, (uint64_t)threads.ids[i], record_of(threads.ids[i]));
        map_remove(&records, (uint64_t)threads.ids[i]);
    }
    for (size_t i = 0; i < records.capacity; i++)
        free(records.entries[i].value);
    map_destroy(&records);
    records = kept;
}

struct work_survey work_survey_threads(struct thread_set waiting, int64_t now_ns)
{
    static struct work_survey survey;
    static int64_t surveyed_ns, worked_ns;
    if (surveyed_ns && now_ns - surveyed_ns < SURVEY_EVERY_NS)
        return survey;

    struct thread_set threads = threads_list_of_program();
    forget_all_but(threads);
    survey = (struct work_survey){0};
    for (int i = 0; i < threads.count; i++) {
        int id = threads.ids[i];
        struct thread_record *record = record_of(id);
        struct thread_usage before = record->usage;
        record->usage = thread_read_usage(id);
        if (id == thread_id() || thread_set_has(waiting, id) || now_ns < record->polls_until_ns)
            continue;
        if (!surveyed_ns || has_worked(before, record->usage, now_ns - surveyed_ns))
            worked_ns = now_ns;
        survey.count++;
        survey.activity = MAX(survey.activity, record->usage.activity);
    }
    free(threads.ids);
    surveyed_ns = now_ns;
    survey.absent_ns = worked_ns ? now_ns - worked_ns : INT64_MAX;
    return survey;
}
