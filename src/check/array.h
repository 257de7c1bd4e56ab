/* A buffer argument as the program gave it, and what can be known to be wrong with it by itself. */
#ifndef CHECK_ARRAY_H
#define CHECK_ARRAY_H

#include "check/site.h"
#include "type/buffer.h"

struct typed_array {
    const void *address;
    size_t count;
    struct datatype *type;
};

static inline struct buffer typed_array_data(const struct typed_array *array)
{
    return buffer_of(array->address, array->count, array->type);
}

static inline size_t typed_array_bytes(const struct typed_array *array)
{
    return array->count * array->type->size;
}

/* Compares it with the memory that it lies in. `site` is that of the call that is being made. */
void check_array(const struct check_site *site, const struct typed_array *array);

#endif
