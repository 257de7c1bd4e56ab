/* An immutable, shared map from the ranks of a group to processes.
 *
 * A process is a number that stands for a (job, rank) pair: this job's processes are numbered by
 * their rank in MPI_COMM_WORLD, and the numbers past its size stand for other jobs'. */
#ifndef BASE_RANK_MAP_H
#define BASE_RANK_MAP_H

#include "base/common.h"

/* Ranks and tags with a special meaning. Each ABI has its own values for them. */
enum { RANK_ANY = -1, TAG_ANY = -2, RANK_NONE = -3, RANK_ROOT = -4, UNDEFINED = -32766 };

struct rank_map {
    int size;
    int first, stride; /* evenly spaced maps, the usual kind, need no array */
    int references;
    int *processes;
};

/* Both return one reference. */
struct rank_map *rank_map_create(int size, const int *processes);
struct rank_map *rank_map_create_strided(int size, int first, int stride);

struct rank_map *rank_map_hold(struct rank_map *map);
void rank_map_release(struct rank_map *map);

/* UNDEFINED if the process is no member. Linear in the size, unless the map is evenly spaced. */
int rank_map_find(const struct rank_map *map, int process);

static inline int rank_map_process(const struct rank_map *map, int rank)
{
    return map->processes ? map->processes[rank] : map->first + rank * map->stride;
}

#endif
