/* Fortran's MPI_IN_PLACE and its like are variables in common blocks, known by their addresses.
 * Every program and library that uses them carries a definition, and the dynamic loader picks one.
 * The blocks have MPICH's names and layouts, so code built with either mpif.h works through either
 * Fortran library, whichever the loader binds it to. fortran/generate.py declares the same. */
#ifndef API_ABI_MPICH_SENTINELS_H
#define API_ABI_MPICH_SENTINELS_H

#include <mpi.h>

#pragma GCC visibility push(default)

extern struct mpipriv1 {
    MPI_Fint bottom, in_place, status_ignore[MPI_F_STATUS_SIZE];
} mpipriv1_;

extern struct mpipriv2 {
    MPI_Fint statuses_ignore[MPI_F_STATUS_SIZE], errcodes_ignore;
} mpipriv2_;

extern struct mpiprivc {
    char argvs_null, argv_null;
} mpiprivc_;

extern MPI_Fint mpifcmb5_; /* MPI_UNWEIGHTED */
extern MPI_Fint mpifcmb9_; /* MPI_WEIGHTS_EMPTY */
extern MPI_Fint mpifcmba_; /* MPI_BUFFER_AUTOMATIC */

/* Those of mpi_f08, by the names that MPICH's has. fortran/generate_f08.py declares the same. */
extern MPI_Fint MPIR_F08_MPI_BOTTOM, MPIR_F08_MPI_IN_PLACE;
extern MPI_Fint __mpi_f08_link_constants_MOD_mpi_buffer_automatic;
extern MPI_Fint __mpi_f08_link_constants_MOD_mpi_unweighted;
extern MPI_Fint __mpi_f08_link_constants_MOD_mpi_weights_empty;
extern MPI_Fint __mpi_f08_link_constants_MOD_mpi_errcodes_ignore;
extern char __mpi_f08_link_constants_MOD_mpi_argv_null, __mpi_f08_link_constants_MOD_mpi_argvs_null;
extern MPI_F08_status MPIR_F08_MPI_STATUS_IGNORE_OBJ, MPIR_F08_MPI_STATUSES_IGNORE_OBJ[1];
extern int *MPIR_C_MPI_UNWEIGHTED, *MPIR_C_MPI_WEIGHTS_EMPTY;

#pragma GCC visibility pop

#endif
