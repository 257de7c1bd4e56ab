#include "stall/record.h"

#include "base/text.h"

bool wait_record_check(const struct wait_record *record, size_t bytes, int process_count)
{
    if (bytes < offsetof(struct wait_record, edges) || record->edge_count > EDGE_LIMIT ||
        bytes != wait_record_bytes(record))
        return false;
    for (uint32_t i = 0; i < record->edge_count; i++) {
        const struct wait_edge *edge = &record->edges[i];
        if (edge->first < 0 || edge->stride < 1 || edge->stride > process_count)
            return false;
    }
    return true;
}

static void clean(char *text, size_t text_bytes)
{
    text[text_bytes - 1] = '\0';
    text_make_printable(text);
}

void wait_description_clean(struct wait_description *description)
{
    clean(description->call, sizeof description->call);
    clean(description->arguments, sizeof description->arguments);
    clean(description->remark, sizeof description->remark);
    clean(description->trouble, sizeof description->trouble);
    clean(description->collective.name, sizeof description->collective.name);
    stack_clean(&description->stack);
}
