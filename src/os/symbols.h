/* From a return address to a source line, in two steps, so that the slow one can run in another
 * process, or on another host that has the same files. */
#ifndef OS_SYMBOLS_H
#define OS_SYMBOLS_H

#include "base/common.h"

struct place {
    uint64_t address; /* a return address, as the file itself counts them */
    char module[256]; /* the file's path; empty if unknown */
    char callee[48];  /* if known, the function that the call there led to */
};

void symbols_locate(const void *return_address, struct place *place);

/* The same for the return address of an MPI call. If that is in a language binding, and the calling
 * thread is still in that call, it gives the place in the program above the binding. */
void symbols_locate_call(const void *return_address, struct place *place);

/* "solver.c:14 in step", or with no debug information, "step+0x1c in solver". The first call loads
 * libdw. The result is safe to print. */
void symbols_name_place(const struct place *place, char *name, size_t name_bytes);

#endif
