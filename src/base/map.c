#include "base/map.h"

#include "base/memory.h"

enum { LEAST_CAPACITY = 8 };

/* Neighbouring keys, such as tags in a row, share a cache line, and successive lines lie at a
 * stride that processors learn to prefetch. The gaps keep collisions from piling up. */
static size_t home_of(const struct map *map, uint64_t key)
{
    enum { RUN = CACHE_LINE_BYTES / sizeof(struct map_entry), LINES = 64, STRIDE = 5 };
    uint64_t hash = hash_mix(key / RUN / LINES), line = hash + key / RUN % LINES * STRIDE;
    return (line * RUN + (key + (hash >> 40)) % RUN) & (map->capacity - 1);
}

/* The key's entry, or the vacant one where it would go. */
static struct map_entry *entry_for(const struct map *map, uint64_t key)
{
    size_t at = home_of(map, key);
    while (map->entries[at].value && map->entries[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->entries[at];
}

static void resize(struct map *map, size_t capacity)
{
    struct map old = *map;
    size_t bytes = capacity * sizeof *map->entries;
    map->entries = memset(memory_resident(bytes), 0, bytes);
    map->capacity = capacity;
    for (size_t at = 0; at < old.capacity; at++)
        if (old.entries[at].value)
            *entry_for(map, old.entries[at].key) = old.entries[at];
    free(old.entries);
}

void *map_get(const struct map *map, uint64_t key)
{
    return map->count ? entry_for(map, key)->value : NULL;
}

void map_reserve(struct map *map, size_t count)
{
    size_t capacity = MAX(map->capacity, LEAST_CAPACITY);
    while (4 * (map->count + count) > 3 * capacity)
        capacity *= 2;
    if (capacity != map->capacity)
        resize(map, capacity);
}

void map_set(struct map *map, uint64_t key, void *value)
{
    map_reserve(map, 1);
    struct map_entry *entry = entry_for(map, key);
    map->count += !entry->value;
    *entry = (struct map_entry){key, value};
}

void map_remove(struct map *map, uint64_t key)
{
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(entry_for(map, key) - map->entries);
    assert(map->entries[hole].value);
    /* Close the gap, so that a search may always stop at the first vacant entry. */
    for (size_t at = (hole + 1) & mask; map->entries[at].value; at = (at + 1) & mask) {
        if (((at - home_of(map, map->entries[at].key)) & mask) >= ((at - hole) & mask)) {
            map->entries[hole] = map->entries[at];
            hole = at;
        }
    }
    map->entries[hole].value = NULL;
    if (16 * --map->count < map->capacity && map->capacity >= 4 * LEAST_CAPACITY)
        resize(map, map->capacity / 4);
}

void map_destroy(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}
