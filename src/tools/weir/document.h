/* A recording as the report's JSON, and that as a file. docs/watching.md gives the format. */
#ifndef TOOLS_WEIR_DOCUMENT_H
#define TOOLS_WEIR_DOCUMENT_H

#include "tools/weir/recording.h"

/* Whether document_write() could work. Leaves no file. */
enum error document_check_path(const char *path);

/* As a page or as JSON, by the path's ending. An earlier file stays unless this succeeds. */
enum error document_write(const struct recording *recording, const char *path);

#endif
