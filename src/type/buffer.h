/* A user's data, seen as the stream of bytes that it packs into. */
#ifndef TYPE_BUFFER_H
#define TYPE_BUFFER_H

#include "os/line_copy.h"
#include "type/datatype.h"

struct buffer {
    char *base;
    size_t bytes;          /* when packed */
    struct datatype *type; /* NULL if the bytes lie together at `base`; else bytes/size of these */
};

static inline struct buffer buffer_of_bytes(const void *base, size_t bytes)
{
    return (struct buffer){.base = (char *)base, .bytes = bytes};
}

/* Any part of the stream, cut anywhere; finding `offset` does not walk what lies before it. */
void buffer_gather(const struct buffer *buffer, size_t offset, void *to, size_t bytes);
void buffer_scatter(const struct buffer *buffer, size_t offset, const void *from, size_t bytes);

static ALWAYS_INLINE void buffer_read(const struct buffer *buffer, size_t offset, void *to,
                                      size_t bytes)
{
    if (LIKELY(!buffer->type))
        line_copy_in(to, buffer->base + offset, bytes);
    else
        buffer_gather(buffer, offset, to, bytes);
}

static ALWAYS_INLINE void buffer_write(const struct buffer *buffer, size_t offset, const void *from,
                                       size_t bytes)
{
    if (LIKELY(!buffer->type))
        line_copy_out(buffer->base + offset, from, bytes);
    else
        buffer_scatter(buffer, offset, from, bytes);
}

static ALWAYS_INLINE struct buffer buffer_of(const void *array, size_t count, struct datatype *type)
{
    size_t bytes = count * type->size;
    if (LIKELY(type->dense) || bytes == 0 || (count == 1 && !type->dataloop.node))
        return buffer_of_bytes(address_add(array, type->true_lb), bytes);
    return (struct buffer){.base = (char *)array, .bytes = bytes, .type = type};
}

/* Copies part of one stream into another, whatever their dataloops. They must not overlap. */
void buffer_copy_part(const struct buffer *to, size_t to_offset, const struct buffer *from,
                      size_t from_offset, size_t bytes);

/* Copies as many bytes as both have. */
static inline void buffer_copy(const struct buffer *to, const struct buffer *from)
{
    size_t bytes = MIN(to->bytes, from->bytes);
    if (LIKELY(!to->type && !from->type))
        memory_copy(to->base, from->base, bytes);
    else
        buffer_copy_part(to, 0, from, 0, bytes);
}

/* Runs: the stretches of an array of a type that have no gap. */

struct run {
    ptrdiff_t offset; /* from the array's address */
    size_t bytes;
};

/* Lists the runs that hold `bytes` of the stream from `offset` on, in order, merging those that
 * touch. Stops after `capacity` runs, so add up their bytes to go on. Returns how many. */
size_t datatype_runs(const struct datatype *type, size_t offset, size_t bytes, struct run *runs,
                     size_t capacity);

#endif
