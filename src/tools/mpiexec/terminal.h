/* Where mpiexec writes to a terminal, each rank gets one of its own, so that colours and progress
 * bars appear. It changes no byte, and is nobody's controlling terminal. */
#ifndef TOOLS_MPIEXEC_TERMINAL_H
#define TOOLS_MPIEXEC_TERMINAL_H

#include "base/common.h"

/* As pipe2() with O_CLOEXEC, for output that will go to `to`. It is a pipe unless that is a
 * terminal and the system has another to spare. */
int terminal_or_pipe_open(int ends[2], int to);

/* Gives the terminal that is read at `from` the size of `to`. False if either is none. */
bool terminal_resize(int from, int to);

#endif
