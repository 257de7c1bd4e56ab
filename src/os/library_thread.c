#include "os/library_thread.h"

#include "os/signals.h"
#include "os/threads.h"

#include <link.h>

enum { OWN_STACK_BYTES = 2 * MIB };

/* The C library takes a thread's local variables out of its stack, and Fortran's can be large. */
static int add_thread_storage(struct dl_phdr_info *module, size_t info_bytes, void *total)
{
    (void)info_bytes;
    for (int i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_TLS)
            *(size_t *)total += module->dlpi_phdr[i].p_memsz;
    return 0;
}

int library_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument)
{
    size_t stack_bytes = OWN_STACK_BYTES;
    dl_iterate_phdr(add_thread_storage, &stack_bytes);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);
    sigset_t mask = signals_block();
    int failure = pthread_create(thread, &attributes, run, argument);
    signals_restore(&mask);
    pthread_attr_destroy(&attributes);
    if (failure)
        return failure;

    /* The number of a thread's clock holds its id, which spares waiting for it to start. One that
     * has ended already has no clock. */
    clockid_t clock;
    if (pthread_getcpuclockid(*thread, &clock) == 0) {
        threads_adopt(~(clock >> 3));
        pthread_setname_np(*thread, name);
    }
    return 0;
}

void library_thread_join(pthread_t thread)
{
    pthread_join(thread, NULL);
    threads_disown_ended();
}
