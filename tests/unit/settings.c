/* Settings, and the words that they are made of. */
#include "os/settings.h"
#include "os/clock.h"
#include "os/words.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static void sizes_take_the_usual_units(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        size_t bytes;
    } cases[] = {{"0", 0},           {"4096", 4096},        {"64k", 65536},   {"64KB", 65536},
                 {"16MiB", 1 << 24}, {" 1.5 g\r", 3 << 29}, {".5M", 1 << 19}, {"010 bytes", 10}};
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        size_t bytes = 1;
        assert_true(words_parse_size(cases[at].text, &bytes));
        assert_int_equal(bytes, cases[at].bytes);
    }
}

static void doubtful_and_huge_sizes_are_refused(void **state)
{
    (void)state;
    static const char *const texts[] = {"",       "k",        "-1",   "16.384",
                                        "16,384", "1e6",      "0x10", "1 2",
                                        "16Mbit", "9000000T", ".",    "18446744073709551616"};
    for (size_t at = 0; at < COUNT_OF(texts); at++)
        assert_false(words_parse_size(texts[at], &(size_t){0}));
}

static void times_are_seconds_unless_they_say(void **state)
{
    (void)state;
    int64_t ns = 0;
    assert_true(words_parse_duration("0.25", &ns));
    assert_int_equal(ns, 250 * MILLISECOND_NS);
    assert_true(words_parse_duration("30ms", &ns));
    assert_int_equal(ns, 30 * MILLISECOND_NS);
    assert_true(words_parse_duration("2 min", &ns));
    assert_int_equal(ns, 120 * SECOND_NS);
    assert_false(words_parse_duration("9999999h", &ns));
}

static void every_default_prints_as_it_is_written(void **state)
{
    (void)state;
    for (const struct setting *at = setting_table; at < setting_table + SETTING_COUNT; at++) {
        struct settings values = {0};
        const char *text = at->default_text ? at->default_text : "";
        assert_int_equal(setting_parse(at, text, &values), OK);
        char *printed = setting_format(at, &values);
        assert_string_equal(printed, text);
        free(printed);
    }
}

static void a_bad_value_is_shown_and_changes_nothing(void **state)
{
    (void)state;
    struct settings values = {.budget_bytes = MIB};
    assert_int_equal(setting_parse(setting_find("WEIR_BUDGET"), "lots\033[2J", &values), ERR_ARG);
    assert_non_null(strstr(error_text(), "WEIR_BUDGET (--budget) is \"lots?[2J\""));
    assert_int_equal(setting_parse(setting_find("WEIR_BUDGET"), "16383", &values), ERR_ARG);
    assert_int_equal(setting_parse(setting_find("WEIR_BUDGET"), "unlimited", &values), ERR_ARG);
    assert_int_equal(values.budget_bytes, MIB);
    assert_int_equal(setting_parse(setting_find("WEIR_ON_DEADLOCK"), "stop", &values), ERR_ARG);
    assert_non_null(strstr(error_text(), "end|wait|ignore"));
}

static void the_environment_overrides_the_defaults(void **state)
{
    (void)state;
    clearenv();
    setenv("WEIR_SPILL_LIMIT", "0", 1);
    setenv("WEIR_ON_DEADLOCK", "Wait", 1);
    setenv("WEIR_CROSS_MEMORY", "no", 1);
    setenv("WEIR_BUDGET", "", 1);
    assert_int_equal(settings_load(), OK);
    assert_int_equal(settings.spill_limit_bytes, 0);
    assert_int_equal(settings.on_deadlock, DEADLOCK_WAIT);
    assert_false(settings.cross_memory);
    assert_int_equal(settings.budget_bytes, 16 * MIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_take_the_usual_units),
        cmocka_unit_test(doubtful_and_huge_sizes_are_refused),
        cmocka_unit_test(times_are_seconds_unless_they_say),
        cmocka_unit_test(every_default_prints_as_it_is_written),
        cmocka_unit_test(a_bad_value_is_shown_and_changes_nothing),
        cmocka_unit_test(the_environment_overrides_the_defaults),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
