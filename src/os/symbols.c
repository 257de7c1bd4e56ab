#include "os/symbols.h"

#include "os/stack_names.h"

#include <execinfo.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FRAME_LIMIT = 48 };

static int locate_in(struct dl_phdr_info *module, size_t info_bytes, void *state)
{
    (void)info_bytes;
    struct place *place = state;
    uint64_t address = place->address - module->dlpi_addr;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || address - segment->p_vaddr >= segment->p_memsz)
            continue;
        char *path = realpath(module->dlpi_name[0] ? module->dlpi_name : "/proc/self/exe", NULL);
        snprintf(place->module, sizeof place->module, "%s", path ? path : module->dlpi_name);
        free(path);
        place->address = address;
        return true;
    }
    return false;
}

/* dladdr() would search the whole of a large library's symbols. */
void symbols_locate(const void *return_address, struct place *place)
{
    *place = (struct place){.address = (uintptr_t)return_address};
    if (!dl_iterate_phdr(locate_in, place))
        place->address = 0;
}

bool place_is_in_mpi(const struct place *place)
{
    return strncmp(basename(place->module), "libmpi", strlen("libmpi")) == 0;
}

void symbols_locate_call(const void *return_address, struct place *place)
{
    symbols_locate(return_address, place);
    if (!place_is_in_mpi(place))
        return;
    void *frames[FRAME_LIMIT];
    int count = backtrace(frames, FRAME_LIMIT);
    for (int i = 0; i < count && place_is_in_mpi(place); i++)
        symbols_locate(frames[i], place);
}

int symbols_locate_stack(struct place *places, int limit)
{
    void *frames[FRAME_LIMIT];
    int count = backtrace(frames, FRAME_LIMIT), kept = 0;
    for (int i = 0; i < count && kept < limit; i++) {
        symbols_locate(frames[i], &places[kept]);
        kept += kept > 0 || !place_is_in_mpi(&places[kept]);
    }
    return kept;
}

void symbols_name_place(const struct place *place, char *name, size_t name_bytes)
{
    struct stack stack = {0};
    struct named_stack named;
    stack_add_frame(&stack, FRAME_PROGRAM, place->address, place->module, "");
    stack_set_callee(&stack, place->callee);
    stack_name(&stack, &named);
    snprintf(name, name_bytes, "%s", named_stack_where(&named));
}
