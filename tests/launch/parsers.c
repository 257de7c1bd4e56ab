/* mpiexec's command line, host files and PMI server. */
#include "os/clock.h"
#include "tools/mpiexec/config_file.h"
#include "tools/mpiexec/flags.h"
#include "tools/mpiexec/pmi_server.h"
#include "tools/mpiexec/rank_file.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define WORDS(...) ((char *const[]){__VA_ARGS__, NULL})

static void host_files_mean_the_same_however_they_are_typed(void **state)
{
    (void)state;
    static const char *const files[] = {
        "a:4\nb.lab:2\n",
        "a slots=4\nb.lab slots=2 max_slots=8",
        "# cluster\r\n\r\n  a : 4  # fast\r\n\tb.lab\tslots = 2\r\n\r\n",
        "\357\273\277a 4\rb.lab\302\240cpu=2\r",
        "a max-slots=4\nb.lab:2 binding=user:0+2,1+3\n",
        "a:4 binding=core:2 ifhn=10.0.0.1, b.lab:2,\n",
    };
    for (size_t at = 0; at < COUNT_OF(files); at++) {
        struct host_list hosts = {0};
        assert_int_equal(hosts_parse_file(&hosts, files[at], strlen(files[at])), OK);
        assert_int_equal(hosts.count, 2);
        assert_string_equal(hosts.items[0].name, "a");
        assert_int_equal(hosts.items[0].slots, 4);
        assert_string_equal(hosts.items[1].name, "b.lab");
        assert_int_equal(hosts.items[1].slots, 2);
        hosts_destroy(&hosts);
    }
}

static void a_bad_host_file_is_refused_with_its_line(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"a\r\n\r\nb:four\r\n", "line 3: \"four\""},
        {"a:0", "line 1: \"0\""},
        {"a slots=4 max-slots=2", "more than max-slots=2"},
        {"a binding=user:1+", "binding= takes CPUs"},
        {"a slot=4", "did you mean slots="},
        {"a:2 slots=4", "as 2 and as 4"},
        {"-oProxyCommand", "not a host's name"},
        {"a;reboot", "not a host's name"},
        {"a,4", "\"4\" is not a host's name"},
        {"n[1-4]", "is a range"},
        {"# nothing\n", "names no host"},
        {"a:99999999999", "not a number of slots"},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        struct host_list hosts = {0};
        assert_int_equal(hosts_parse_file(&hosts, cases[at][0], strlen(cases[at][0])), ERR_ARG);
        assert_non_null(strstr(error_text(), cases[at][1]));
        hosts_destroy(&hosts);
    }
    assert_int_equal(hosts_parse_file(&(struct host_list){0}, "a\0\n\0", 4), ERR_ARG);
    assert_non_null(strstr(error_text(), "UTF-16"));
}

static void flags_belong_to_their_program_or_to_the_job(void **state)
{
    (void)state;
    struct launch_plan plan;
    assert_int_equal(
        flags_parse(&plan,
                    WORDS("-np", "2", "-genv", "A", "1", "-env", "B=2", "--strict", "true", "a",
                          "-n", "9", ":", "-n3", "-env", "A", "3", "--timeout=2min", "--mca",
                          "btl_tcp_eager_limit", "4096", "--map-by", "ppr:5:node:PE=2", "b")),
        OK);
    assert_int_equal(plan.program_count, 2);
    assert_int_equal(plan.programs[0].rank_count, 2);
    assert_int_equal(plan.programs[0].command.count, 3);
    assert_int_equal(plan.programs[1].rank_count, 3);
    assert_int_equal(plan_appnum(&plan, 1), 0);
    assert_int_equal(plan_appnum(&plan, 2), 1);
    assert_string_equal(plan_variable(&plan, &plan.programs[0], "A"), "1");
    assert_string_equal(plan_variable(&plan, &plan.programs[0], "B"), "2");
    assert_string_equal(plan_variable(&plan, &plan.programs[1], "A"), "3");
    assert_string_equal(plan_variable(&plan, &plan.programs[1], "WEIR_STRICT"), "true");
    assert_string_equal(plan_variable(&plan, plan.programs, "WEIR_FABRIC_EAGER_LIMIT"), "4096");
    assert_int_equal(plan.timeout_ns, 120 * SECOND_NS);
    assert_int_equal(plan.mapping.ranks_per_host, 5);
    assert_int_equal(plan.binding.width, 2);
    assert_int_equal(plan.ignored.length, 0);
    plan_destroy(&plan);
}

static void assert_refused(char *const *words, const char *message)
{
    struct launch_plan plan;
    assert_int_equal(flags_parse(&plan, words), ERR_ARG);
    assert_non_null(strstr(error_text(), message));
    plan_destroy(&plan);
}

