#include "base/table.h"

#include "base/error.h"
#include "base/memory.h"

enum { INDEX_LIMIT = 1 << 26 }; /* what a handle has room for */

static uint32_t kept_count;

void table_delay_reuse(uint32_t count)
{
    kept_count = count;
}

/* The first `kept_count` vacant indexes are a queue, through which each of the others passes. */
static uint32_t take_vacant(struct table *table)
{
    uint32_t latest = table->vacant[--table->vacant_count];
    if (kept_count == 0)
        return latest;
    uint32_t *oldest = &table->vacant[table->reuse_count++ % kept_count], index = *oldest;
    *oldest = latest;
    return index;
}

uint32_t table_add(struct table *table, void *object)
{
    if (table->vacant_count > kept_count) {
        uint32_t index = take_vacant(table);
        table->objects[index] = object;
        return index;
    }
    if (table->count == INDEX_LIMIT)
        fatal("2^26 MPI objects of one kind are live, which is the limit; free those that are not "
              "needed");
    if (table->count == table->capacity) {
        table->capacity = MAX(2 * table->capacity, 16);
        table->objects = memory_resize(table->objects, table->capacity, sizeof *table->objects);
        table->vacant = memory_resize(table->vacant, table->capacity, sizeof *table->vacant);
    }
    if (table->count == INDEX_NULL)
        table->objects[table->count++] = NULL;
    table->objects[table->count] = object;
    return table->count++;
}

void table_remove(struct table *table, uint32_t index)
{
    assert(table_get(table, index));
    table->objects[index] = NULL;
    table->vacant[table->vacant_count++] = index;
}

void table_destroy(struct table *table)
{
    free(table->objects);
    free(table->vacant);
    *table = (struct table){0};
}

void table_abandon(struct table *table)
{
    static struct table abandoned;
    for (uint32_t index = 0; index < table->count; index++)
        if (table->objects[index])
            table_add(&abandoned, table->objects[index]);
    table_destroy(table);
}
