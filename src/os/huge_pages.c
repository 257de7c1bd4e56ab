#include "os/huge_pages.h"

#include <errno.h>
#include <linux/mman.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { REMEMBERED_COUNT = 16 };

/* The huge pages that lie wholly within a buffer. */
static struct span {
    uintptr_t first, end;
    int use_count;
} spans[REMEMBERED_COUNT];

static unsigned oldest;
static bool has_given_up;

static struct span *span_find(uintptr_t first, uintptr_t end)
{
    for (struct span *span = spans; span < spans + REMEMBERED_COUNT; span++)
        if (span->first == first && span->end == end)
            return span;
    struct span *span = &spans[oldest++ % REMEMBERED_COUNT];
    *span = (struct span){first, end, 0};
    return span;
}

/* MADV_COLLAPSE would pass over the administrator's choice. */
static bool host_allows(void)
{
    FILE *modes = fopen("/sys/kernel/mm/transparent_hugepage/enabled", "re");
    if (!modes)
        return false;
    char line[64];
    bool allows = fgets(line, sizeof line, modes) && !strstr(line, "[never]");
    fclose(modes);
    return allows;
}

void huge_pages_note_use(const void *buffer, size_t bytes)
{
    uintptr_t first = round_up((uintptr_t)buffer, HUGE_PAGE_BYTES);
    uintptr_t end = ((uintptr_t)buffer + bytes) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
    if (first >= end || has_given_up)
        return;
    struct span *span = span_find(first, end);
    if (span->use_count == HUGE_PAGES_AFTER_USES || ++span->use_count < HUGE_PAGES_AFTER_USES)
        return;
    /* Where there is no huge page to be had, each attempt would stall to compact memory. */
    has_given_up = !host_allows() ||
                   (madvise((void *)first, end - first, MADV_COLLAPSE) != 0 && errno == ENOMEM);
}
