/* Takes the place of memcheck.c in a build without Valgrind's headers. */
#include "os/memcheck.h"

bool memcheck_is_running(void)
{
    return false;
}

void memcheck_define(const void *memory, size_t bytes)
{
    (void)memory, (void)bytes;
}

void memcheck_untrack(const void *memory, size_t bytes)
{
    (void)memory, (void)bytes;
}

void memcheck_track(const void *memory, size_t bytes)
{
    (void)memory, (void)bytes;
}

void memcheck_mute(void)
{
}

void memcheck_unmute(void)
{
}
