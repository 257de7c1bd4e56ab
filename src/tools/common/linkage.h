/* What a program's file says about the MPI library that it wants. */
#ifndef TOOLS_COMMON_LINKAGE_H
#define TOOLS_COMMON_LINKAGE_H

#include "base/common.h"

/* All false for scripts, and for programs that reach MPI only through another library. */
struct linkage {
    bool names_weir;         /* it needs a library that Weir stands in for */
    bool names_open_mpi;     /* and that is one of Open MPI's */
    bool names_old_open_mpi; /* which Weir does not stand in for */
    bool names_openmp;
    bool has_rpath; /* which the loader prefers to LD_LIBRARY_PATH */
};

struct linkage linkage_read(const char *path);

#endif
