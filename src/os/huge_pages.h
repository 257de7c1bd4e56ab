/* Huge pages for the buffers that carry long messages again and again. The kernel pins and copies
 * them faster, and a host whose transparent huge pages are "always" on would have given them. */
#ifndef OS_HUGE_PAGES_H
#define OS_HUGE_PAGES_H

#include "base/common.h"

#define HUGE_PAGE_BYTES (2 * MIB)

/* Moving a buffer costs about what this many transfers gain. */
enum { HUGE_PAGES_AFTER_USES = 6 };

/* Counts a transfer of the whole buffer. Its address and contents never change. */
void huge_pages_note_use(const void *buffer, size_t bytes);

#endif
