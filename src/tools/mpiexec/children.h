/* A process's children, orphans that it has adopted included. Safe to call in a signal handler. */
#ifndef TOOLS_MPIEXEC_CHILDREN_H
#define TOOLS_MPIEXEC_CHILDREN_H

/* From now on, a descendant that loses its parent becomes a child of this process. */
void children_adopt(void);

/* Returns how many it reached. */
int children_signal(int signal);

/* Kills and reaps every descendant, one generation at a time. */
void children_end(void);

#endif
