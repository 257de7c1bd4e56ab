#include "os/mapping.h"

#include "os/memcheck.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

/* With MS_ASYNC, msync(2) does nothing but look. Valgrind would take it for a read. */
bool mapping_covers(const void *memory, size_t bytes)
{
    uintptr_t into_page = (uintptr_t)memory % (uintptr_t)sysconf(_SC_PAGESIZE);
    memcheck_mute();
    bool covers =
        msync((char *)memory - into_page, into_page + bytes, MS_ASYNC) == 0 || errno != ENOMEM;
    memcheck_unmute();
    return covers;
}

/* The caller may be on another stack, such as a coroutine's, which says nothing of this one. */
bool mapping_is_dead_stack(const void *memory)
{
    static _Thread_local void *low;
    static _Thread_local size_t bytes;
    pthread_attr_t attributes;
    if (!low && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &low, &bytes);
        pthread_attr_destroy(&attributes);
    }
    uintptr_t used_from = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)low;
    return used_from < bytes && (uintptr_t)memory - (uintptr_t)low < used_from;
}
