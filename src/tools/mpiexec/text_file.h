/* The small text files that people write for mpiexec, as any editor saves them. */
#ifndef TOOLS_MPIEXEC_TEXT_FILE_H
#define TOOLS_MPIEXEC_TEXT_FILE_H

#include "base/error.h"

/* Exits with a message if it cannot. `kind` is "host file" or the like. The caller frees it. */
char *text_file_read(const char *kind, const char *path, size_t *bytes);

/* Pure. Gives `take` each line, which it may change, without its ending or any invisible marks. An
 * error gains the line's number. */
enum error text_file_parse(const char *contents, size_t bytes,
                           enum error (*take)(char *line, void *context), void *context);

#endif
