/* Info objects. ranks: 2 */
#include "test.h"

static const char *value_of(MPI_Info info, const char *key)
{
    static char value[MPI_MAX_INFO_VAL + 1];
    int flag;
    MPI_Info_get_string(info, key, &(int){sizeof value}, value, &flag);
    return flag ? value : "(absent)";
}

static void keys_keep_their_order_and_copies_are_separate(void)
{
    MPI_Info info, copy;
    MPI_Info_create(&info);
    MPI_Info_set(info, "z", "1");
    MPI_Info_set(info, "m", "2");
    MPI_Info_set(info, "a", "");
    MPI_Info_dup(info, &copy);
    MPI_Info_set(info, "z", "again");
    MPI_Info_delete(info, "m");

    char key[MPI_MAX_INFO_KEY + 1];
    int count;
    MPI_Info_get_nkeys(info, &count);
    CHECK_EQUAL(count, 2);
    MPI_Info_get_nthkey(info, 1, key);
    CHECK_STRING(key, "a");
    CHECK_STRING(value_of(info, "z"), "again");
    CHECK_STRING(value_of(info, "m"), "(absent)");
    MPI_Info_free(&info);
    CHECK_STRING(value_of(copy, "z"), "1");
    MPI_Info_free(&copy);
}

static void a_short_buffer_gets_the_start_of_a_value(void)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "key", "abcdef");
    char value[] = "......";
    int flag, size = 0;
    MPI_Info_get_string(info, "key", &size, NULL, &flag);
    CHECK_EQUAL(size, 7);
    MPI_Info_get_string(info, "key", &(int){3}, value, &flag);
    CHECK(memcmp(value, "ab\0...", 6) == 0);
    MPI_Info_get(info, "key", 3, value, &flag);
    CHECK(memcmp(value, "abc\0..", 6) == 0);
    MPI_Info_free(&info);
}

static void the_environment_describes_the_launch(void)
{
    CHECK_STRING(value_of(MPI_INFO_ENV, "maxprocs"), "2");
    CHECK(strstr(value_of(MPI_INFO_ENV, "command"), "info"));
    MPI_Info info;
    MPI_Info_create_env(3, (char *[]){"solve", "-n", "5"}, &info);
    CHECK_STRING(value_of(info, "command"), "solve");
    CHECK_STRING(value_of(info, "argv"), "-n 5");
    MPI_Info_free(&info);
    MPI_Get_hw_resource_info(&info);
    CHECK_STRING(value_of(info, "hwloc://Machine"), "true");
    MPI_Info_free(&info);
}

static void a_long_command_line_is_cut_to_fit_a_value(void)
{
    static char argument[2 * MPI_MAX_INFO_VAL];
    memset(argument, 'x', sizeof argument - 1);
    MPI_Info info;
    MPI_Info_create_env(2, (char *[]){"solve", argument}, &info);
    int bytes = 0, flag;
    MPI_Info_get_string(info, "argv", &bytes, NULL, &flag);
    CHECK_EQUAL(bytes, MPI_MAX_INFO_VAL);
    MPI_Info_free(&info);
}

static void wrong_calls_are_refused(void)
{
    test_return_errors();
    static char long_text[MPI_MAX_INFO_VAL + 2];
    memset(long_text, 'x', sizeof long_text - 1);
    MPI_Info info = MPI_INFO_ENV;
    CHECK_CLASS(MPI_Info_free(&info), MPI_ERR_INFO);
    CHECK_CLASS(MPI_Info_set(MPI_INFO_NULL, "key", "value"), MPI_ERR_INFO);
    MPI_Info_create(&info);
    CHECK_CLASS(MPI_Info_set(info, long_text, "value"), MPI_ERR_INFO_KEY);
    CHECK_CLASS(MPI_Info_set(info, "", "value"), MPI_ERR_INFO_KEY);
    CHECK_CLASS(MPI_Info_set(info, "key", long_text), MPI_ERR_INFO_VALUE);
    CHECK_CLASS(MPI_Info_delete(info, "key"), MPI_ERR_INFO_NOKEY);
    CHECK_CLASS(MPI_Info_get_nthkey(info, 0, long_text), MPI_ERR_ARG);
    MPI_Info_free(&info);
}

int main(int argc, char **argv)
{
    keys_keep_their_order_and_copies_are_separate(); /* before MPI starts */
    test_start(&argc, &argv);
    RUN(a_short_buffer_gets_the_start_of_a_value);
    RUN(the_environment_describes_the_launch);
    RUN(a_long_command_line_is_cut_to_fit_a_value);
    RUN(wrong_calls_are_refused);
    int status = test_finish();
    keys_keep_their_order_and_copies_are_separate(); /* and after it ends */
    return status;
}
