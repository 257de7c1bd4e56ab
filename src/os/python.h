/* The frames of a Python program that has loaded this library, as its faulthandler module dumps
 * them. That works in every version of CPython 3, and without the interpreter's lock, for which a
 * thread inside MPI must never wait. Nothing links to Python. */
#ifndef OS_PYTHON_H
#define OS_PYTHON_H

#include "base/common.h"

enum { PYTHON_DUMP_BYTES = 12 * KIB };

/* Prepares the dumps. False in a process that runs no Python. */
bool python_attach(void);

/* The calling thread's frames; false if there is no Python. A signal handler may call it. */
bool python_dump_thread(char *dump, size_t dump_bytes);

/* Those of all threads. The frames of one that is running may be wrong, but do no harm. */
bool python_dump_all_threads(char *dump, size_t dump_bytes);

/* The part of such a dump for one thread, given any address within what its pthread_t points to.
 * NULL if that thread runs no Python. */
const char *python_find_thread(const char *dump, uintptr_t within_handle);

struct python_frame {
    char file[256], function[96];
    unsigned line;
};

/* Reads one thread's frames, innermost first, and moves `dump` on. False after the last. */
bool python_next_frame(const char **dump, struct python_frame *frame);

#endif
