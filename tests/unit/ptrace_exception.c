/* Whom a rank names to Yama when it connects to another job. `make yama` tries the real thing. */
#include "os/cross_memory.h"

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

static long named;

int prctl(int option, ...);

int prctl(int option, ...)
{
    va_list arguments;
    va_start(arguments, option);
    named = va_arg(arguments, long);
    va_end(arguments);
    return 0;
}

static void the_exception_widens_no_further_than_it_must(void **state)
{
    (void)state;
    pid_t child = fork();
    if (child == 0) {
        pause();
        _exit(0);
    }
    cross_memory_admit(child);
    long for_child = named;
    cross_memory_admit(getppid());
    cross_memory_admit(child);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    assert_int_equal(for_child, getpid());
    assert_int_equal(named, getppid());

    cross_memory_admit_anybody();
    cross_memory_admit(getpid());
    assert_int_equal(named, -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_exception_widens_no_further_than_it_must),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
