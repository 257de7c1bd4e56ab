/* What language bindings need from libmpi.so.12 beyond MPI. MPICH's Fortran and C++ libraries
 * import these by these names, and Weir's own libmpifort uses some of them. */
#ifndef API_ABI_MPICH_BINDINGS_H
#define API_ABI_MPICH_BINDINGS_H

#include <mpi.h>

#pragma GCC visibility push(default)

/* A user's function, of a type that only its binding knows. */
typedef void binding_function(void);

/* Attributes as Fortran sees them. A value travels as the bits of a pointer, and is fetched into an
 * MPI_Aint. */
enum binding_flavour { BINDING_POINTER, BINDING_ADDRESS_INTEGER, BINDING_INTEGER = 3 };

int MPII_Comm_set_attr(MPI_Comm comm, int keyval, void *value, enum binding_flavour flavour);
int MPII_Type_set_attr(MPI_Datatype type, int keyval, void *value, enum binding_flavour flavour);
int MPII_Win_set_attr(MPI_Win win, int keyval, void *value, enum binding_flavour flavour);
int MPII_Comm_get_attr(MPI_Comm comm, int keyval, void *value, int *flag,
                       enum binding_flavour flavour);
int MPII_Type_get_attr(MPI_Datatype type, int keyval, void *value, int *flag,
                       enum binding_flavour flavour);
int MPII_Win_get_attr(MPI_Win win, int keyval, void *value, int *flag,
                      enum binding_flavour flavour);

/* A keyval's functions are then called through these. */
typedef int binding_copy_proxy(binding_function *function, int object, int keyval, void *state,
                               enum binding_flavour flavour, void *value, void **copy, int *flag);
typedef int binding_delete_proxy(binding_function *function, int object, int keyval,
                                 enum binding_flavour flavour, void *value, void *state);
void MPII_Keyval_set_proxy(int keyval, binding_copy_proxy *copy, binding_delete_proxy *discard);

/* An error handler that carries state. `release`, if given, gets the state when the handler goes.
 */
int MPIX_File_create_errhandler_x(void (*function)(MPI_File, int, void *), void (*release)(void *),
                                  void *state, MPI_Errhandler *handle);

#pragma GCC visibility pop

#endif
