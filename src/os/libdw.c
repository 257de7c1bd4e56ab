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
