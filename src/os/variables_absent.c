/* Takes the place of variables.c in a build without libdw. */
#include "os/variables.h"

int variables_find(const struct call_frame *frames, int frame_count, uintptr_t address,
                   struct variable *found, int limit)
{
    (void)frames, (void)frame_count, (void)address, (void)found, (void)limit;
    return 0;
}

struct declared_scalar variable_scalar_at(const struct variable *variable, size_t offset)
{
    (void)variable, (void)offset;
    return (struct declared_scalar){0};
}
