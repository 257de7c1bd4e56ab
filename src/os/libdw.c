#include "os/libdw.h"

#include <dlfcn.h>
#include <pthread.h>

#define LOAD(name) *(void **)&dw.name = dlsym(library, #name);

struct libdw dw;

static void load(void)
{
    void *library = dlopen("libdw.so.1", RTLD_NOW | RTLD_LOCAL);
    if (library) {
        LIBDW_FUNCTIONS(LOAD)
    }
}

bool libdw_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return dw.dwfl_begin != NULL;
}

/* By build id only: the standard search may go to a server, and a report must not wait. */
Dwfl_Module *libdw_open(const char *path, Dwfl **session)
{
    static Dwfl_Callbacks callbacks;
    callbacks = (Dwfl_Callbacks){.find_elf = dw.dwfl_build_id_find_elf,
                                 .find_debuginfo = dw.dwfl_build_id_find_debuginfo};
    *session = dw.dwfl_begin(&callbacks);
    Dwfl_Module *module = dw.dwfl_report_elf(*session, "", path, -1, 0, true);
    dw.dwfl_report_end(*session, NULL, NULL);
    return module;
}

/* Some compilers write no table of addresses, so ask each unit. */
Dwarf_Die *libdw_unit_at(Dwfl_Module *module, Dwarf_Addr address)
{
    Dwarf_Addr bias;
    Dwarf_Die *unit = dw.dwfl_module_nextcu(module, NULL, &bias);
    while (unit && dw.dwarf_haspc(unit, address) <= 0)
        unit = dw.dwfl_module_nextcu(module, unit, &bias);
    return unit;
}
