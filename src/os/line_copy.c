#include "os/line_copy.h"

#if defined(__x86_64__)

#include <immintrin.h>

enum { STEP_BYTES = 2 * CACHE_LINE_BYTES };

/* Past the second-level cache, memcpy() knows best. */
#define LOOP_LIMIT_BYTES (512 * KIB)

/* On Zen 4, the string instruction in memcpy() takes 1.4 times as long as vector moves to fetch
 * lines from another chiplet, and taking lines back from another core costs more than going
 * through memory. Other makes are left to memcpy(), for want of measurements. */
static bool is_zen(void)
{
    return __builtin_cpu_is("amd") && __builtin_cpu_supports("avx2");
}

/* The last step overlaps the one before. */
static __attribute__((target("avx2"))) void copy_by_vectors(char *to, const char *from,
                                                            size_t bytes)
{
    for (size_t done = 0; done < bytes; done += STEP_BYTES) {
        size_t at = MIN(done, bytes - STEP_BYTES);
#pragma GCC unroll 4
        for (size_t i = 0; i < STEP_BYTES / sizeof(__m256i); i++)
            _mm256_storeu_si256((__m256i *)(to + at) + i,
                                _mm256_loadu_si256((const __m256i *)(from + at) + i));
    }
}

NOINLINE void line_copy_long(void *to, const void *from, size_t bytes)
{
    if (bytes <= LOOP_LIMIT_BYTES && is_zen())
        copy_by_vectors(to, from, bytes);
    else
        memcpy(to, from, bytes);
}

bool line_copy_gains_from_memory(void)
{
    return is_zen();
}

NOINLINE void line_copy_to_memory(void *to, const void *from, size_t bytes)
{
    size_t whole_bytes = bytes - bytes % CACHE_LINE_BYTES;
#pragma GCC unroll 4
    for (size_t i = 0; i < whole_bytes / sizeof(__m128i); i++)
        _mm_stream_si128((__m128i *)to + i, _mm_loadu_si128((const __m128i *)from + i));
    memory_copy((char *)to + whole_bytes, (const char *)from + whole_bytes, bytes - whole_bytes);
    /* These stores are not ordered by the release that publishes them. */
    _mm_sfence();
}

#else

void line_copy_long(void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

bool line_copy_gains_from_memory(void)
{
    return false;
}

void line_copy_to_memory(void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

#endif
