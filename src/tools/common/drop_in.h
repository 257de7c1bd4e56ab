/* Runs a program so that, whichever MPI library it asks for, it gets Weir.
 *
 * LD_LIBRARY_PATH is enough for a program that names MPICH's or the standard library itself and has
 * no RPATH. Any other (Python, a script, a conda binary, one for Open MPI) also gets the loader
 * module in tools/audit/, which answers by name. Nothing is preloaded, so a process that never asks
 * for MPI never maps it. */
#ifndef TOOLS_COMMON_DROP_IN_H
#define TOOLS_COMMON_DROP_IN_H

#include "base/common.h"
#include "os/executable.h"

struct executable {
    char *path;
    bool needs_audit, uses_openmp;
    bool is_for_other_abi; /* it names an MPI library, and not Open MPI's */
};

/* Looks as a shell in the folder `base` would, and then in that folder and in the current one, as
 * other launchers do. Exits with a message if the program is missing or was built for Open MPI 2.
 */
struct executable executable_find(const char *name, const char *search, const char *base);

_Noreturn void executable_run(const struct executable *executable, char *const *arguments);

#endif
