/* The little that the loader module needs of the process around it. It does without the C library:
 * a second copy would slow every program's start, and confuse Valgrind. */
#ifndef TOOLS_AUDIT_PROCESS_H
#define TOOLS_AUDIT_PROCESS_H

#include "base/common.h"

enum { PHRASE_BYTES = 4096 };

/* A string that is cut short when it is full. */
struct phrase {
    size_t length;
    char chars[PHRASE_BYTES];
};

/* Adds `text`, up to its end or its first `stop`. */
void phrase_add(struct phrase *phrase, const char *text, char stop);
void phrase_add_number(struct phrase *phrase, size_t number);

/* What follows `prefix`, such as "NAME=", in the environment; empty if nothing starts so. */
const char *process_variable(const char *prefix);

/* Starts the program again, with `entry` in place of the variable that starts with `prefix`.
 * Returns if it cannot. */
void process_restart(const char *prefix, const char *entry);

#endif