static void a_wrong_command_line_is_explained(void **state)
{
    (void)state;
    assert_refused(WORDS("-n", "0", "a"), "-n takes a whole number above zero, not \"0\"");
    assert_refused(WORDS("-n", "./a"), "not \"./a\"");
    assert_refused(WORDS("-n", "2"), "name a program");
    assert_refused(WORDS("a", ":"), "name a program");
    assert_refused(WORDS("-env", "A"), "-env lacks a value");
    assert_refused(WORDS("--budgte", "1m", "a"), "Did you mean --budget?");
    assert_refused(WORDS("--budget", "1k", "a"), "below the minimum of 16 KiB");
    assert_refused(WORDS("-x", "WEIR_STRICT=maybe", "a"), "\"maybe\"");
    assert_refused(WORDS("--bind-to", "moon", "a"), "hwthread|core");
    assert_refused(WORDS("-", "a"), "there is no flag");
    assert_refused(WORDS("--oversubscribe", "true", "a"), "takes no value, not \"true\"");
    assert_refused(WORDS("--no-strict", "yes", "a"), "takes no value");
    assert_refused(WORDS("\u2013np", "2", "a"), "typographic dash");
    assert_refused(WORDS("--bind-to", "core:two", "a"), "as in core:2");
    assert_refused(WORDS("--map-by", "ppr:2", "a"), "not \"ppr:2\"");
    assert_refused(WORDS("--map-by", "socket:PE=", "a"), "--map-by takes");
    assert_refused(WORDS("--map-by", "rankfile", "a"), "rankfile:file=FILE");
    assert_refused(WORDS("-outfile-pattern", "out.%d", "a"), "%r for the rank");
    assert_refused(WORDS("-soft", "1:4", "a"), "with -n");
}

static void configuration_files_mean_the_same_however_they_are_typed(void **state)
{
    (void)state;
    static const char *const files[] = {
        "-l -n 1 a 'x y'\n-n 2 b c#d\n",
        "\357\273\277# job\r\n-l\r\n\r\n-n 1 a \"x y\" # first\r\n  -n\t2 b c#d",
        "-l -n 1 \\\n a x' 'y :\n-n 2\\ \nb c#d\n",
        "-l -n 1 a 'x y'\n: -n 2 b c#d\n",
    };
    for (size_t at = 0; at < COUNT_OF(files); at++) {
        struct command_line words = {0};
        struct text joined = {0};
        bool names_program;
        assert_int_equal(config_file_parse(&words, &names_program, files[at], strlen(files[at])),
                         OK);
        for (size_t word = 0; word < words.count; word++) {
            text_add(&joined, "%s|", words.words[word]);
            free((char *)words.words[word]);
        }
        assert_true(names_program);
        assert_string_equal(joined.chars, "-l|-n|1|a|x y|:|-n|2|b|c#d|");
        free(joined.chars);
        free(words.words);
    }
}

static void a_rank_file_places_every_rank_once(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"rank 1 = +n0 slot=1:0,1\r\nRank 0=a slot=4-5 # first\n", NULL},
        {"rank 1=a slot=0\n", "rank 0 has no line"},
        {"rank 0=a slot=0\nrank 0=b slot=1\n", "line 2: rank 0 is given twice"},
        {"rank 0=+n1 slot=0\n", "no host +n1"},
        {"rank 0=a slot=3-1\n", "slot= takes"},
        {"rank 0=a slot=0, 1\n", "one rank a line"},
    };
    struct host_list known = {0};
    hosts_add(&known, "b", 1, 1);
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        struct host_list ranks = {0};
        enum error error = rank_file_parse(&ranks, &known, cases[at][0], strlen(cases[at][0]));
        assert_int_equal(error, cases[at][1] ? ERR_ARG : OK);
        if (error) {
            assert_non_null(strstr(error_text(), cases[at][1]));
        } else {
            assert_string_equal(ranks.items[0].binding, "cores=4-5");
            assert_string_equal(ranks.items[1].name, "b");
        }
        hosts_destroy(&ranks);
    }
    hosts_destroy(&known);
}

static struct pmi_answer answer_to(struct pmi_server *server, int rank, const char *request)
{
    char line[PMI_LINE_BYTES];
    snprintf(line, sizeof line, "%s", request);
    struct pmi_answer answer;
    pmi_server_answer(server, rank, line, &answer);
    return answer;
}

static void the_barrier_opens_when_every_rank_has_come_once(void **state)
{
    (void)state;
    static struct launch_plan plan = {.rank_count = 2, .program_count = 1};
    static struct pmi_server server;
    pmi_server_start(&server, &plan, 7);
    assert_int_equal(answer_to(&server, 0, "cmd=barrier_in\n").kind, ANSWER_REFUSE);
    for (int rank = 0; rank < 2; rank++)
        assert_int_equal(answer_to(&server, rank, "pmi_version=1 cmd=init\n").kind, ANSWER_RANK);
    answer_to(&server, 0, "cmd=put kvsname=7 key=k value=a=b\n");
    assert_int_equal(answer_to(&server, 0, "cmd=barrier_in\n").kind, ANSWER_NONE);
    assert_int_equal(answer_to(&server, 0, "cmd=barrier_in\n").kind, ANSWER_REFUSE);
    assert_int_equal(answer_to(&server, 1, "cmd=barrier_in\n").kind, ANSWER_EVERYBODY);

    struct pmi_answer found = answer_to(&server, 1, "cmd=get key=k\n");
    assert_string_equal(found.line, "cmd=get_result rc=0 value=a=b\n");
    struct pmi_answer missing = answer_to(&server, 1, "cmd=get key=other\n");
    assert_non_null(strstr(missing.line, "rc=-1"));
    assert_int_equal(answer_to(&server, 1, "noise\n").kind, ANSWER_REFUSE);
    assert_int_equal(answer_to(&server, 1, "cmd=abort exitcode=86\n").status, 86);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(host_files_mean_the_same_however_they_are_typed),
        cmocka_unit_test(a_bad_host_file_is_refused_with_its_line),
        cmocka_unit_test(flags_belong_to_their_program_or_to_the_job),
        cmocka_unit_test(a_wrong_command_line_is_explained),
        cmocka_unit_test(configuration_files_mean_the_same_however_they_are_typed),
        cmocka_unit_test(a_rank_file_places_every_rank_once),
        cmocka_unit_test(the_barrier_opens_when_every_rank_has_come_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
