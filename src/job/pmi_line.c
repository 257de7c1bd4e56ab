#include "job/pmi_line.h"

#include <string.h>

static const char hex_digits[] = "0123456789abcdef";

void pmi_line_parse(char *text, struct pmi_line *line)
{
    line->count = 0;
    while (text && line->count < PMI_FIELD_COUNT) {
        char *value = strsep(&text, " \r\n");
        const char *name = strsep(&value, "=");
        if (value) {
            line->fields[line->count].name = name;
            line->fields[line->count++].value = value;
        }
    }
}

const char *pmi_line_field(const struct pmi_line *line, const char *name)
{
    for (int at = 0; at < line->count; at++)
        if (strcmp(line->fields[at].name, name) == 0)
            return line->fields[at].value;
    return "";
}

void hex_encode(const void *from, size_t bytes, char *text)
{
    const unsigned char *in = from;
    for (size_t at = 0; at < bytes; at++) {
        *text++ = hex_digits[in[at] / 16];
        *text++ = hex_digits[in[at] % 16];
    }
    *text = '\0';
}

static int hex_value(char digit)
{
    return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

bool hex_decode(const char *text, void *to, size_t bytes)
{
    if (strspn(text, hex_digits) != 2 * bytes || text[2 * bytes])
        return false;
    unsigned char *out = to;
    for (size_t at = 0; at < bytes; at++)
        out[at] = (unsigned char)(16 * hex_value(text[2 * at]) + hex_value(text[2 * at + 1]));
    return true;
}
