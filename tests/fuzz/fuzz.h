/* What each fuzz target gives to libFuzzer, or to replay.c. A fault is a failed assertion or a
 * sanitizer's report. */
#ifndef FUZZ_FUZZ_H
#define FUZZ_FUZZ_H

#include "base/memory.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes);

/* The input as a string. The caller frees it. */
static inline char *fuzz_text(const uint8_t *data, size_t bytes)
{
    char *text = memory_zeroed(bytes + 1, 1);
    memory_copy(text, data, bytes);
    return text;
}

#endif
