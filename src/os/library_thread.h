/* The threads that Weir starts. They take none of the program's signals, and os/threads.h leaves
 * them out of the program's threads. */
#ifndef OS_LIBRARY_THREAD_H
#define OS_LIBRARY_THREAD_H

#include <pthread.h>

/* Returns 0 or an errno. `name` has at most 15 characters. */
int library_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument);

void library_thread_join(pthread_t thread);

#endif
