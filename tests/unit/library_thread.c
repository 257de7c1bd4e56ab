/* The library's threads have room to run, and are never taken for the program's. */
#include "os/library_thread.h"
#include "os/threads.h"

#include <semaphore.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* As large as OpenMP's threadprivate arrays can be, and more than a default stack. */
static _Thread_local volatile char thread_storage[9 * MIB];

static void *use_the_stack(void *unused)
{
    volatile char frame[256 * KIB];
    for (size_t at = sizeof frame; at > 0; at -= KIB)
        frame[at - 1] = thread_storage[at];
    return unused;
}

static void the_programs_thread_storage_leaves_the_stack_whole(void **state)
{
    (void)state;
    pthread_t thread;
    assert_int_equal(library_thread_start(&thread, "deep", use_the_stack, NULL), 0);
    library_thread_join(thread);
}

static sem_t may_end;
static atomic_bool must_stop;

static void *await_the_end(void *unused)
{
    sem_wait(&may_end);
    return unused;
}

/* As the sampler does for `weir ps --stacks`, whatever the rank is doing. */
static void *keep_listing(void *unused)
{
    while (!must_stop)
        free(threads_list_of_program().ids);
    return unused;
}

static void they_are_left_out_at_once_while_another_lists_them(void **state)
{
    (void)state;
    enum { COUNT = 8 };
    int before = threads_of_program();
    pthread_t lister, threads[COUNT];
    sem_init(&may_end, 0, 0);
    assert_int_equal(library_thread_start(&lister, "lister", keep_listing, NULL), 0);
    for (int i = 0; i < COUNT; i++) {
        assert_int_equal(library_thread_start(&threads[i], "idle", await_the_end, NULL), 0);
        assert_int_equal(threads_of_program(), before);
    }
    for (int i = 0; i < COUNT; i++)
        sem_post(&may_end);
    for (int i = 0; i < COUNT; i++)
        library_thread_join(threads[i]);
    must_stop = true;
    library_thread_join(lister);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_programs_thread_storage_leaves_the_stack_whole),
        cmocka_unit_test(they_are_left_out_at_once_while_another_lists_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
