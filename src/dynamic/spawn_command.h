/* What a spawn asks for, as a command line of Weir's mpiexec, and the environment to run it in. */
#ifndef DYNAMIC_SPAWN_COMMAND_H
#define DYNAMIC_SPAWN_COMMAND_H

#include "base/error.h"

struct info;

/* These carry the hints that a child's MPI_Init obeys. mpiexec would give a WEIR_* to all. */
#define APPNUM_VARIABLE "MPIEXEC_APPNUM"
#define ERRHANDLER_VARIABLE "MPIEXEC_INITIAL_ERRHANDLER"

/* In the order of their indices. */
#define ERRHANDLER_NAMES "mpi_errors_are_fatal|mpi_errors_return|mpi_errors_abort"

struct spawn_program {
    const char *command;
    char *const *arguments; /* up to a null pointer; NULL for none */
    int asked_count;
    const struct info *hints;
    int count; /* how many to start, which spawn_command_create() sets */
};

struct spawn_command {
    char **words; /* up to a null pointer */
    int rank_count, universe_size;
    bool may_leave_host;
};

/* Refuses hints that make no sense, and commands that cannot be found on this host. */
enum error spawn_command_create(struct spawn_command *command, struct spawn_program *programs,
                                int program_count);

/* The same as a command line for another's launcher, as job/launch_request.h describes it. Such a
 * launcher has its own environment, so Weir's settings and the search paths are among the words. */
char **spawn_command_wrap(const struct spawn_command *command, const char *lifeline_name);

/* This process's own, less what its launcher told it, and with the port's name. */
char **spawn_environment(const struct spawn_command *command, const char *port_name);

void spawn_words_free(char **words);

#endif
