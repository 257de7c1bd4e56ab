/* Fortran's arguments as C wants them. A Fortran library sits on the C library as a program
 * would, where a status has the same bits in both languages, and it follows gfortran's conventions:
 * lower-case names with an underscore, and 1 for .TRUE. */
#ifndef FORTRAN_ARGUMENTS_H
#define FORTRAN_ARGUMENTS_H

#include <mpi.h>

#include <stdbool.h>
#include <stdlib.h>

#define EXPORTED __attribute__((visibility("default")))

enum { LONGEST_RESULT_BYTES = 8192 }; /* the largest MPI_MAX_ of any ABI */

/* These turn MPI_IN_PLACE and the like, which in Fortran are variables, into C's. */
void *buffer_to_c(void *buffer);
MPI_Status *status_to_c(MPI_Fint *status);
int *weights_to_c(int *weights);
int *errcodes_to_c(int *errcodes);
bool is_argv_null(const char *argv); /* or MPI_ARGVS_NULL */

/* Fortran counts requests from 1. MPI_UNDEFINED, as an index or as the count, is left alone. */
void indexes_to_fortran(int *indexes, int count);

/* A terminated copy without the trailing blanks, with `room` bytes more. The caller frees it. */
char *string_to_c(const char *chars, size_t length, bool trim_front, size_t room);

/* Cuts the string to `length`, or pads it with blanks. */
void string_to_fortran(const char *string, char *chars, size_t length);

/* `rows` at the root of a spawn. Elsewhere 0, since the arrays need not be there. */
int rows_at_root(int rows, int root, MPI_Fint comm);

/* The spawn calls' arrays of strings of that `length`, each as one block for the caller to free, or
 * NULL. A row of arguments ends at its first blank one. */
char **array_of_commands_to_c(const char *commands, size_t length, int rows);
char **argv_to_c(const char *argv, size_t length, int rows);
char ***array_of_argv_to_c(const char *argv, size_t length, int rows);

/* Zeroed. Ends the job if there is no memory. */
void *fortran_allocate(size_t bytes);

#endif
