#include "comm/group.h"

#include "base/memory.h"
#include "job/job.h"

static struct rank_map no_processes = {.stride = 1, .references = 1};
static struct group empty = {
    .index = GROUP_EMPTY_INDEX, .rank = UNDEFINED, .map = &no_processes, .references = 1};

/* The program's groups, by their index less GROUP_EMPTY_INDEX. */
static struct table groups;

struct group *group_create(struct rank_map *map)
{
    if (map->size == 0)
        return &empty;
    struct group *group = memory_allocate(sizeof *group);
    *group = (struct group){
        .index = table_add(&groups, group) + GROUP_EMPTY_INDEX,
        .rank = rank_map_find(map, job.rank),
        .map = rank_map_hold(map),
        .references = 1,
    };
    return group;
}

struct group *group_at(uint32_t index)
{
    return index == GROUP_EMPTY_INDEX ? &empty : table_get(&groups, index - GROUP_EMPTY_INDEX);
}

void group_free(struct group *group)
{
    if (group == &empty)
        return;
    table_remove(&groups, group->index - GROUP_EMPTY_INDEX);
    group_release(group);
}

static bool any_group_names(int first, int count)
{
    for (uint32_t index = 0; index < groups.count; index++) {
        const struct group *group = table_get(&groups, index);
        for (int rank = 0; group && rank < group->map->size; rank++)
            if ((unsigned)(rank_map_process(group->map, rank) - first) < (unsigned)count)
                return true;
    }
    return false;
}

void groups_forget_departed_jobs(void)
{
    process_table_prune(&job.processes, any_group_names);
}

struct group *group_hold(struct group *group)
{
    group->references++;
    return group;
}

void group_release(struct group *group)
{
    if (--group->references > 0)
        return;
    rank_map_release(group->map);
    free(group);
}

/* For each process up to the highest in `map`: its rank, or UNDEFINED. */
static int *invert(const struct rank_map *map, int *process_count)
{
    int count = 0;
    for (int rank = 0; rank < map->size; rank++)
        count = MAX(count, rank_map_process(map, rank) + 1);
    int *ranks = memory_zeroed((size_t)count, sizeof *ranks);
    for (int process = 0; process < count; process++)
        ranks[process] = UNDEFINED;
    for (int rank = 0; rank < map->size; rank++)
        ranks[rank_map_process(map, rank)] = rank;
    *process_count = count;
    return ranks;
}

void ranks_translate(const struct rank_map *from, int count, const int *ranks,
                     const struct rank_map *to, int *results)
{
    /* Inverting costs about as much as this many searches. */
    enum { FEW = 4 };
    int process_count = 0;
    int *inverse = to->processes && count > FEW ? invert(to, &process_count) : NULL;
    for (int i = 0; i < count; i++) {
        int rank = ranks ? ranks[i] : i;
        if (rank == RANK_NONE) {
            results[i] = RANK_NONE;
            continue;
        }
        int process = rank_map_process(from, rank);
        if (inverse)
            results[i] = process < process_count ? inverse[process] : UNDEFINED;
        else
            results[i] = rank_map_find(to, process);
    }
    free(inverse);
}

/* Lists the processes of `map` that are, or are not, in `other`. Returns how many. */
static int select_processes(const struct rank_map *map, const struct rank_map *other, bool shared,
                            int *processes)
{
    ranks_translate(map, map->size, NULL, other, processes);
    int count = 0;
    for (int rank = 0; rank < map->size; rank++)
        if ((processes[rank] != UNDEFINED) == shared)
            processes[count++] = rank_map_process(map, rank);
    return count;
}

static struct rank_map *map_from_list(int count, int *processes)
{
    struct rank_map *map = rank_map_create(count, processes);
    free(processes);
    return map;
}

static struct rank_map *select_map(const struct rank_map *map, const struct rank_map *other,
                                   bool shared)
{
    int *processes = memory_zeroed((size_t)map->size, sizeof *processes);
    return map_from_list(select_processes(map, other, shared, processes), processes);
}

int ranks_count_shared(const struct rank_map *first, const struct rank_map *second)
{
    int *processes = memory_zeroed((size_t)first->size, sizeof *processes);
    int count = select_processes(first, second, true, processes);
    free(processes);
    return count;
}

enum likeness ranks_compare(const struct rank_map *first, const struct rank_map *second)
{
    if (first == second)
        return LIKENESS_IDENTICAL;
    if (first->size != second->size)
        return LIKENESS_UNEQUAL;
    for (int rank = 0; rank < first->size; rank++)
        if (rank_map_process(first, rank) != rank_map_process(second, rank))
            return ranks_count_shared(first, second) == first->size ? LIKENESS_SIMILAR
                                                                    : LIKENESS_UNEQUAL;
    return LIKENESS_IDENTICAL;
}

struct rank_map *ranks_include(const struct rank_map *map, int count, const int *ranks)
{
    int *processes = memory_zeroed((size_t)count, sizeof *processes);
    for (int i = 0; i < count; i++)
        processes[i] = rank_map_process(map, ranks ? ranks[i] : i);
    return map_from_list(count, processes);
}

struct rank_map *ranks_exclude(const struct rank_map *map, int count, const int *ranks)
{
    struct rank_map *unwanted = ranks_include(map, count, ranks);
    struct rank_map *rest = ranks_difference(map, unwanted);
    rank_map_release(unwanted);
    return rest;
}

struct rank_map *ranks_union(const struct rank_map *first, const struct rank_map *second)
{
    int *processes = memory_zeroed((size_t)first->size + (size_t)second->size, sizeof *processes);
    for (int rank = 0; rank < first->size; rank++)
        processes[rank] = rank_map_process(first, rank);
    int added = select_processes(second, first, false, processes + first->size);
    return map_from_list(first->size + added, processes);
}

struct rank_map *ranks_intersection(const struct rank_map *first, const struct rank_map *second)
{
    return select_map(first, second, true);
}

struct rank_map *ranks_difference(const struct rank_map *first, const struct rank_map *second)
{
    return select_map(first, second, false);
}
