#include "os/words.h"

#include "os/clock.h"

#include <limits.h>
#include <string.h>
#include <strings.h>

enum { COMPARED_LETTERS = 64 };

static const char blanks[] = " \t\r\n";

struct unit {
    const char *spellings;
    uint64_t scale;
};

int words_choose(const char *text, const char *choices)
{
    text += strspn(text, blanks);
    size_t length = strlen(text);
    while (length > 0 && strchr(blanks, text[length - 1]))
        length--;
    for (int place = 0;; place++) {
        size_t choice_length = strcspn(choices, "|");
        if (choice_length == length && strncasecmp(text, choices, length) == 0)
            return place;
        if (!choices[choice_length])
            return -1;
        choices += choice_length + 1;
    }
}

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

static bool parse_quantity(const char *text, const struct unit *units, size_t unit_count,
                           uint64_t *quantity)
{
    text += strspn(text, blanks);
    if (!is_digit(text[*text == '.']))
        return false;
    uint64_t whole = 0;
    for (; is_digit(*text); text++) {
        if (whole > INT64_MAX / 10)
            return false;
        whole = 10 * whole + (uint64_t)(*text - '0');
    }
    double fraction = 0;
    if (*text == '.') {
        size_t digits = strspn(++text, "0123456789");
        for (size_t at = digits; at > 0; at--)
            fraction = (fraction + (text[at - 1] - '0')) / 10;
        text += digits;
    }
    for (const struct unit *unit = units; unit < units + unit_count; unit++) {
        if (words_choose(text, unit->spellings) < 0)
            continue;
        /* "16.384" is more likely sixteen thousand than a part of a byte. */
        if (whole >= INT64_MAX / unit->scale || (unit->scale == 1 && fraction > 0))
            return false;
        *quantity = whole * unit->scale + (uint64_t)(fraction * (double)unit->scale + 0.5);
        return true;
    }
    return false;
}

bool words_parse_size(const char *text, size_t *bytes)
{
    static const struct unit units[] = {
        {"|b|byte|bytes", 1}, {"k|ki|kb|kib", KIB},       {"m|mi|mb|mib", MIB},
        {"g|gi|gb|gib", GIB}, {"t|ti|tb|tib", KIB * GIB},
    };
    uint64_t quantity;
    if (!parse_quantity(text, units, COUNT_OF(units), &quantity))
        return false;
    *bytes = quantity;
    return true;
}

bool words_parse_duration(const char *text, int64_t *ns)
{
    static const struct unit units[] = {
        {"ms", MILLISECOND_NS},
        {"|s|sec|second|seconds", SECOND_NS},
        {"m|min|minute|minutes", 60 * SECOND_NS},
        {"h|hour|hours", 3600 * SECOND_NS},
    };
    uint64_t quantity;
    /* Half the range, so that adding the clock to it cannot overflow. */
    if (!parse_quantity(text, units, COUNT_OF(units), &quantity) || quantity > INT64_MAX / 2)
        return false;
    *ns = (int64_t)quantity;
    return true;
}

bool words_parse_count(const char *text, int *count)
{
    static const struct unit none = {"", 1};
    uint64_t quantity;
    if (strchr(text, '.') || !parse_quantity(text, &none, 1, &quantity) || quantity > INT_MAX)
        return false;
    *count = (int)quantity;
    return true;
}

bool words_parse_switch(const char *text, bool *on)
{
    int place = words_choose(text, "off|on|no|yes|false|true|0|1");
    if (place >= 0)
        *on = place % 2;
    return place >= 0;
}

int words_distance(const char *one, const char *other)
{
    int columns = (int)strnlen(other, COMPARED_LETTERS);
    int row[COMPARED_LETTERS + 1] = {0};
    for (int column = 0; column <= columns; column++)
        row[column] = column;
    for (int line = 0; line < COMPARED_LETTERS && one[line]; line++) {
        int diagonal = row[0]++;
        for (int column = 0; column < columns; column++) {
            int changed = diagonal + (strncasecmp(&one[line], &other[column], 1) != 0);
            int added_or_dropped = MIN(row[column], row[column + 1]) + 1;
            diagonal = row[column + 1];
            row[column + 1] = MIN(changed, added_or_dropped);
        }
    }
    return row[columns];
}
