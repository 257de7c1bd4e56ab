/* Starts the process that writes the job's report: `weir scribe`. It stands apart from the ranks,
 * so it can write one when they crash or are killed. It ends with the rank that started it. */
#ifndef WATCH_SCRIBE_H
#define WATCH_SCRIBE_H

#include "watch/gallery.h"

/* Fails if the file could not be written, so that a long run is not recorded in vain. */
enum error scribe_start(const struct gallery *gallery, const char *path);

#endif
