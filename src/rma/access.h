/* Operations on a window's memory, and the choice of the way to it. */
#ifndef RMA_ACCESS_H
#define RMA_ACCESS_H

#include "rma/command.h"
#include "rma/window.h"
#include "type/kernel.h"

/* One operation. A put is OP_REPLACE and a get is OP_NO_OP, both with no element. */
struct access {
    struct window *window;
    struct target *target;

    /* Its base is an offset in the target's memory. It is not empty, and lies within that memory
     * as far as this rank can know. */
    struct buffer layout;

    struct buffer source;           /* as long as the layout, unless the operation is OP_NO_OP */
    struct buffer result;           /* as long as the layout, or empty */
    const struct datatype *element; /* the predefined type that is updated atomically */
    uint8_t op;

    bool wants_request;
    struct request *request; /* set if it was wanted and the buffers are still in use */
};

/* The only error is ERR_RMA_RANGE, for this rank's own part of a dynamic window. */
enum error access_start(struct access *access);
enum error access_swap(struct window *window, struct target *target, int64_t offset,
                       const void *value, const void *expected, void *old, size_t bytes);

/* Atomic operations on contiguous memory that is mapped, of PIECE_DATA_BYTES at most. */

/* The caller holds the guard. */
static ALWAYS_INLINE void direct_combine(const struct op *op, const struct datatype *element,
                                         char *at, const void *values, size_t bytes)
{
    if (op->index == OP_REPLACE)
        memory_copy(at, values, bytes);
    else if (op->index != OP_NO_OP)
        kernel_reduce(op->index, element->element, values, at, at, bytes);
}

/* Programs do fetch a single value into the variable that held the operand, so allow that. */
static ALWAYS_INLINE void direct_fetch(struct control *control, const struct op *op,
                                       const struct datatype *element, char *at, const void *values,
                                       void *old, size_t bytes)
{
    char operand[ELEMENT_LIMIT_BYTES];
    if (UNLIKELY(values == old && bytes <= sizeof operand))
        values = memcpy(operand, old, bytes);
    guard_enter(control);
    memory_copy(old, at, bytes);
    direct_combine(op, element, at, values, bytes);
    guard_leave(control);
}

static ALWAYS_INLINE uint64_t word_load(const void *from, size_t bytes)
{
    uint32_t half;
    uint64_t whole;
    if (bytes == sizeof half)
        return *(uint32_t *)memcpy(&half, from, sizeof half);
    return *(uint64_t *)memcpy(&whole, from, sizeof whole);
}

/* `old` may be one of the other buffers. */
static ALWAYS_INLINE void direct_swap(struct control *control, char *at, const void *value,
                                      const void *expected, void *old, size_t bytes)
{
    char found[ELEMENT_LIMIT_BYTES];
    bytes = MIN(bytes, sizeof found); /* it is, but the compiler cannot tell */
    guard_enter(control);
    memory_copy(found, at, bytes);
    if (bytes == 4 || bytes == 8 ? word_load(at, bytes) == word_load(expected, bytes)
                                 : memcmp(at, expected, bytes) == 0)
        memory_copy(at, value, bytes);
    guard_leave(control);
    memory_copy(old, found, bytes);
}

#endif
