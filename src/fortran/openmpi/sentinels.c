/* The part of fortran/arguments.h that knows Open MPI's common blocks. */
#include "api/abi/openmpi/sentinels.h"

#include "fortran/arguments.h"

void *buffer_to_c(void *buffer)
{
    if (buffer == &mpi_fortran_bottom_)
        return MPI_BOTTOM;
    return buffer == &mpi_fortran_in_place_ ? MPI_IN_PLACE : buffer;
}

MPI_Status *status_to_c(MPI_Fint *status)
{
    bool ignored = status == mpi_fortran_status_ignore_ || status == mpi_fortran_statuses_ignore_;
    return ignored ? MPI_STATUS_IGNORE : (MPI_Status *)status;
}

int *weights_to_c(int *weights)
{
    if (weights == &mpi_fortran_unweighted_)
        return MPI_UNWEIGHTED;
    return weights == &mpi_fortran_weights_empty_ ? MPI_WEIGHTS_EMPTY : weights;
}

int *errcodes_to_c(int *errcodes)
{
    return errcodes == &mpi_fortran_errcodes_ignore_ ? MPI_ERRCODES_IGNORE : errcodes;
}

bool is_argv_null(const char *argv)
{
    return argv == &mpi_fortran_argv_null_ || argv == &mpi_fortran_argvs_null_;
}
