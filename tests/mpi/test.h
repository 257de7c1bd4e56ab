/* A small harness for tests that are MPI programs. It uses only standard MPI, so a test also runs
 * on any other implementation.
 *
 *     static void barrier_succeeds(void)
 *     {
 *         CHECK_EQUAL(MPI_Barrier(MPI_COMM_WORLD), MPI_SUCCESS);
 *     }
 *
 *     int main(int argc, char **argv)
 *     {
 *         test_start(&argc, &argv);
 *         RUN(barrier_succeeds);
 *         return test_finish();
 *     }
 *
 * A failed check prints the rank, the case, the line and the values, and aborts the job.
 * Arguments on the command line name the only cases to run. */
#ifndef TESTS_MPI_TEST_H
#define TESTS_MPI_TEST_H

#include <mpi.h>

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* In MPI_COMM_WORLD. */
static int test_rank, test_size;

static struct {
    const char *running;
    char **chosen;
    int chosen_count, run_count;
} test_cases = {.running = "main"};

#define CHECK(condition) test_check(__FILE__, __LINE__, #condition, (condition))

/* For integers of any type. */
#define CHECK_EQUAL(got, wanted)                                                                   \
    test_check_equal(__FILE__, __LINE__, #got, (long long)(got), (long long)(wanted))

#define CHECK_NEAR(got, wanted, tolerance)                                                         \
    test_check_near(__FILE__, __LINE__, #got, (got), (wanted), (tolerance))

#define CHECK_STRING(got, wanted) test_check_string(__FILE__, __LINE__, #got, (got), (wanted))

/* These two take an error code, usually from a call made after test_return_errors(). */
#define CHECK_CLASS(code, wanted) test_check_class(__FILE__, __LINE__, #code, (code), (wanted))
#define CHECK_ERROR_SAYS(code, words) test_check_says(__FILE__, __LINE__, #code, (code), (words))

/* That `bytes` at `data` are what test_fill() writes for `seed`. */
#define CHECK_FILLED(data, bytes, seed)                                                            \
    test_check_filled(__FILE__, __LINE__, #data, (data), (bytes), (seed))

#define FAIL(...) test_fail(__FILE__, __LINE__, __VA_ARGS__)

/* Runs a `void (void)` function on every rank, then a barrier. */
#define RUN(function) test_run(#function, function)

#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

__attribute__((format(printf, 3, 4))) static inline _Noreturn void
test_fail(const char *file, int line, const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "%s:%d: rank %d of %d, in %s: %s\n", file, line, test_rank, test_size,
                  test_cases.running, text);
    int started, finished;
    MPI_Initialized(&started);
    MPI_Finalized(&finished);
    if (started && !finished)
        MPI_Abort(MPI_COMM_WORLD, 1);
    _Exit(1);
}

static inline void test_check(const char *file, int line, const char *what, bool holds)
{
    if (!holds)
        test_fail(file, line, "%s is false", what);
}

static inline void test_check_equal(const char *file, int line, const char *what, long long got,
                                    long long wanted)
{
    if (got != wanted)
        test_fail(file, line, "%s is %lld, not %lld", what, got, wanted);
}

static inline void test_check_near(const char *file, int line, const char *what, double got,
                                   double wanted, double tolerance)
{
    if (!(got >= wanted - tolerance && got <= wanted + tolerance))
        test_fail(file, line, "%s is %.17g, not %.17g", what, got, wanted);
}

static inline void test_check_string(const char *file, int line, const char *what, const char *got,
                                     const char *wanted)
{
    if (strcmp(got, wanted) != 0)
        test_fail(file, line, "%s is \"%s\", not \"%s\"", what, got, wanted);
}

static inline void test_check_class(const char *file, int line, const char *what, int code,
                                    int wanted)
{
    int class = MPI_SUCCESS, length;
    MPI_Error_class(code, &class);
    if (class == wanted)
        return;
    char got_text[MPI_MAX_ERROR_STRING], wanted_text[MPI_MAX_ERROR_STRING];
    MPI_Error_string(code, got_text, &length);
    MPI_Error_string(wanted, wanted_text, &length);
    test_fail(file, line, "%s has class %d (%s), not %d (%s)", what, class, got_text, wanted,
              wanted_text);
}

static inline void test_check_says(const char *file, int line, const char *what, int code,
                                   const char *words)
{
    char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(code, text, &length);
    if (!strstr(text, words))
        test_fail(file, line, "%s says \"%s\", without \"%s\"", what, text, words);
}

/* Has no short period, so that data shifted by a whole block is noticed. */
static inline unsigned char test_pattern(size_t offset, uint64_t seed)
{
    uint64_t mixed = (offset + 1 + (seed << 40)) * 0x9e3779b97f4a7c15U;
    return (unsigned char)((mixed >> 56) ^ (mixed >> 40));
}

static inline void test_fill(void *data, size_t bytes, uint64_t seed)
{
    for (size_t i = 0; i < bytes; i++)
        ((unsigned char *)data)[i] = test_pattern(i, seed);
}

static inline void test_check_filled(const char *file, int line, const char *what, const void *data,
                                     size_t bytes, uint64_t seed)
{
    const unsigned char *got = data;
    for (size_t i = 0; i < bytes; i++)
        if (got[i] != test_pattern(i, seed))
            test_fail(file, line, "byte %zu of the %zu in %s is %d, not %d", i, bytes, what, got[i],
                      test_pattern(i, seed));
}

/* Zeroed, and never NULL. Release with free(). */
static inline void *test_allocate(size_t count, size_t item_bytes)
{
    void *memory = calloc(count ? count : 1, item_bytes);
    if (!memory)
        FAIL("no memory for %zu items of %zu bytes", count, item_bytes);
    return memory;
}

/* A number below `limit`, from a sequence that `*state` seeds and that is the same everywhere. */
static inline uint32_t test_random(uint64_t *state, uint32_t limit)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(((*state >> 32) * limit) >> 32);
}

/* Makes calls on the predefined communicators, and on no object, return their errors. */
static inline void test_return_errors(void)
{
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
}

static inline void test_start_threaded(int *argc, char ***argv, int level)
{
    int provided;
    MPI_Init_thread(argc, argv, level, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &test_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &test_size);
    CHECK(provided >= level);
    test_cases.chosen = *argv + 1;
    test_cases.chosen_count = *argc - 1;
}

static inline void test_start(int *argc, char ***argv)
{
    test_start_threaded(argc, argv, MPI_THREAD_SINGLE);
}

static inline void test_run(const char *name, void (*function)(void))
{
    bool chosen = test_cases.chosen_count == 0;
    for (int i = 0; i < test_cases.chosen_count; i++)
        chosen |= strcmp(test_cases.chosen[i], name) == 0;
    if (!chosen)
        return;
    test_cases.running = name;
    function();
    MPI_Barrier(MPI_COMM_WORLD);
    test_cases.running = "main";
    test_cases.run_count++;
}

/* Gives main() its result. */
static inline int test_finish(void)
{
    if (test_cases.run_count < test_cases.chosen_count)
        FAIL("an argument names no case");
    CHECK_EQUAL(MPI_Finalize(), MPI_SUCCESS);
    return 0;
}

#endif
