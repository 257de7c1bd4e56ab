#include "os/line_copy.h"

#include "os/clock.h"

#include <stdlib.h>

#if defined(__x86_64__)

#include <immintrin.h>

enum {
    LOOP_LIMIT_BYTES = 512 * KIB, /* past the second-level cache, memcpy() knows best */
    STREAM_LEAST_BYTES = KIB,     /* for less, the wait for main memory outweighs its speed */
    TRIAL_LEAST_BYTES = 2 * KIB,

    /* The first trials come close together, and later ones cost under a hundredth of the time. */
    FIRST_TRIALS = 8,
    FIRST_PERIOD = 2,
    TRIAL_PERIOD = 64,
    LOPSIDED_PERIOD = 512,

    /* A lead is the difference of two times over their sum, in these units. */
    LEAD_UNIT = 1024,
    CLEAR_LEAD = LEAD_UNIT / 64,
    KERNEL_LEAD = LEAD_UNIT / 24,  /* it must also pay for pinning each page */
    LOPSIDED_LEAD = LEAD_UNIT / 3, /* one takes twice the other's time */
};

typedef void copy_method(char *to, const char *from, size_t bytes);

static struct copy_trials in_trials, out_trials;

/* Not memcpy(), which has a loop for short lengths, so that a trial would judge two methods. */
static void copy_by_string(char *to, const char *from, size_t bytes)
{
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
}

static ALWAYS_INLINE __attribute__((target("avx2"))) void move_line(char *to, const char *from)
{
    _mm256_storeu_si256((__m256i *)to, _mm256_loadu_si256((const __m256i *)from));
    _mm256_storeu_si256((__m256i *)to + 1, _mm256_loadu_si256((const __m256i *)from + 1));
}

/* Four places at once, since a prefetcher keeps only so many lines of one run on their way. From
 * another chiplet of a Zen 3 that gains a seventh, and the string instruction takes up to three
 * times as long. */
static __attribute__((target("avx2"))) void copy_by_vectors(char *to, const char *from,
                                                            size_t bytes)
{
    size_t part = line_copy_part_bytes(bytes);
    for (size_t at = 0; at < part; at += CACHE_LINE_BYTES) {
#pragma GCC unroll 4
        for (size_t i = 0; i < LINE_COPY_PARTS; i++)
            move_line(to + i * part + at, from + i * part + at);
    }
    /* The last line overlaps the one before. */
    for (size_t done = LINE_COPY_PARTS * part; done < bytes; done += CACHE_LINE_BYTES) {
        size_t at = MIN(done, bytes - CACHE_LINE_BYTES);
        move_line(to + at, from + at);
    }
}

static void copy_to_memory(char *to, const char *from, size_t bytes)
{
    size_t whole_bytes = bytes - bytes % CACHE_LINE_BYTES;
#pragma GCC unroll 4
    for (size_t i = 0; i < whole_bytes / sizeof(__m128i); i++)
        _mm_stream_si128((__m128i *)to + i, _mm_loadu_si128((const __m128i *)from + i));
    memory_copy(to + whole_bytes, from + whole_bytes, bytes - whole_bytes);
    /* These stores are not ordered by the release that publishes them. */
    _mm_sfence();
}

static int lead_of(const struct copy_trials *trials)
{
    return atomic_load_explicit(&trials->lead, memory_order_relaxed);
}

static bool trial_is_due(struct copy_trials *trials)
{
    unsigned countdown = atomic_load_explicit(&trials->countdown, memory_order_relaxed);
    if (LIKELY(countdown > 0))
        atomic_store_explicit(&trials->countdown, countdown - 1, memory_order_relaxed);
    return countdown == 0;
}

/* The clock, once all earlier loads and stores are done. */
static int64_t settled_now_ns(void)
{
    _mm_mfence();
    return clock_now_ns();
}

