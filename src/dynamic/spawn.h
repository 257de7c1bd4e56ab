/* Spawning: the root opens a port and starts a job, whose MPI_Init connects to it. */
#ifndef DYNAMIC_SPAWN_H
#define DYNAMIC_SPAWN_H

#include "comm/comm.h"
#include "dynamic/spawn_command.h"

struct spawn {
    struct comm *local;
    int root;

    /* These count only at the root. If `error` is set, nothing is started. */
    enum error error;
    struct spawn_program *programs;
    int program_count;
};

/* What became of each process that was asked for, in order. The caller frees `is_started`. */
struct spawn_outcome {
    int asked_count;
    bool *is_started;
};

/* Collective. All members get the same outcome, also after an error. */
enum error comm_spawn(const struct spawn *spawn, struct spawn_outcome *outcome,
                      struct comm **inter);

/* Collective over the world, which has just been opened. Does nothing unless it was spawned. */
enum error spawn_meet_parent(void);

/* NULL if there is none, or it has been freed. */
struct comm *spawn_parent(void);

#endif
