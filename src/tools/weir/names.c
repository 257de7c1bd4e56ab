#include "tools/weir/names.h"

#include "base/map.h"
#include "base/memory.h"
#include "os/clock.h"
#include "os/debug_info.h"

#include <locale.h>
#include <stdio.h>
#include <wchar.h>
#include <wctype.h>

static struct map by_stack, by_words; /* by hash */

void names_start(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    debug_info_keep_files();
}

char *name_clean(char *name)
{
    for (char *at = name, *end = name + strlen(name); at < end;) {
        wchar_t letter;
        ssize_t bytes = (ssize_t)mbrtowc(&letter, at, (size_t)(end - at), &(mbstate_t){0});
        if (bytes > 0 && iswprint((wint_t)letter))
            at += bytes;
        else
            *at++ = '?';
    }
    return name;
}

const struct named_stack *name_of_stack(const struct stack *stack)
{
    uint64_t key = hash_bytes(stack, sizeof *stack);
    struct named_stack *known = map_get(&by_stack, key), named;
    if (known)
        return known;
    stack_name(stack, &named);
    for (int at = 0; at < named.frame_count; at++)
        name_clean(named.frames[at]);
    name_clean(named.call);
    name_clean(named.source);
    uint64_t words_key = hash_bytes(&named, sizeof named);
    if (!(known = map_get(&by_words, words_key)))
        map_set(&by_words, words_key, known = memory_duplicate(&named, sizeof named));
    map_set(&by_stack, key, known);
    return known;
}

struct amount_text time_text(int64_t ns)
{
    struct amount_text text;
    int minutes = (int)(ns / SECOND_NS / 60);
    if (ns < SECOND_NS)
        snprintf(text.chars, sizeof text.chars, "%d ms", (int)(ns / MILLISECOND_NS));
    else if (minutes < 2)
        snprintf(text.chars, sizeof text.chars, "%.1f s", (double)ns / SECOND_NS);
    else if (minutes < 120)
        snprintf(text.chars, sizeof text.chars, "%d min", minutes);
    else
        snprintf(text.chars, sizeof text.chars, "%d h %02d", minutes / 60, minutes % 60);
    return text;
}

struct amount_text count_text(double count)
{
    struct amount_text text;
    const char *unit = " kMGTP";
    for (; count >= (*unit == ' ' ? 10000 : 1000) && unit[1]; unit++)
        count /= 1000;
    if (*unit == ' ')
        snprintf(text.chars, sizeof text.chars, "%.0f", count);
    else
        snprintf(text.chars, sizeof text.chars, "%.1f%c", count, *unit);
    return text;
}
