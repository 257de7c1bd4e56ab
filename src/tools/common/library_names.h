/* The names by which programs ask the dynamic loader for an MPI library. The loader module
 * shares this file, so it calls nothing in the C library. */
#ifndef TOOLS_COMMON_LIBRARY_NAMES_H
#define TOOLS_COMMON_LIBRARY_NAMES_H

#include "base/common.h"

#define OPEN_MPI_REMEDY                                                                            \
    "was built for Open MPI, whose binary interface Weir does not have. Rebuild it with Weir's "   \
    "mpicc, or use a build for MPICH or for the MPI 5 standard ABI"

/* The rest of `text`, or NULL if it does not start with `prefix`. */
static inline const char *text_after(const char *text, const char *prefix)
{
    for (; *prefix; text++, prefix++)
        if (*text != *prefix)
            return NULL;
    return text;
}

static inline bool text_equals(const char *one, const char *other)
{
    const char *rest = text_after(one, other);
    return rest && !*rest;
}

/* The file of ours that stands in for the library, or NULL. The names without a version are those
 * that language bindings give to dlopen(). */
static inline const char *library_stand_in(const char *name)
{
    if (text_equals(name, "libmpi.so.12") || text_equals(name, "libmpi.so") ||
        text_equals(name, "libmpich.so.12") || text_equals(name, "libmpich.so"))
        return "libmpi.so.12";
    if (text_equals(name, "libmpi_abi.so.1") || text_equals(name, "libmpi_abi.so"))
        return "libmpi_abi.so.1";
    return NULL;
}

/* Its C library has version 20 or 40, and Fortran programs may name only their own layer. */
static inline bool library_is_open_mpi(const char *name)
{
    return text_after(name, "libmpi.so.20") || text_after(name, "libmpi.so.40") ||
           text_after(name, "libmpi_mpifh.so") || text_after(name, "libmpi_usempif08.so");
}

#endif
