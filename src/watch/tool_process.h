/* Running `weir`, from the tree that this library is installed in, for work that a rank should not
 * do itself. Nothing here allocates, so a signal handler may call it. */
#ifndef WATCH_TOOL_PROCESS_H
#define WATCH_TOOL_PROCESS_H

#include "os/stack.h"

/* After this, `weir frames` gives up. */
enum { TOOL_PATIENCE_SECONDS = 10 };

/* Valid for good. The first call does allocate in a static program. */
const char *tool_path(void);

/* Writes a line for each frame, each after a newline. If the tool cannot be run, they have only
 * files and addresses. */
void tool_name_stack(const struct stack *stack, char *words, size_t words_bytes);

#endif
