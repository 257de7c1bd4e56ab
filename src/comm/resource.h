/* Which processes share what: process sets, and splitting by host or by a part of its hardware. */
#ifndef COMM_RESOURCE_H
#define COMM_RESOURCE_H

#include "comm/comm.h"

enum process_set { PROCESS_SET_WORLD, PROCESS_SET_SELF, PROCESS_SET_COUNT };

extern const char *const process_set_names[PROCESS_SET_COUNT];

/* PROCESS_SET_COUNT if there is none. */
enum process_set process_set_named(const char *name);

/* Returns one reference. */
struct rank_map *process_set_members(enum process_set set);

enum sharing {
    SHARING_NOTHING, /* this process wants no communicator */
    SHARING_MEMORY,
    SHARING_AS_HINTED,  /* by "mpi_hw_resource_type" or "mpi_pset_name" */
    SHARING_NEXT_LEVEL, /* the largest hardware that tells members apart; `hints` gets its name */
};

/* Collective. A process that is not bound within one part of the kind asked for gets NULL. */
enum error comm_split_by_resource(struct comm *parent, enum sharing sharing, struct info *hints,
                                  int key, struct comm **child);

/* A new info that says, for each kind of hardware, whether this process is bound within one. */
struct info *resources_describe(void);

#endif
