/* From a symbol to the name that its function has in the source. */
#ifndef OS_DEMANGLE_H
#define OS_DEMANGLE_H

#include "base/common.h"

/* "grid::Halo<...>::exchange" from C++, without parameters, and "halo::exchange" from a Fortran
 * module. Suffixes that an optimiser has added, such as ".isra.0", are dropped. */
void demangle(const char *symbol, char *name, size_t name_bytes);

#endif
