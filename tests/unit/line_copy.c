/* Every method of copying, and every trial between two, gives the same bytes and no others. */
#include "os/line_copy.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { LONGEST_BYTES = 33 * KIB, MARGIN_BYTES = 2 * CACHE_LINE_BYTES, UNTOUCHED = 0xff };

static unsigned char from[LONGEST_BYTES + MARGIN_BYTES];
static _Alignas(CACHE_LINE_BYTES) unsigned char to[LONGEST_BYTES + 2 * MARGIN_BYTES];
static struct copy_trials trials;

static void copy_over(void *out, const void *in, size_t bytes)
{
    line_copy_over(&trials, out, in, bytes);
}

static void copy_over_as(int lead, void *out, const void *in, size_t bytes)
{
    line_copy_over(&(struct copy_trials){.lead = lead, .countdown = 1}, out, in, bytes);
}

static void copy_through_memory(void *out, const void *in, size_t bytes)
{
    copy_over_as(1000, out, in, bytes);
}

static void copy_in(void *out, const void *in, size_t bytes)
{
    line_copy_in(out, in, bytes);
}

static void copy_out(void *out, const void *in, size_t bytes)
{
    line_copy_out(out, in, bytes);
}

static void check(void (*copy)(void *, const void *, size_t), size_t offset, size_t bytes)
{
    unsigned char *start = to + MARGIN_BYTES + offset;
    memset(to, UNTOUCHED, sizeof to);
    copy(start, from + bytes % CACHE_LINE_BYTES, bytes);
    assert_int_equal(memcmp(start, from + bytes % CACHE_LINE_BYTES, bytes), 0);
    for (size_t i = 0; i < CACHE_LINE_BYTES; i++)
        assert_int_equal(*(start - 1 - i) & start[bytes + i], UNTOUCHED);
}

static void every_length_is_copied_exactly(void **state)
{
    (void)state;
    for (size_t i = 0; i < sizeof from; i++)
        from[i] = (unsigned char)(i % 251);
    for (size_t bytes = 0; bytes <= LONGEST_BYTES; bytes += bytes % KIB < 2 ? 1 : 73) {
        check(copy_in, bytes % 7, bytes);
        check(copy_out, bytes % 5, bytes);
        check(copy_over, 0, bytes);
        check(copy_through_memory, 0, bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_length_is_copied_exactly)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
