#include "rma/command.h"

#include "rma/control.h"

size_t piece_message_bytes(const struct piece *piece)
{
    const struct command *command = &piece->command;
    size_t bytes = sizeof *command + command->stride_count * sizeof(struct stride);
    if (command->kind == COMMAND_SWAP)
        return bytes + 2 * command->bytes;
    return command->kind == COMMAND_PIECE && command->op != OP_NO_OP ? bytes + command->bytes
                                                                     : bytes;
}

/* Returns whether the block is the stride's next. */
static bool stride_extend(struct stride *stride, int64_t offset, size_t bytes)
{
    int64_t step = offset - (stride->offset + (int64_t)(stride->count - 1) * stride->step);
    if (bytes != stride->bytes || step != (stride->count == 1 ? (int32_t)step : stride->step))
        return false;
    stride->step = (int32_t)step;
    stride->count++;
    return true;
}

/* Returns how many of `bytes` the strides could hold. */
static size_t list_strides(struct piece *piece, const struct buffer *layout, size_t done,
                           size_t bytes)
{
    uint32_t *count = &piece->command.stride_count;
    size_t listed = 0;
    for (*count = 0; listed < bytes;) {
        struct run runs[64];
        size_t found =
            datatype_runs(layout->type, done + listed, bytes - listed, runs, COUNT_OF(runs));
        for (const struct run *run = runs; run < runs + found; listed += run++->bytes) {
            int64_t offset = (intptr_t)address_add(layout->base, run->offset);
            if (*count > 0 && stride_extend(&piece->strides[*count - 1], offset, run->bytes))
                continue;
            if (*count == PIECE_STRIDE_LIMIT)
                return listed;
            piece->strides[(*count)++] = (struct stride){offset, 0, (uint16_t)run->bytes, 1};
        }
    }
    return listed;
}

void piece_cut(struct piece *piece, const struct buffer *layout, size_t done, size_t element_bytes)
{
    size_t bytes = layout->bytes - done;
    if (bytes > PIECE_DATA_BYTES)
        bytes = PIECE_DATA_BYTES / element_bytes * element_bytes;
    if (layout->type) {
        bytes = list_strides(piece, layout, done, bytes);

        /* A pair such as MPI_SHORT_INT has a gap inside, so the strides may run out within one. */
        if (bytes % element_bytes != 0)
            bytes = list_strides(piece, layout, done, bytes - bytes % element_bytes);
    } else {
        piece->command.stride_count = 0;
        piece->command.offset = (intptr_t)layout->base + (int64_t)done;
    }
    piece->command.bytes = bytes;
}

static bool strides_are_sound(const struct piece *piece)
{
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < piece->command.stride_count; i++) {
        const struct stride *stride = &piece->strides[i];

        /* With this, no sum in piece_fits() overflows. */
        if (stride->count == 0 || stride->offset < 0 || stride->offset > INT64_MAX / 2)
            return false;
        bytes += (uint64_t)stride->count * stride->bytes;
    }
    return piece->command.stride_count == 0 || bytes == piece->command.bytes;
}

static bool operation_is_sound(const struct command *command)
{
    if (command->op == OP_NO_OP && command->reply_tag == 0)
        return false;
    bool only_moves = command->op == OP_REPLACE || command->op == OP_NO_OP;
    if (command->element == 0)
        return only_moves;
    if (command->element >= TYPE_PREDEFINED_END || command->op - 1U >= OP_PREDEFINED_END - 1)
        return false;
    const struct datatype *element = &datatype_predefined[command->element];
    return element->size > 0 && command->bytes % element->size == 0 &&
           (only_moves || op_suits(&op_predefined[command->op], element));
}

bool piece_is_sound(const struct piece *piece, size_t received_bytes)
{
    const struct command *command = &piece->command;
    if (received_bytes < sizeof *command || command->reply_tag < 0 ||
        command->stride_count > (command->kind == COMMAND_PIECE ? PIECE_STRIDE_LIMIT : 0) ||
        received_bytes != piece_message_bytes(piece))
        return false;
    if (command->kind == COMMAND_PIECE)
        return command->bytes <= PIECE_DATA_BYTES && operation_is_sound(command) &&
               strides_are_sound(piece);
    if (command->reply_tag == 0 || command->reply_tag == INT32_MAX)
        return false;
    if (command->kind == COMMAND_SWAP)
        return command->bytes <= ELEMENT_LIMIT_BYTES;
    if (command->kind == COMMAND_TRY_LOCK || command->kind == COMMAND_LOCK)
        return command->mode == LOCK_MODE_SHARED || command->mode == LOCK_MODE_EXCLUSIVE;
    return command->kind < COMMAND_TRY_LOCK;
}

bool piece_fits(const struct piece *piece,
                bool (*covers)(const void *state, int64_t offset, uint64_t bytes),
                const void *state)
{
    if (piece->command.stride_count == 0)
        return covers(state, piece->command.offset, piece->command.bytes);
    for (uint32_t i = 0; i < piece->command.stride_count; i++) {
        const struct stride *stride = &piece->strides[i];
        int64_t travel = (int64_t)(stride->count - 1) * stride->step;
        if (covers(state, stride->offset + MIN(travel, 0), (uint64_t)llabs(travel) + stride->bytes))
            continue;

        /* The blocks may lie in separate regions of a dynamic window. */
        for (int64_t block = 0; block < stride->count; block++)
            if (!covers(state, stride->offset + block * stride->step, stride->bytes))
                return false;
    }
    return true;
}

enum direction { GATHER, SCATTER };

static ALWAYS_INLINE void copy_strides(const struct piece *piece, char *base, char *packed,
                                       enum direction direction)
{
    for (uint32_t i = 0; i < piece->command.stride_count; i++) {
        const struct stride stride = piece->strides[i];
        for (int64_t block = 0; block < stride.count; block++, packed += stride.bytes) {
            char *at = address_add(base, stride.offset + block * stride.step);
            if (direction == GATHER)
                memory_copy(packed, at, stride.bytes);
            else
                memory_copy(at, packed, stride.bytes);
        }
    }
}

static void combine(struct piece *piece, char *packed)
{
    const struct command *command = &piece->command;
    struct buffer target = buffer_of_bytes(packed, command->bytes);
    op_accumulate(&op_predefined[command->op], &datatype_predefined[command->element], &target, 0,
                  piece_data(piece), command->bytes);
}

static NOINLINE void apply_to_strides(struct piece *piece, char *base, char *old)
{
    if (old)
        copy_strides(piece, base, old, GATHER);
    if (piece->command.op == OP_REPLACE) {
        copy_strides(piece, base, piece_data(piece), SCATTER);
    } else if (piece->command.op != OP_NO_OP) {
        alignas(CACHE_LINE_BYTES) char packed[PIECE_DATA_BYTES];
        copy_strides(piece, base, packed, GATHER);
        combine(piece, packed);
        copy_strides(piece, base, packed, SCATTER);
    }
}

void piece_apply(struct piece *piece, char *base, char *old)
{
    if (piece->command.stride_count > 0) {
        apply_to_strides(piece, base, old);
        return;
    }
    char *at = address_add(base, piece->command.offset);
    if (old)
        memory_copy(old, at, piece->command.bytes);
    combine(piece, at);
}
