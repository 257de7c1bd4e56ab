/* A hash map from 64-bit keys to pointers. It shrinks as it empties, so its memory follows its
 * contents: at most 43 bytes for each entry at its fullest. */
#ifndef BASE_MAP_H
#define BASE_MAP_H

#include "base/common.h"

struct map_entry {
    uint64_t key;
    void *value; /* NULL in a vacant entry */
};

/* All zeros is an empty map. */
struct map {
    struct map_entry *entries;
    size_t capacity, count;
};

/* NULL if the key is absent. */
void *map_get(const struct map *map, uint64_t key);

/* Adds the key, or replaces its value. */
void map_set(struct map *map, uint64_t key, void *value);

/* The key must be there. */
void map_remove(struct map *map, uint64_t key);

/* Makes room for `count` more keys in one step. */
void map_reserve(struct map *map, size_t count);

void map_destroy(struct map *map);

static inline uint64_t hash_mix(uint64_t value)
{
    value *= UINT64_C(0x9e3779b97f4a7c15); /* 2^64 over the golden ratio */
    value ^= value >> 32;
    return value * UINT64_C(0x9e3779b97f4a7c15) >> 16;
}

static inline uint64_t hash_bytes(const void *data, size_t bytes)
{
    uint64_t hash = bytes;
    for (size_t at = 0; at < bytes; at += sizeof(uint32_t)) {
        uint32_t word = 0;
        __builtin_memcpy(&word, (const char *)data + at, MIN(sizeof word, bytes - at));
        hash = hash_mix(hash + word);
    }
    return hash;
}

#endif
