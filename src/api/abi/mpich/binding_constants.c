/* The variables from which MPICH's Fortran libraries read C's constants. */
#include "abi.h"

MPI_Fint MPIR_fortran_true = 1, MPIR_fortran_false = 0;

/* MPICH 4's mpi_f08 has zeroed variables of these names, and leaves filling them to the C library.
 * The loader may choose its definitions over these, so an initializer would not reach them. */
EXPORTED int *MPIR_C_MPI_UNWEIGHTED, *MPIR_C_MPI_WEIGHTS_EMPTY;

__attribute__((constructor)) static void publish_weights(void)
{
    MPIR_C_MPI_UNWEIGHTED = MPI_UNWEIGHTED;
    MPIR_C_MPI_WEIGHTS_EMPTY = MPI_WEIGHTS_EMPTY;
}
