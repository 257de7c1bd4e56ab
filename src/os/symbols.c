#include "os/symbols.h"

#include <string.h>

void symbols_locate(const void *return_address, struct place *place)
{
    struct mapped_file file;
    *place = (struct place){0};
    if (!mapped_file_find((uintptr_t)return_address, &file))
        return;
    place->address = (uintptr_t)return_address - file.bias;
    memcpy(place->module, file.path, sizeof place->module);
}

bool place_is_in_mpi(const struct place *place)
{
    return file_is_mpi(place->module);
}

void symbols_locate_call(const void *return_address, struct place *place)
{
    symbols_locate(return_address, place);
    if (!place_is_in_mpi(place))
        return;
    struct trace trace;
    trace_take(&trace);
    for (int i = 0; i < trace.count && place_is_in_mpi(place); i++)
        symbols_locate((const void *)trace.addresses[i], place);
}

void stack_from_place(const struct place *place, struct stack *stack)
{
    memset(stack, 0, sizeof *stack);
    stack_add_frame(stack, file_may_be_users(place->module) ? FRAME_PROGRAM : FRAME_LIBRARY,
                    place->address, place->module, "");
    stack_set_callee(stack, place->callee);
}
