/* What a spawn asks for, as a command line of Weir's mpiexec, and the environment to run it in. */
#ifndef DYNAMIC_SPAWN_COMMAND_H
#define DYNAMIC_SPAWN_COMMAND_H

#include "base/error.h"

struct info;

/* Holds the name of the port at which the parent waits. */
#define PARENT_VARIABLE "WEIR_PARENT"

struct spawn_program {
    const char *command;
    char *const *arguments; /* up to a null pointer; NULL for none */
    int asked_count;
    const struct info *hints;
    int count; /* how many to start, which spawn_command_create() sets */
};

struct spawn_command {
    char **words; /* up to a null pointer */
    int rank_count;
    bool names_hosts;
};

/* Refuses hints that make no sense, and commands that cannot be found on this host. */
enum error spawn_command_create(struct spawn_command *command, struct spawn_program *programs,
                                int program_count);

/* This process's own, less what its launcher told it, and with the port's name. */
char **spawn_environment(const char *port_name);

void spawn_words_free(char **words);

/* The largest count of the hint "soft" that is at most `limit`; -1 if there is none. Pure. */
enum error soft_choose(const char *triplets, int limit, int *count);

#endif
