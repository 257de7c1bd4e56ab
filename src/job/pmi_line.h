/* The lines of PMI-1, for both of its ends: fields of the form name=value, in any order, between
 * spaces. Values hold neither spaces nor newlines, so bytes travel as hexadecimal. All pure. */
#ifndef JOB_PMI_LINE_H
#define JOB_PMI_LINE_H

#include "base/common.h"

enum { PMI_LINE_BYTES = 2048, PMI_FIELD_COUNT = 16 };

struct pmi_line {
    int count;
    struct {
        const char *name, *value;
    } fields[PMI_FIELD_COUNT];
};

/* Cuts `text` up in place. Words that are no fields, and fields past the limit, are passed over. */
void pmi_line_parse(char *text, struct pmi_line *line);

/* The empty string if the line has no such field. */
const char *pmi_line_field(const struct pmi_line *line, const char *name);

/* `text` has room for 2 * bytes + 1 characters. */
void hex_encode(const void *from, size_t bytes, char *text);

/* False unless `text` is exactly that many bytes in hexadecimal. */
bool hex_decode(const char *text, void *to, size_t bytes);

#endif
