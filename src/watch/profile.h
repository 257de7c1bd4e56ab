/* What a rank records for the job's report. It has a fixed size, however long the job runs, and
 * lies in shared memory, so it outlives a crash. Only its rank writes it, and takes no lock: a
 * reader may see one count a little ahead of another. */
#ifndef WATCH_PROFILE_H
#define WATCH_PROFILE_H

#include "os/place.h"
#include "stall/record.h"

enum {
    PROFILE_SITE_LIMIT = 1024, /* the last stands for all that come after */
    PROFILE_MODULE_LIMIT = 32,
    PROFILE_TARGET_LIMIT = 512, /* in a larger job, neighbouring ranks are counted together */
    PROFILE_SIZE_COUNT = 48,
    PROFILE_SAMPLE_LIMIT = 256,
    PROFILE_ENDING_BYTES = 4096,
};

/* The rank that has had most of some time, if any has had more than half: the majority vote of
 * Boyer and Moore. */
struct blame {
    int64_t total_ns;
    int64_t lead_ns; /* it has had at least this much */
    int32_t process;
};

/* A place in the program that calls MPI. */
struct site {
    uint64_t calls;
    uint32_t until_timed, weight; /* a quick call is timed now and then, and stands for the rest */
    int64_t busy_ns;              /* in the call, but for `waited` */
    struct blame waited;          /* for others, past the first microseconds */
    struct blame held_back;       /* its sends lacked credit or room */
    int32_t spilled_to;           /* plus 1: its messages went to that rank's disk */
    uint32_t module;
    uint64_t address; /* as in struct place */
    char call[NAME_BYTES];

    /* A place in a library has one more site for each place in the program that has led to waiting
     * there. That site has the time, and no calls. */
    bool has_callers; /* it is a library's own site */
    struct {
        uint32_t kind, module; /* as in struct stack_frame; module 0 if there is none */
        uint64_t address;
        char function[32];
    } caller;
};

struct tally {
    uint64_t messages, bytes;
};

/* The most that was held at any time in one step of the run. */
struct usage_sample {
    uint64_t unexpected_bytes, spill_bytes;
};

static inline struct usage_sample usage_larger(struct usage_sample a, struct usage_sample b)
{
    return (struct usage_sample){MAX(a.unexpected_bytes, b.unexpected_bytes),
                                 MAX(a.spill_bytes, b.spill_bytes)};
}

/* Later kinds say more about a job than earlier ones. */
enum ending_kind {
    ENDING_NONE,
    ENDING_SUSPECTED,
    ENDING_FINISHED, /* with the warning about unreceived messages, if any, as its text */
    ENDING_STUCK,    /* a proven deadlock, with the job still alive */
    ENDING_ABORTED,
    ENDING_DEADLOCKED,
    ENDING_KIND_COUNT,
};

struct profile {
    int64_t run_ns;
    uint32_t target_shift, site_count, module_count, sample_count;
    int32_t process_count;
    int64_t step_ns;                        /* doubles whenever the samples are full */
    struct tally sizes[PROFILE_SIZE_COUNT]; /* by profile_size_class() */
    struct tally targets[PROFILE_TARGET_LIMIT];
    struct usage_sample samples[PROFILE_SAMPLE_LIMIT];
    uint32_t ending;
    char ending_text[PROFILE_ENDING_BYTES];
    char modules[PROFILE_MODULE_LIMIT][sizeof(struct place){0}.module]; /* the first is empty */
    struct site sites[PROFILE_SITE_LIMIT];
};

/* Class 0 is empty messages, and class n those of up to 2^(n-1) bytes. */
static inline unsigned profile_size_class(uint64_t bytes)
{
    unsigned class = bytes < 2 ? (unsigned)bytes : 65U - (unsigned)__builtin_clzll(bytes - 1);
    return MIN(class, PROFILE_SIZE_COUNT - 1U);
}

static inline unsigned profile_target_shift(int process_count)
{
    unsigned shift = 0;
    while ((process_count - 1) >> shift >= PROFILE_TARGET_LIMIT)
        shift++;
    return shift;
}

static inline void profile_count_message(struct profile *profile, int process, size_t bytes)
{
    /* A message to another job counts only by its size. */
    int target = MIN(process >> profile->target_shift, PROFILE_TARGET_LIMIT - 1);
    struct tally *tallies[] = {&profile->sizes[profile_size_class(bytes)],
                               &profile->targets[target]};
    for (int i = 0; i <= (process < profile->process_count); i++) {
        tallies[i]->messages++;
        tallies[i]->bytes += bytes;
    }
}

static inline bool ending_is_final(enum ending_kind kind)
{
    return kind == ENDING_FINISHED || kind >= ENDING_ABORTED;
}

/* The profile must be all zeros. */
void profile_init(struct profile *profile, int process_count);

/* `peak` is the most that was held since the last call; `until_now` what was held at that call. */
void profile_add_sample(struct profile *profile, int64_t run_ns, struct usage_sample until_now,
                        struct usage_sample peak);

void profile_note_ending(struct profile *profile, enum ending_kind kind, const char *text);

/* A negative process is nobody in particular. */
void blame_add(struct blame *blame, int process, int64_t ns);

/* A copy that is safe to use, whatever the source held. */
void profile_read(const struct profile *profile, int process_count, struct profile *copy);

#endif
