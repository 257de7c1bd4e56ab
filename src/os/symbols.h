/* From a return address to a source line, in two steps, so that the slow one can run in another
 * process, or on another host that has the same files. */
#ifndef OS_SYMBOLS_H
#define OS_SYMBOLS_H

#include "os/place.h"
#include "os/stack.h"

void symbols_locate(const void *return_address, struct place *place);

/* Whether the place is in this library, or in a language binding on top of it. */
bool place_is_in_mpi(const struct place *place);

/* The same for the return address of an MPI call. If that is in a language binding, and the calling
 * thread is still in that call, it gives the place in the program above the binding. */
void symbols_locate_call(const void *return_address, struct place *place);

/* A stack of that one frame. */
void stack_from_place(const struct place *place, struct stack *stack);

#endif
