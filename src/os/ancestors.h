/* A process's parent, and its parent's, from /proc. */
#ifndef OS_ANCESTORS_H
#define OS_ANCESTORS_H

#include "base/common.h"

/* 0 if it has none here, or has ended. */
int ancestors_parent(int pid);

/* Whether `ancestor` is `pid` or above it. */
bool ancestors_include(int pid, int ancestor);

/* The nearest process above this one that did not start with that variable as this one has it, or
 * whose variables cannot be read. That is the one that set it. */
int ancestors_find_setter(const char *variable);

#endif
