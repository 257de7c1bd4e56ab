/* Commands: what an origin asks of a target that it cannot reach directly.
 *
 * A command is one message on a context that all windows share, tagged with the window's index at
 * the target. Its reply, if it has one, comes on the window's own context with `reply_tag`, and is
 * empty if the target refuses. An operation travels as pieces of bounded size, each of which lists
 * the memory that it touches, so the target needs no datatype and keeps nothing between pieces. */
#ifndef RMA_COMMAND_H
#define RMA_COMMAND_H

#include "type/op.h"

#include <stdalign.h>

enum command_kind {
    COMMAND_PIECE,    /* strides, then data unless `op` is OP_NO_OP; the reply is the old data */
    COMMAND_SWAP,     /* the new value, then the one to compare; the reply is the old one */
    COMMAND_BULK_PUT, /* the data is a message of its own, with `reply_tag` + 1; one byte replies */
    COMMAND_BULK_GET, /* the reply is the data */
    COMMAND_FLUSH,    /* one byte replies, if nothing was refused since the last flush */
    COMMAND_UNLOCK,   /* replies as a flush does */
    COMMAND_TRY_LOCK, /* a lock_answer replies at once */
    COMMAND_LOCK,     /* a lock_answer replies once the lock is granted */
};

struct command {
    uint8_t kind;
    uint8_t op, element; /* an OP_ and a TYPE_; no element for a put or get, which is not atomic */
    uint8_t mode;        /* of a lock */
    uint32_t stride_count;
    int32_t origin;    /* its rank in the window */
    int32_t reply_tag; /* 0 for no reply */
    int64_t offset;    /* in the target's memory, if there are no strides */
    uint64_t bytes;
};

struct lock_answer {
    uint64_t is_granted, word;
};

/* `count` blocks of the target's memory, `step` apart. */
struct stride {
    int64_t offset;
    int32_t step;
    uint16_t bytes, count;
};

enum { PIECE_DATA_BYTES = 16 * 1024, PIECE_STRIDE_LIMIT = 256 };

/* No predefined type is larger. */
enum { ELEMENT_LIMIT_BYTES = 32 };

struct piece {
    struct command command;
    union {
        struct stride strides[PIECE_STRIDE_LIMIT];
        char body[PIECE_STRIDE_LIMIT * sizeof(struct stride) + PIECE_DATA_BYTES];
    };
};

static inline char *piece_data(struct piece *piece)
{
    return piece->body + piece->command.stride_count * sizeof(struct stride);
}

/* Of the message that carries it. */
size_t piece_message_bytes(const struct piece *piece);

/* Sets where the piece lies: on as much as fits of the stream `layout` from `done` on, and on whole
 * elements. The layout's base is an offset in the target's memory. */
void piece_cut(struct piece *piece, const struct buffer *layout, size_t done, size_t element_bytes);

/* Whether a message of `received_bytes` is a command that agrees with itself. */
bool piece_is_sound(const struct piece *piece, size_t received_bytes);

/* Whether `covers` holds for all the memory that a sound command touches. */
bool piece_fits(const struct piece *piece,
                bool (*covers)(const void *state, int64_t offset, uint64_t bytes),
                const void *state);

/* Carries out a COMMAND_PIECE on the memory at `base`. `old` is NULL, or gets what was there. */
void piece_apply(struct piece *piece, char *base, char *old);

#endif
