/* The constants that MPICH's binary interface keeps in the library, not in its header. */
#include "abi.h"

/* Only their addresses matter. */
static int unweighted, weights_empty, all_handles;
static MPI_Fint fortran_status_ignore[MPI_F_STATUS_SIZE],
    fortran_statuses_ignore[MPI_F_STATUS_SIZE];
EXPORTED MPI_F08_status MPIR_F08_MPI_STATUS_IGNORE_OBJ, MPIR_F08_MPI_STATUSES_IGNORE_OBJ[1];

int *const MPI_UNWEIGHTED = &unweighted;
int *const MPI_WEIGHTS_EMPTY = &weights_empty;
struct MPIR_T_pvar_handle_s *const MPI_T_PVAR_ALL_HANDLES = (MPI_T_pvar_handle)&all_handles;

/* A Fortran library points these two at its own common blocks. */
MPI_Fint *MPI_F_STATUS_IGNORE = fortran_status_ignore;
MPI_Fint *MPI_F_STATUSES_IGNORE = fortran_statuses_ignore;

MPI_F08_status *MPI_F08_STATUS_IGNORE = &MPIR_F08_MPI_STATUS_IGNORE_OBJ;
MPI_F08_status *MPI_F08_STATUSES_IGNORE = MPIR_F08_MPI_STATUSES_IGNORE_OBJ;

/* MPI_COMM_DUP_FN and its like. */
int MPIR_Dup_fn(MPI_Comm object, int keyval, void *extra_state, void *value_in, void *value_out,
                int *flag)
{
    (void)object, (void)keyval, (void)extra_state;
    *(void **)value_out = value_in;
    *flag = 1;
    return MPI_SUCCESS;
}
