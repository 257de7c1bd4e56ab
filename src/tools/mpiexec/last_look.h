/* Saying where the ranks are, before a job that has not failed is ended. */
#ifndef TOOLS_MPIEXEC_LAST_LOOK_H
#define TOOLS_MPIEXEC_LAST_LOOK_H

/* Has `weir where` print that, after the occasion. It usually takes a tenth of a second, and is
 * given up after a few. SIGCHLD must be blocked. */
void last_look_take(const char *occasion);

#endif
