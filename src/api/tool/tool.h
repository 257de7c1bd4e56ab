/* What the files of the tool interface, MPI_T, share.
 *
 * MPI_T works before MPI starts and after it ends, and has no error handlers, so its functions do
 * not use `struct call`. Each returns a code at the first thing that is wrong. */
#ifndef API_TOOL_TOOL_H
#define API_TOOL_TOOL_H

#include "abi.h"

/* Whether the program is between MPI_T_init_thread() and the matching MPI_T_finalize(). */
bool tool_is_started(void);

/* The code for a call about the `index`th of `count` things. */
int tool_check_index(int index, int count);

/* The whole of a call that asks for a number. */
int tool_answer(int *result, int value);

/* The code for a call that looks up a name, as far as its arguments go. */
int tool_check_lookup(const char *name, const int *index);

/* Programs may pass NULL for any property that they do not want. */
#define TOOL_GIVE(pointer, value) ((pointer) ? (void)(*(pointer) = (value)) : (void)0)

/* Returns a string by MPI_T's convention for a buffer and its length. */
void tool_give_string(char *buffer, int *length, const char *string);

/* For categories. */
int performance_variable_count(void);

/* Called by the first MPI_T_init_thread(), and by the last MPI_T_finalize(). */
enum error control_start(void);
void performance_finish(void);

#endif
