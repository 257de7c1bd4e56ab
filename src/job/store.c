#include "job/store.h"

#include "base/error.h"
#include "base/memory.h"

#include <search.h>

/* An entry is the key, its terminator and the value in one block, so it compares as a string. */
static int compare(const void *one, const void *other)
{
    return strcmp(one, other);
}

void store_put(struct store *store, const char *key, const void *value, size_t bytes)
{
    size_t key_bytes = strlen(key) + 1;
    char *entry = memory_allocate(key_bytes + bytes);
    memcpy(entry, key, key_bytes);
    memory_copy(entry + key_bytes, value, bytes);
    char **node = tsearch(entry, &store->tree, compare);
    if (!node)
        fatal("out of memory for the key %s", key);
    if (*node != entry)
        free(*node);
    *node = entry;
}

const void *store_get(const struct store *store, const char *key)
{
    char **node = tfind(key, &store->tree, compare);
    return node ? *node + strlen(key) + 1 : NULL;
}
