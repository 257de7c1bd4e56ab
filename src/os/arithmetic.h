/* What differs between processors and compilers for arithmetic on arrays. */
#ifndef OS_ARITHMETIC_H
#define OS_ARITHMETIC_H

#include "base/common.h"

/* A WIDE_VECTORS function may run only where processor_has_wide_vectors(). It gets no fused
 * multiply-add, so that it gives the same bits as its plain twin. `quad` is IEEE binary128. */
#if defined(__x86_64__)
#define WIDE_VECTORS __attribute__((target("avx2")))
__extension__ typedef __float128 quad;
#else
#define WIDE_VECTORS
typedef long double quad;
#endif

__extension__ typedef __int128 int128;
__extension__ typedef unsigned __int128 uint128;

/* Put before a loop in which no iteration touches what another writes. */
#if defined(__clang__)
#define INDEPENDENT_ITERATIONS _Pragma("clang loop vectorize(assume_safety) unroll(disable)")
#else
#define INDEPENDENT_ITERATIONS _Pragma("GCC ivdep")
#endif

enum { PROCESSOR_IS_BIG_ENDIAN = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ };

bool processor_has_wide_vectors(void);

#endif
