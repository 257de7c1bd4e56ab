/* The files of -configfile and --app: a command line with a newline for each colon. */
#ifndef TOOLS_MPIEXEC_CONFIG_FILE_H
#define TOOLS_MPIEXEC_CONFIG_FILE_H

#include "tools/mpiexec/plan.h"

/* Pure. Adds the file's words, which the caller frees. Quotes keep blanks, `#` starts a comment,
 * and a backslash continues a line. A line of flags alone goes with the next. */
enum error config_file_parse(struct command_line *words, bool *names_program, const char *contents,
                             size_t bytes);

/* Parses mpiexec's arguments, and returns them with the words of any such files in place of their
 * flags. Exits with a message if something is wrong. */
char *const *config_file_expand(struct launch_plan *plan, char *const *words);

#endif
