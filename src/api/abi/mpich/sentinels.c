/* The variables that Fortran code shares with the C library, of which a process must have one set.
 */
#include "api/abi/mpich/sentinels.h"

#include "api/abi/mpich/module/weir_sentinels.h"
#include "base/common.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>

/* gfortran aligns a block for the widest vector that it may use. */
_Alignas(64) struct mpipriv1 mpipriv1_;
_Alignas(64) struct mpipriv2 mpipriv2_;
_Alignas(64) struct mpiprivc mpiprivc_;
_Alignas(64) MPI_Fint mpifcmb5_, mpifcmb9_, mpifcmba_;

MPI_Fint *MPI_F_STATUS_IGNORE = mpipriv1_.status_ignore;
MPI_Fint *MPI_F_STATUSES_IGNORE = mpipriv2_.statuses_ignore;

MPI_Fint MPIR_F08_MPI_BOTTOM, MPIR_F08_MPI_IN_PLACE;
MPI_Fint __mpi_f08_link_constants_MOD_mpi_buffer_automatic;
MPI_Fint __mpi_f08_link_constants_MOD_mpi_unweighted;
MPI_Fint __mpi_f08_link_constants_MOD_mpi_weights_empty;
MPI_Fint __mpi_f08_link_constants_MOD_mpi_errcodes_ignore;
char __mpi_f08_link_constants_MOD_mpi_argv_null, __mpi_f08_link_constants_MOD_mpi_argvs_null;
MPI_F08_status MPIR_F08_MPI_STATUS_IGNORE_OBJ, MPIR_F08_MPI_STATUSES_IGNORE_OBJ[1];
MPI_F08_status *MPI_F08_STATUS_IGNORE = &MPIR_F08_MPI_STATUS_IGNORE_OBJ;
MPI_F08_status *MPI_F08_STATUSES_IGNORE = MPIR_F08_MPI_STATUSES_IGNORE_OBJ;

int *MPIR_C_MPI_UNWEIGHTED, *MPIR_C_MPI_WEIGHTS_EMPTY;

#define DECLARE_WEAK(symbol)                                                                       \
    __attribute__((visibility("default"))) extern char symbol __attribute__((weak));
OBSOLETE_BLOCKS(DECLARE_WEAK)

/* From the folder of this library's real file. */
#define MODULE_PATH "/weir/weir-sentinels.so"

/* NULL in a program that has the library linked into it, or where the library was copied alone. */
static void *module_open(void)
{
    Dl_info self;
    char library[PATH_MAX], path[PATH_MAX + sizeof MODULE_PATH];
    if (!dladdr((void *)module_open, &self) || !realpath(self.dli_fname, library))
        return NULL;
    snprintf(path, sizeof path, "%s" MODULE_PATH, dirname(library));
    void *module = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    dlerror(); /* a failure is not the program's to find */
    return module;
}

__attribute__((constructor)) static void sentinels_publish(void)
{
    /* This finds what was loaded along with this library, and the module what is loaded later. */
#define OR_IS_DEFINED(symbol) || &(symbol)
    if (false OBSOLETE_BLOCKS(OR_IS_DEFINED))
        refuse_obsolete_blocks();

    /* MPICH 4's mpi_f08 leaves filling these to the C library. The loader may choose its zeroed
     * definitions over ours, so an initializer would not reach them. */
    MPIR_C_MPI_UNWEIGHTED = MPI_UNWEIGHTED;
    MPIR_C_MPI_WEIGHTS_EMPTY = MPI_WEIGHTS_EMPTY;

    void *module = module_open();
    struct sentinel_addresses *addresses = module ? dlsym(module, "weir_sentinel_addresses") : NULL;
#define ADDRESS_OF(symbol) &(symbol),
    if (addresses)
        *addresses = (struct sentinel_addresses){SENTINEL_SYMBOLS(ADDRESS_OF)};
}
