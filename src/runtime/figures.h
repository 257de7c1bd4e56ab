/* The engine's figures for the life of the process, over every start. */
#ifndef RUNTIME_FIGURES_H
#define RUNTIME_FIGURES_H

#include "msg/msg.h"

/* Needs the library's lock. While no engine runs, they are those of the last stop. */
struct msg_figures figures_read(void);

/* A stage's stop, which must come before the engine's. */
void figures_keep(void);

#endif
