/* The library's lock excludes, while its bias is granted and revoked. */
#include "os/lock.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

#include <cmocka.h>

enum { THREADS = 3, ROUNDS = 60, TURNS = 1000 };

static volatile long counted; /* under the lock */
static atomic_long biased_turns;

static void add_one(void)
{
    long before = counted;
    processor_relax();
    counted = before + 1;
}

static void take_turn(int turn)
{
    if (lock_try_biased())
        biased_turns++;
    else if (turn % 2 || !lock_try_acquire())
        lock_acquire();
    if (turn % 3 == 0) {
        lock_acquire();
        lock_resume(lock_suspend());
        lock_release();
    }
    add_one();
    lock_release_held();
}

/* The pauses leave each thread alone for long enough to be given the bias. */
static void *take_turns(void *unused)
{
    for (int round = 0; round < ROUNDS; round++) {
        for (int turn = 0; turn < TURNS; turn++)
            take_turn(turn);
        usleep(200);
    }
    return unused;
}

static void no_count_is_lost(void **state)
{
    (void)state;
    pthread_t threads[THREADS];
    counted = 0;
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, take_turns, NULL), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(counted, THREADS * ROUNDS * TURNS);
    assert_true(biased_turns > 0);
}

static void *count_once(void *unused)
{
    take_turn(1);
    return unused;
}

static void *try_once(void *unused)
{
    return lock_try_acquire() ? (void *)&counted : unused;
}

static void a_biased_holder_keeps_others_out_at_every_level(void **state)
{
    (void)state;
    for (int turn = 0; turn < TURNS; turn++)
        take_turn(1);
    assert_true(lock_try_biased());
    counted = 0;
    pthread_t other;
    void *has_entered;
    assert_int_equal(pthread_create(&other, NULL, try_once, NULL), 0);
    pthread_join(other, &has_entered);
    assert_null(has_entered);
    assert_int_equal(pthread_create(&other, NULL, count_once, NULL), 0);
    while (!lock_is_wanted())
        usleep(100);
    lock_acquire();
    lock_release_held();
    usleep(20000);
    assert_int_equal(counted, 0);
    lock_release_held();
    pthread_join(other, NULL);
    assert_int_equal(counted, 1);
    assert_false(lock_try_biased());
}

int main(void)
{
    lock_enable();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_count_is_lost),
        cmocka_unit_test(a_biased_holder_keeps_others_out_at_every_level),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
