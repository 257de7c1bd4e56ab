/* The names by which programs ask the dynamic loader for an MPI library. */
#ifndef TOOLS_COMMON_LIBRARY_NAMES_H
#define TOOLS_COMMON_LIBRARY_NAMES_H

#include "base/common.h"

#include <string.h>

#define OPEN_MPI_REMEDY                                                                            \
    "was built for Open MPI, whose binary interface Weir does not have. Rebuild it with Weir's "   \
    "mpicc, or use a build for MPICH or for the MPI 5 standard ABI"

/* The file of ours that stands in for the library, or NULL. The names without a version are those
 * that language bindings give to dlopen(). */
static inline const char *library_stand_in(const char *name)
{
    if (strcmp(name, "libmpi.so.12") == 0 || strcmp(name, "libmpi.so") == 0 ||
        strcmp(name, "libmpich.so.12") == 0 || strcmp(name, "libmpich.so") == 0)
        return "libmpi.so.12";
    if (strcmp(name, "libmpi_abi.so.1") == 0 || strcmp(name, "libmpi_abi.so") == 0)
        return "libmpi_abi.so.1";
    return NULL;
}

/* Its C library has version 20 or 40, and Fortran programs may name only their own layer. */
static inline bool library_is_open_mpi(const char *name)
{
    static const char *const stems[] = {"libmpi.so.20", "libmpi.so.40", "libmpi_mpifh.so",
                                        "libmpi_usempif08.so"};
    for (size_t at = 0; at < COUNT_OF(stems); at++)
        if (strncmp(name, stems[at], strlen(stems[at])) == 0)
            return true;
    return false;
}

#endif
