#include "type/op.h"

#include "type/kernel.h"

/* Data with gaps is reduced through packed pieces that stay in the first-level cache. */
enum { PIECE_BYTES = 4096 };

#define OP(NAME)                                                                                   \
    [OP_##NAME] = {.name = "MPI_" #NAME, .index = OP_##NAME, .commutative = OP_##NAME < OP_REPLACE}

struct op op_predefined[OP_PREDEFINED_END] = {
    OP(MAX), OP(MIN),  OP(SUM),  OP(PROD),   OP(LAND),   OP(BAND),    OP(LOR),
    OP(BOR), OP(LXOR), OP(BXOR), OP(MINLOC), OP(MAXLOC), OP(REPLACE), OP(NO_OP),
};

struct table op_table;

struct op *op_create(const struct op *model)
{
    struct op *op = memory_duplicate(model, sizeof *model);
    op->index = OP_PREDEFINED_END + table_add(&op_table, op);
    op->references = 1;
    return op;
}

void op_hold(struct op *op)
{
    if (op && !op_is_predefined(op))
        op->references++;
}

void op_release(struct op *op)
{
    if (!op || op_is_predefined(op) || --op->references > 0)
        return;
    table_remove(&op_table, op->index - OP_PREDEFINED_END);
    if (op->destroy)
        op->destroy(op);
    free(op);
}

const char *op_label(const struct op *op)
{
    return op_is_predefined(op) ? op->name : "a user-defined operation";
}

/* A user's function only knows inout = in op inout. */
static NOINLINE void combine_by_user(const struct op *op, struct datatype *type, size_t count,
                                     const void *left, const void *right, void *out)
{
    void *allocation = NULL, *work = out;
    bool spoils_left = out == left && out != right;
    if (spoils_left) {
        struct footprint footprint = datatype_footprint(type, count);
        allocation = memory_allocate(footprint.bytes);
        work = address_add(allocation, footprint.origin);
    }
    struct buffer result = buffer_of(work, count, type);
    if (work != right) {
        struct buffer start = buffer_of(right, count, type);
        buffer_copy(&result, &start);
    }
    op->apply(op, type, count, left, work);
    if (spoils_left) {
        struct buffer final = buffer_of(out, count, type);
        buffer_copy(&final, &result);
        free(allocation);
    }
}

static NOINLINE void combine_in_pieces(const struct op *op, struct datatype *type, size_t count,
                                       const void *left, const void *right, void *out)
{
    struct buffer lefts = buffer_of(left, count, type);
    struct buffer rights = buffer_of(right, count, type);
    struct buffer outs = buffer_of(out, count, type);
    char a[PIECE_BYTES];
    char b[PIECE_BYTES];
    size_t step = PIECE_BYTES - PIECE_BYTES % datatype_predefined[type->element].size;
    for (size_t at = 0; at < outs.bytes; at += step) {
        size_t bytes = MIN(outs.bytes - at, step);
        buffer_read(&lefts, at, a, bytes);
        buffer_read(&rights, at, b, bytes);
        kernel_reduce(op->index, type->element, a, b, b, bytes);
        buffer_write(&outs, at, b, bytes);
    }
}

void op_combine(const struct op *op, struct datatype *type, size_t count, const void *left,
                const void *right, void *out)
{
    size_t bytes = count * type->size;
    if (UNLIKELY(bytes == 0))
        return;
    if (UNLIKELY(!op_is_predefined(op)))
        combine_by_user(op, type, count, left, right, out);
    else if (UNLIKELY(!type->dense))
        combine_in_pieces(op, type, count, left, right, out);
    else
        kernel_reduce(op->index, type->element, address_add(left, type->true_lb),
                      address_add(right, type->true_lb), address_add(out, type->true_lb), bytes);
}

void op_accumulate(const struct op *op, const struct datatype *element, const struct buffer *target,
                   size_t offset, const void *packed, size_t bytes)
{
    if (op->index == OP_NO_OP || bytes == 0)
        return;
    if (op->index == OP_REPLACE) {
        buffer_write(target, offset, packed, bytes);
    } else if (!target->type) {
        char *place = target->base + offset;
        kernel_reduce(op->index, element->index, packed, place, place, bytes);
    } else {
        char piece[PIECE_BYTES];
        size_t step = PIECE_BYTES - PIECE_BYTES % element->size;
        for (size_t at = 0; at < bytes; at += step) {
            size_t piece_bytes = MIN(bytes - at, step);
            buffer_gather(target, offset + at, piece, piece_bytes);
            kernel_reduce(op->index, element->index, (const char *)packed + at, piece, piece,
                          piece_bytes);
            buffer_scatter(target, offset + at, piece, piece_bytes);
        }
    }
}
