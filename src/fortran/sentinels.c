/* The part of fortran/arguments.h that knows MPICH's common blocks. */
#include "api/abi/mpich/sentinels.h"

#include "fortran/arguments.h"

void *buffer_to_c(void *buffer)
{
    if (buffer == &mpipriv1_.bottom || buffer == &MPIR_F08_MPI_BOTTOM)
        return MPI_BOTTOM;
    if (buffer == &mpipriv1_.in_place || buffer == &MPIR_F08_MPI_IN_PLACE)
        return MPI_IN_PLACE;
    if (buffer == &mpifcmba_ || buffer == &__mpi_f08_link_constants_MOD_mpi_buffer_automatic)
        return MPI_BUFFER_AUTOMATIC;
    return buffer;
}

MPI_Status *status_to_c(MPI_Fint *status)
{
    bool ignored = status == mpipriv1_.status_ignore || status == mpipriv2_.statuses_ignore ||
                   status == (MPI_Fint *)&MPIR_F08_MPI_STATUS_IGNORE_OBJ ||
                   status == (MPI_Fint *)MPIR_F08_MPI_STATUSES_IGNORE_OBJ;
    return ignored ? MPI_STATUS_IGNORE : (MPI_Status *)status;
}

int *weights_to_c(int *weights)
{
    if (weights == &mpifcmb5_ || weights == &__mpi_f08_link_constants_MOD_mpi_unweighted)
        return MPI_UNWEIGHTED;
    if (weights == &mpifcmb9_ || weights == &__mpi_f08_link_constants_MOD_mpi_weights_empty)
        return MPI_WEIGHTS_EMPTY;
    return weights;
}

int *errcodes_to_c(int *errcodes)
{
    bool ignored = errcodes == &mpipriv2_.errcodes_ignore ||
                   errcodes == &__mpi_f08_link_constants_MOD_mpi_errcodes_ignore;
    return ignored ? MPI_ERRCODES_IGNORE : errcodes;
}

bool is_argv_null(const char *argv)
{
    return argv == &mpiprivc_.argv_null || argv == &mpiprivc_.argvs_null ||
           argv == &__mpi_f08_link_constants_MOD_mpi_argv_null ||
           argv == &__mpi_f08_link_constants_MOD_mpi_argvs_null;
}
