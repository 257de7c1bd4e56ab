/* Handle tables: the integer index that every MPI object has, and the way back from it. */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include "base/common.h"

/* Index 0 is the null handle of every kind. Predefined objects come next, in these places; those
 * of datatypes and operations are in type/predefined.h. */
enum { INDEX_NULL };
enum { COMM_WORLD_INDEX = 1, COMM_SELF_INDEX };
enum { GROUP_EMPTY_INDEX = 1 };
enum {
    ERRHANDLER_FATAL_INDEX = 1,
    ERRHANDLER_RETURN_INDEX,
    ERRHANDLER_ABORT_INDEX,
    ERRHANDLER_THROW_INDEX, /* returns the error, for a C++ binding to throw */
};
enum { INFO_ENV_INDEX = 1 };
enum { MESSAGE_NO_PROC_INDEX = 1 };

/* What an ABI makes of a value that is no handle of the kind asked for. */
#define INDEX_INVALID UINT32_MAX

/* All zeros is an empty table, which gives out 1, 2, 3... until something is removed. */
struct table {
    void **objects;
    uint32_t *vacant;
    uint32_t count, vacant_count, capacity, reuse_count;
};

uint32_t table_add(struct table *table, void *object);
void table_remove(struct table *table, uint32_t index);
void table_destroy(struct table *table);

/* From now on, every table gives out an index again only after that many later removals. */
void table_delay_reuse(uint32_t count);

/* Empties the table of objects that the program never freed. It may still use their memory, such as
 * a window's, so they stay allocated, and reachable for a leak checker. */
void table_abandon(struct table *table);

/* NULL if nothing has that index. */
static inline void *table_get(const struct table *table, uint32_t index)
{
    return index < table->count ? table->objects[index] : NULL;
}

#endif
