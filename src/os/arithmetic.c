#include "os/arithmetic.h"

#if defined(__x86_64__)
#include <cpuid.h>

/* __builtin_cpu_supports() would ask while the library loads, and in a virtual machine each CPUID
 * is a trap. Most short jobs never need the answer. */
static COLD bool has_avx2(void)
{
    enum { VECTOR_STATES = 6 }; /* in XCR0: the kernel saves both halves of the registers */
    unsigned a = 0;
    unsigned b = 0;
    unsigned c = 0;
    unsigned d = 0;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE))
        return false;
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    if ((a & VECTOR_STATES) != VECTOR_STATES)
        return false;
    return __get_cpuid_count(7, 0, &a, &b, &c, &d) && (b & bit_AVX2);
}

bool processor_has_wide_vectors(void)
{
    static enum { UNASKED, NARROW, WIDE } vectors;
    if (UNLIKELY(vectors == UNASKED))
        vectors = has_avx2() ? WIDE : NARROW;
    return vectors == WIDE;
}
#else
bool processor_has_wide_vectors(void)
{
    return false;
}
#endif
