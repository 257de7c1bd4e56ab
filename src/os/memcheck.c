#include "os/memcheck.h"

#include <dlfcn.h>
#include <valgrind/memcheck.h>

/* At a library's first dlopen(), glibc's loader reads its run path in whole words, past the end,
 * and Valgrind 3.19 calls that an error. A search that finds nothing gets it over with. */
__attribute__((constructor)) static void read_run_path(void)
{
    if (!RUNNING_ON_VALGRIND)
        return;
    memcheck_mute();
    if (!dlopen("no such library", RTLD_LAZY | RTLD_NOLOAD))
        dlerror();
    memcheck_unmute();
}

void memcheck_define(const void *memory, size_t bytes)
{
    (void)VALGRIND_MAKE_MEM_DEFINED_IF_ADDRESSABLE(memory, bytes);
}

/* Memcheck keeps no state for memory that is not addressable, and takes what is read there as
 * initialised. */
void memcheck_untrack(const void *memory, size_t bytes)
{
    (void)VALGRIND_DISABLE_ADDR_ERROR_REPORTING_IN_RANGE(memory, bytes);
    (void)VALGRIND_MAKE_MEM_NOACCESS(memory, bytes);
}

void memcheck_track(const void *memory, size_t bytes)
{
    (void)VALGRIND_ENABLE_ADDR_ERROR_REPORTING_IN_RANGE(memory, bytes);
}

void memcheck_mute(void)
{
    VALGRIND_DISABLE_ERROR_REPORTING;
}

void memcheck_unmute(void)
{
    VALGRIND_ENABLE_ERROR_REPORTING;
}
