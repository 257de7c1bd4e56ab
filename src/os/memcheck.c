#include "os/memcheck.h"

#include "base/map.h"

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

bool memcheck_is_running(void)
{
    return RUNNING_ON_VALGRIND;
}

void memcheck_define(const void *memory, size_t bytes)
{
    (void)VALGRIND_MAKE_MEM_DEFINED_IF_ADDRESSABLE(memory, bytes);
}

/* The end of each untracked range, by its start. */
static struct map untracked;

/* Memcheck keeps no state for memory that is not addressable, and takes what is read there as
 * initialised. */
void memcheck_untrack(const void *memory, size_t bytes)
{
    if (!RUNNING_ON_VALGRIND)
        return;
    map_set(&untracked, (uintptr_t)memory, (char *)memory + bytes);
    (void)VALGRIND_DISABLE_ADDR_ERROR_REPORTING_IN_RANGE(memory, bytes);
    (void)VALGRIND_MAKE_MEM_NOACCESS(memory, bytes);
}

void memcheck_track(const void *memory, size_t bytes)
{
    for (size_t i = 0; i < untracked.capacity; i++) {
        struct map_entry range = untracked.entries[i];
        if (range.value && range.key - (uintptr_t)memory < bytes) {
            (void)VALGRIND_MAKE_MEM_DEFINED(range.key, (uintptr_t)range.value - range.key);
            (void)VALGRIND_ENABLE_ADDR_ERROR_REPORTING_IN_RANGE(range.key,
                                                                (uintptr_t)range.value - range.key);
            map_remove(&untracked, range.key);
            return;
        }
    }
}

/* Valgrind warns of ranges that are left, as they are in a forked child. */
__attribute__((destructor)) static void track_all(void)
{
    while (untracked.count > 0)
        memcheck_track(NULL, SIZE_MAX);
}

void memcheck_mute(void)
{
    VALGRIND_DISABLE_ERROR_REPORTING;
}

void memcheck_unmute(void)
{
    VALGRIND_ENABLE_ERROR_REPORTING;
}
