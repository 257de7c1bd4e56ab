#include "base/text.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

void text_add(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t added = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (text->length + added >= text->capacity) {
        text->capacity = 2 * (text->length + added) + 1;
        text->chars = memory_resize(text->chars, text->capacity, 1);
    }
    va_start(arguments, format);
    vsnprintf(text->chars + text->length, added + 1, format, arguments);
    va_end(arguments);
    text->length += added;
}

void text_make_printable(char *chars)
{
    for (unsigned char *at = (unsigned char *)chars; *at; at++) {
        bool c1_control = at[0] == 0xc2 && at[1] >= 0x80 && at[1] <= 0x9f; /* in UTF-8 */
        if (c1_control)
            at[1] = '?';
        if (c1_control || *at < ' ' || *at == 0x7f)
            *at = '?';
    }
}

struct size_text size_text(uint64_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    struct size_text text;
    if (bytes < KIB) {
        snprintf(text.chars, sizeof text.chars, "%" PRIu64 " byte%s", bytes, bytes == 1 ? "" : "s");
        return text;
    }
    size_t unit = 0;
    double amount = (double)bytes / KIB;
    for (; amount >= KIB; unit++)
        amount /= KIB;
    int decimals = amount == (double)(int)amount ? 0 : 1;
    snprintf(text.chars, sizeof text.chars, "%.*f %s", decimals, amount, units[unit]);
    return text;
}
