/* Text for people: a growing string, and the wording of sizes. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include "base/common.h"

/* All zeros is an empty text. The owner frees `chars`. */
struct text {
    char *chars;
    size_t length, capacity;
};

void text_add(struct text *text, const char *format, ...) PRINTF_LIKE(2, 3);

/* Replaces control characters with '?', so that a name from a user cannot drive a terminal. */
void text_make_printable(char *chars);

/* "512 bytes", "1.5 MiB". Returned by value: `printf("%s", size_text(bytes).chars)`. */
struct size_text {
    char chars[24];
};
struct size_text size_text(uint64_t bytes);

#endif
