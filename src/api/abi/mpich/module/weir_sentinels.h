/* What libmpi.so.12 shares with weir-sentinels.so, the module that gives a process one set of
 * Fortran sentinels however its libraries are loaded. */
#ifndef API_ABI_MPICH_MODULE_WEIR_SENTINELS_H
#define API_ABI_MPICH_MODULE_WEIR_SENTINELS_H

#include <stdio.h>
#include <unistd.h>

/* The variables of api/abi/mpich/sentinels.h. */
#define SENTINEL_SYMBOLS(X)                                                                        \
    X(mpipriv1_)                                                                                   \
    X(mpipriv2_)                                                                                   \
    X(mpiprivc_)                                                                                   \
    X(mpifcmb5_)                                                                                   \
    X(mpifcmb9_)                                                                                   \
    X(mpifcmba_)                                                                                   \
    X(MPIR_F08_MPI_BOTTOM)                                                                         \
    X(MPIR_F08_MPI_IN_PLACE)                                                                       \
    X(__mpi_f08_link_constants_MOD_mpi_buffer_automatic)                                           \
    X(__mpi_f08_link_constants_MOD_mpi_unweighted)                                                 \
    X(__mpi_f08_link_constants_MOD_mpi_weights_empty)                                              \
    X(__mpi_f08_link_constants_MOD_mpi_errcodes_ignore)                                            \
    X(__mpi_f08_link_constants_MOD_mpi_argv_null)                                                  \
    X(__mpi_f08_link_constants_MOD_mpi_argvs_null)                                                 \
    X(MPIR_F08_MPI_STATUS_IGNORE_OBJ)                                                              \
    X(MPIR_F08_MPI_STATUSES_IGNORE_OBJ)                                                            \
    X(MPIR_C_MPI_UNWEIGHTED)                                                                       \
    X(MPIR_C_MPI_WEIGHTS_EMPTY)

/* The module exports one of these as weir_sentinel_addresses. libmpi's constructor fills it. */
struct sentinel_addresses {
#define FIELD(symbol) void *symbol;
    SENTINEL_SYMBOLS(FIELD)
#undef FIELD
};

/* The common blocks of code that was compiled for libmpifort.so.0. Any other Fortran library would
 * take them for data, and give wrong results. */
#define OBSOLETE_BLOCKS(X)                                                                         \
    X(mpi_bottom_block_)                                                                           \
    X(mpi_in_place_block_)                                                                         \
    X(mpi_buffer_automatic_block_)                                                                 \
    X(mpi_status_ignore_block_)                                                                    \
    X(mpi_statuses_ignore_block_)                                                                  \
    X(mpi_unweighted_block_)                                                                       \
    X(mpi_weights_empty_block_)

_Noreturn static inline void refuse_obsolete_blocks(void)
{
    dprintf(STDERR_FILENO,
            "weir: this program, or a library of it, was compiled for libmpifort.so.0, in which "
            "MPI_IN_PLACE and its like have other addresses. Compile all its Fortran sources again "
            "with this Weir's mpifort\n");
    _exit(127); /* the dynamic loader's status for a program that it cannot load */
}

#endif
