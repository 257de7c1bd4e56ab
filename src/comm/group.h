/* Groups: rank maps that the program has handles to, and the set operations on them. */
#ifndef COMM_GROUP_H
#define COMM_GROUP_H

#include "base/rank_map.h"
#include "base/table.h"

struct group {
    uint32_t index;
    int rank;             /* of this process, or UNDEFINED */
    uint32_t session;     /* the index of the MPI session that it came from, if any */
    struct rank_map *map; /* held */
    size_t references;    /* the program's, and those of calls that are using it */
};

/* Holds `map`. Every empty group is the one at GROUP_EMPTY_INDEX, which freeing leaves alone. */
struct group *group_create(struct rank_map *map);
struct group *group_at(uint32_t index);

/* The index goes at once, and the group once every hold has been released. */
void group_free(struct group *group);
struct group *group_hold(struct group *group);
void group_release(struct group *group);

/* Frees the indices of the other jobs that are disconnected and in no group of the program's. */
void groups_forget_departed_jobs(void);

/* The rank in `to` of each of `count` ranks of `from`, or UNDEFINED, in time linear in the sizes.
 * Null `ranks` stands for 0, 1, 2... RANK_NONE maps to itself. */
void ranks_translate(const struct rank_map *from, int count, const int *ranks,
                     const struct rank_map *to, int *results);

int ranks_count_shared(const struct rank_map *first, const struct rank_map *second);

/* In order from most alike to least. */
enum likeness { LIKENESS_IDENTICAL, LIKENESS_SIMILAR, LIKENESS_UNEQUAL };
enum likeness ranks_compare(const struct rank_map *first, const struct rank_map *second);

/* Each returns one reference to a new map. `ranks` are valid and distinct, or null as above. */
struct rank_map *ranks_include(const struct rank_map *map, int count, const int *ranks);
struct rank_map *ranks_exclude(const struct rank_map *map, int count, const int *ranks);
struct rank_map *ranks_union(const struct rank_map *first, const struct rank_map *second);
struct rank_map *ranks_intersection(const struct rank_map *first, const struct rank_map *second);
struct rank_map *ranks_difference(const struct rank_map *first, const struct rank_map *second);

#endif
