#include "stall/wait_for.h"

#include "stall/record.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct origin call_origin;

void wait_for_init(struct wait_for *wait_for, bool telling)
{
    memset(wait_for, 0, offsetof(struct wait_for, description.stack.frames));
    memset(&wait_for->record, 0, offsetof(struct wait_record, edges));
    wait_for->telling = telling;
}

void wait_for_any(struct wait_for *wait_for)
{
    wait_for->mode |= EDGE_ALTERNATIVE;
}

void wait_for_begin_background(struct wait_for *wait_for)
{
    wait_for->mode = EDGE_ALTERNATIVE | EDGE_BACKGROUND;
    wait_for->telling = false;
}

static bool covers(const struct wait_edge *old, const struct wait_edge *edge)
{
    if (old->flags != edge->flags)
        return false;
    if (edge->first == edge->last && (edge->flags & EDGE_EACH))
        return old->first <= edge->first && edge->first <= old->last;
    return old->first == edge->first && old->last == edge->last && old->stride == edge->stride;
}

/* With no room, a requirement is left out and an alternative becomes "anybody": either way the rank
 * seems less stuck than it is. */
static void add(struct wait_for *wait_for, struct wait_edge edge, bool may_merge)
{
    struct wait_record *record = &wait_for->record;
    edge.flags |= wait_for->mode;
    for (uint32_t i = record->edge_count; may_merge && i-- > 0;) {
        struct wait_edge *old = &record->edges[i];
        bool joined = i + 1 < record->edge_count && (old[1].flags & EDGE_JOINED);
        if (!joined && covers(old, &edge))
            return;
        if (old->flags == edge.flags && (edge.flags & EDGE_EACH) && old->last + 1 == edge.first) {
            old->last = edge.last;
            return;
        }
    }
    if (record->edge_count < EDGE_LIMIT - 1)
        record->edges[record->edge_count++] = edge;
    else if (record->edge_count < EDGE_LIMIT && (edge.flags & EDGE_ALTERNATIVE))
        record->edges[record->edge_count++] = (struct wait_edge){0, INT32_MAX, 1, wait_for->mode};
    else if (edge.flags & EDGE_BUFFERING && edge.flags & EDGE_ALTERNATIVE)
        record->edges[EDGE_LIMIT - 1].flags |= EDGE_BUFFERING;
}

void wait_for_process(struct wait_for *wait_for, int process)
{
    add(wait_for, (struct wait_edge){process, process, 1, EDGE_EACH}, true);
}

void wait_for_buffering(struct wait_for *wait_for, int process)
{
    add(wait_for, (struct wait_edge){process, process, 1, EDGE_EACH | EDGE_BUFFERING}, true);
}

void wait_for_member(struct wait_for *wait_for, const struct rank_map *group)
{
    int least = INT32_MAX, greatest = 0;
    int step = group->processes ? 1 : MAX(group->size - 1, 1); /* even spacing: the ends will do */
    for (int rank = 0; rank < group->size; rank += step) {
        least = MIN(least, rank_map_process(group, rank));
        greatest = MAX(greatest, rank_map_process(group, rank));
    }
    if (!group->processes) {
        add(wait_for,
            (struct wait_edge){least, greatest, MAX(MAX(group->stride, -group->stride), 1), 0},
            true);
    } else if (wait_for->record.edge_count + (uint32_t)group->size >= EDGE_LIMIT) {
        add(wait_for, (struct wait_edge){least, greatest, 1, 0}, true);
    } else {
        for (int rank = 0; rank < group->size; rank++) {
            int process = group->processes[rank];
            add(wait_for, (struct wait_edge){process, process, 1, rank ? EDGE_JOINED : 0}, false);
        }
    }
}

void wait_for_background_work(struct wait_for *wait_for)
{
    if (!(wait_for->mode & EDGE_BACKGROUND))
        wait_for->record.flags |= RECORD_AWAITS_BACKGROUND;
}

void wait_for_reply(struct wait_for *wait_for, int process)
{
    wait_for_process(wait_for, process);
    wait_for->record.flags |= RECORD_AWAITS_REPLY;
}

void wait_for_hold(struct wait_for *wait_for)
{
    wait_for->record.flags |= RECORD_HELD;
}

void wait_for_unknown(struct wait_for *wait_for)
{
    wait_for->record.flags |= RECORD_UNKNOWN;
}

void wait_for_outsider(struct wait_for *wait_for)
{
    wait_for->record.flags |= RECORD_UNKNOWN | RECORD_AWAITS_OUTSIDER;
}

static void append(char *text, size_t text_bytes, const char *format, va_list arguments)
{
    size_t length = strlen(text);
    vsnprintf(text + length, text_bytes - length, format, arguments);
}

void wait_for_set_prefix(struct wait_for *wait_for, const char *format, ...)
{
    if (!wait_for->telling || wait_for->description.arguments[0])
        return;
    va_list arguments;
    va_start(arguments, format);
    append(wait_for->description.arguments, sizeof wait_for->description.arguments, format,
           arguments);
    va_end(arguments);
}

void wait_for_set_arguments(struct wait_for *wait_for, const char *format, ...)
{
    if (!wait_for->telling || wait_for->has_arguments)
        return;
    wait_for->has_arguments = true;
    va_list arguments;
    va_start(arguments, format);
    append(wait_for->description.arguments, sizeof wait_for->description.arguments, format,
           arguments);
    va_end(arguments);
}

void wait_for_set_remark(struct wait_for *wait_for, const char *format, ...)
{
    if (!wait_for->telling || wait_for->description.remark[0])
        return;
    va_list arguments;
    va_start(arguments, format);
    append(wait_for->description.remark, sizeof wait_for->description.remark, format, arguments);
    va_end(arguments);
}

void wait_for_set_collective(struct wait_for *wait_for, uint64_t context, uint64_t sequence,
                             const char *name, int root, uint32_t arithmetic)
{
    if (!wait_for->telling || wait_for->description.collective.name[0])
        return;
    wait_for->description.collective.context = context;
    wait_for->description.collective.sequence = sequence;
    wait_for->description.collective.root = root;
    wait_for->description.collective.arithmetic = arithmetic;
    snprintf(wait_for->description.collective.name, sizeof wait_for->description.collective.name,
             "%s", name);
}
