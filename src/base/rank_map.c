#include "base/rank_map.h"

#include "base/memory.h"

struct rank_map *rank_map_create_strided(int size, int first, int stride)
{
    struct rank_map *map = memory_allocate(sizeof *map);
    *map = (struct rank_map){.size = size, .first = first, .stride = stride, .references = 1};
    return map;
}

struct rank_map *rank_map_create(int size, const int *processes)
{
    int first = size > 0 ? processes[0] : 0;
    int stride = size > 1 ? processes[1] - first : 1;
    struct rank_map *map = rank_map_create_strided(size, first, stride);
    for (int rank = 2; rank < size && !map->processes; rank++)
        if (processes[rank] - processes[rank - 1] != stride)
            map->processes = memory_duplicate(processes, (size_t)size * sizeof *processes);
    return map;
}

struct rank_map *rank_map_hold(struct rank_map *map)
{
    map->references++;
    return map;
}

void rank_map_release(struct rank_map *map)
{
    if (--map->references > 0)
        return;
    free(map->processes);
    free(map);
}

int rank_map_find(const struct rank_map *map, int process)
{
    if (map->processes) {
        for (int rank = 0; rank < map->size; rank++)
            if (map->processes[rank] == process)
                return rank;
        return UNDEFINED;
    }
    int distance = process - map->first;
    int rank = map->stride ? distance / map->stride : 0;
    return rank >= 0 && rank < map->size && rank * map->stride == distance ? rank : UNDEFINED;
}
