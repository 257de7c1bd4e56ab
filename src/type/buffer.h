/* A user's data, seen as the stream of bytes that it packs into. */
#ifndef TYPE_BUFFER_H
#define TYPE_BUFFER_H

#include "os/line_copy.h"

struct datatype;

struct buffer {
    char *base;
    size_t bytes;          /* when packed */
    struct datatype *type; /* NULL if the bytes lie together at `base`; else bytes/size of these */
};

static inline struct buffer buffer_of_bytes(const void *base, size_t bytes)
{
    return (struct buffer){.base = (char *)base, .bytes = bytes};
}

/* A buffer does not hold its datatype; whoever keeps one past the call that made it must. */
void datatype_hold(struct datatype *type);
void datatype_release(struct datatype *type);

/* Any part of the stream, cut anywhere; finding `offset` does not walk what lies before it. */
void buffer_gather(const struct buffer *buffer, size_t offset, void *to, size_t bytes);
void buffer_scatter(const struct buffer *buffer, size_t offset, const void *from, size_t bytes);

static ALWAYS_INLINE void buffer_read(const struct buffer *buffer, size_t offset, void *to,
                                      size_t bytes)
{
    if (LIKELY(!buffer->type))
        line_copy(to, buffer->base + offset, bytes);
    else
        buffer_gather(buffer, offset, to, bytes);
}

static ALWAYS_INLINE void buffer_write(const struct buffer *buffer, size_t offset, const void *from,
                                       size_t bytes)
{
    if (LIKELY(!buffer->type))
        line_copy(buffer->base + offset, from, bytes);
    else
        buffer_scatter(buffer, offset, from, bytes);
}

#endif
