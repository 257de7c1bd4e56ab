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

/* Compares it with the memory that it lies in, from within a call of the thread that gave it. */
void check_array(const struct check_site *site, const struct typed_array *array);

/* The same for a receive. Programs give more room than they have when they know that the message is
 * short, so that is only a note. It marks the site, and what arrives there should be checked. */
void check_room(struct check_site *site, const struct typed_array *array);

/* The same for any other array that the current call takes. `items` says what it has, as a plural.
 */
COLD void check_list(const void *list, size_t count, size_t item_bytes, const char *items);

#endif
