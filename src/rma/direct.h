/* Atomic operations on contiguous memory that is mapped, of FRAGMENT_DATA_BYTES at most. */
#ifndef RMA_DIRECT_H
#define RMA_DIRECT_H

#include "rma/active_message.h"
#include "rma/locks.h"
#include "type/kernel.h"

/* The caller holds the accumulate mutex. */
static ALWAYS_INLINE void direct_combine(const struct op *op, const struct datatype *element,
                                         char *at, const void *values, size_t bytes)
{
    if (op->index == OP_REPLACE)
        memory_copy(at, values, bytes);
    else if (op->index != OP_NO_OP)
        kernel_reduce(op->index, element->element, values, at, at, bytes);
}

/* Programs do fetch a single value into the variable that held the operand, so allow that. */
static ALWAYS_INLINE void direct_fetch(struct target_locks *locks, const struct op *op,
                                       const struct datatype *element, char *at, const void *values,
                                       void *old, size_t bytes)
{
    char operand[ELEMENT_LIMIT_BYTES];
    if (UNLIKELY(values == old && bytes <= sizeof operand))
        values = memcpy(operand, old, bytes);
    unsigned stripes = stripes_of(at, bytes);
    accumulate_lock(locks, stripes);
    memory_copy(old, at, bytes);
    direct_combine(op, element, at, values, bytes);
    accumulate_unlock(locks, stripes);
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
static ALWAYS_INLINE void direct_swap(struct target_locks *locks, char *at, const void *value,
                                      const void *expected, void *old, size_t bytes)
{
    char found[ELEMENT_LIMIT_BYTES];
    bytes = MIN(bytes, sizeof found); /* it is, but the compiler cannot tell */
    unsigned stripes = stripes_of(at, bytes);
    accumulate_lock(locks, stripes);
    memory_copy(found, at, bytes);
    if (bytes == 4 || bytes == 8 ? word_load(at, bytes) == word_load(expected, bytes)
                                 : memcmp(at, expected, bytes) == 0)
        memory_copy(at, value, bytes);
    accumulate_unlock(locks, stripes);
    memory_copy(old, found, bytes);
}

#endif