/* The methods take turns to go first, since the second half finds some lines prefetched. */
static NOINLINE void copy_as_trial(struct copy_trials *trials, copy_method *first,
                                   copy_method *second, char *to, const char *from, size_t bytes)
{
    unsigned count = atomic_load_explicit(&trials->count, memory_order_relaxed) + 1;
    bool is_swapped = count % 2;
    size_t half = bytes / 2 / CACHE_LINE_BYTES * CACHE_LINE_BYTES;
    int64_t start_ns = settled_now_ns();
    (is_swapped ? second : first)(to, from, half);
    int64_t middle_ns = settled_now_ns();
    (is_swapped ? first : second)(to + half, from + half, bytes - half);
    int64_t end_ns = settled_now_ns();

    int64_t saved_ns = (middle_ns - start_ns) - (end_ns - middle_ns);
    int sample = (int)((is_swapped ? -saved_ns : saved_ns) * LEAD_UNIT / (end_ns - start_ns + 1));
    int lead = lead_of(trials);
    lead += (sample - lead) / (int)MIN(MAX(count, 1), 2 * FIRST_TRIALS);
    unsigned period = count < FIRST_TRIALS        ? FIRST_PERIOD
                      : abs(lead) < LOPSIDED_LEAD ? TRIAL_PERIOD
                                                  : LOPSIDED_PERIOD;
    atomic_store_explicit(&trials->lead, lead, memory_order_relaxed);
    atomic_store_explicit(&trials->count, count, memory_order_relaxed);
    /* An odd period and an even one in turn, so that no piece of a repeated message is favoured. */
    atomic_store_explicit(&trials->countdown, period - count % 4 / 2, memory_order_relaxed);
}

/* Where the string instruction wins it wins by a little, and where it loses it can lose by much. */
static copy_method *best_method(const struct copy_trials *trials)
{
    bool is_tried = atomic_load_explicit(&trials->count, memory_order_relaxed) >= FIRST_TRIALS;
    return is_tried && lead_of(trials) < -CLEAR_LEAD ? copy_by_string : copy_by_vectors;
}

static ALWAYS_INLINE void copy_long(struct copy_trials *trials, char *to, const char *from,
                                    size_t bytes)
{
    if (bytes > LOOP_LIMIT_BYTES || !__builtin_cpu_supports("avx2"))
        memcpy(to, from, bytes);
    else if (bytes >= 2 * LINE_COPY_LEAST_BYTES && UNLIKELY(trial_is_due(trials)))
        copy_as_trial(trials, copy_by_string, copy_by_vectors, to, from, bytes);
    else
        best_method(trials)(to, from, bytes);
}

NOINLINE void line_copy_long_in(void *to, const void *from, size_t bytes)
{
    copy_long(&in_trials, to, from, bytes);
}

NOINLINE void line_copy_long_out(void *to, const void *from, size_t bytes)
{
    copy_long(&out_trials, to, from, bytes);
}

static void copy_to_cache(char *to, const char *from, size_t bytes)
{
    if (bytes < LINE_COPY_LEAST_BYTES || !__builtin_cpu_supports("avx2"))
        memcpy(to, from, bytes);
    else
        best_method (&in_trials)(to, from, bytes);
}

NOINLINE void line_copy_over(struct copy_trials *trials, void *to, const void *from, size_t bytes)
{
    if (bytes >= TRIAL_LEAST_BYTES && UNLIKELY(trial_is_due(trials)))
        copy_as_trial(trials, copy_to_cache, copy_to_memory, to, from, bytes);
    else if (bytes >= STREAM_LEAST_BYTES && lead_of(trials) > 0)
        copy_to_memory(to, from, bytes);
    else
        line_copy_in(to, from, bytes);
}

bool line_copy_favours_kernel(void)
{
    return !__builtin_cpu_supports("avx2") ||
           (best_method(&out_trials) == copy_by_string && lead_of(&out_trials) < -KERNEL_LEAD);
}

#else

void line_copy_long_in(void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

void line_copy_long_out(void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

void line_copy_over(struct copy_trials *trials, void *to, const void *from, size_t bytes)
{
    (void)trials;
    memcpy(to, from, bytes);
}

bool line_copy_favours_kernel(void)
{
    return true;
}

#endif
