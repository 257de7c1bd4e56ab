/* Handles between Fortran's integers and Open MPI's pointers, for the generated bindings. */
#ifndef FORTRAN_OPENMPI_HANDLES_H
#define FORTRAN_OPENMPI_HANDLES_H

#include <mpi.h>

/* An argument that the call leaves as it was may be a constant, in memory that is read-only. */
static inline void handle_store(MPI_Fint *place, MPI_Fint value)
{
    if (*place != value)
        *place = value;
}

/* Copies for C, which the caller frees. A count under 1 reads nothing. */
MPI_Datatype *Type_array_to_c(const MPI_Fint *handles, int count);
MPI_Info *Info_array_to_c(const MPI_Fint *handles, int count);
MPI_Request *Request_array_to_c(const MPI_Fint *handles, int count);

void Type_array_to_fortran(const MPI_Datatype *array, MPI_Fint *handles, int count);
void Request_array_to_fortran(const MPI_Request *array, MPI_Fint *handles, int count);

/* How many datatypes MPI_Alltoallw takes, and its neighbourhood form on each side. */
int peer_count(MPI_Fint comm);
int neighbor_count(MPI_Fint comm, int is_sending);

#endif
