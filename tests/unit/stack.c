/* Taking a stack, and naming its frames. */
#include "os/demangle.h"
#include "os/stack_names.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static void assert_demangles(const char *symbol, const char *expected)
{
    char name[128];
    demangle(symbol, name, sizeof name);
    assert_string_equal(name, expected);
}

static void symbols_get_the_names_of_the_source(void **state)
{
    (void)state;
    assert_demangles("_ZN4grid4Halo8exchangeEi", "grid::Halo::exchange");
    assert_demangles("_ZNK4grid4HaloIdLi3EE4normEv.isra.0", "grid::Halo<...>::norm");
    assert_demangles("_Z4pullIdEvRT_", "pull<...>");
    assert_demangles("_ZN12_GLOBAL__N_14stepEv", "step");
    assert_demangles("_ZN4MeshclEi", "Mesh::operator()");
    assert_demangles("__halo_MOD_exchange", "halo::exchange");
    assert_demangles("step.part.0", "step");
    assert_demangles("_Znonsense", "_Znonsense");
}

static const struct stack *volatile kept;

static NOINLINE void pretend_to_be_mpi(void)
{
    kept = stack_keep(__builtin_return_address(0), "MPI_Send");
}

static NOINLINE const struct stack *wrapper(void)
{
    pretend_to_be_mpi();
    return kept;
}

static void a_stack_begins_at_the_call_and_has_its_callers(void **state)
{
    (void)state;
    struct named_stack named;
    stack_name(wrapper(), &named);
    assert_true(named.has_user);
    assert_string_equal(named.call, "MPI_Send");
    assert_non_null(strstr(named.frames[0], "wrapper"));
    assert_non_null(strstr(named.frames[1], __func__));
}

static void equal_stacks_are_kept_once(void **state)
{
    (void)state;
    const struct stack *stacks[2];
    for (volatile int turn = 0; turn < 2; turn++)
        stacks[turn] = wrapper();
    assert_ptr_equal(stacks[0], stacks[1]);
    assert_ptr_not_equal(stacks[0], wrapper());
}

static void deep_recursion_keeps_both_ends(void **state)
{
    (void)state;
    struct trace trace = {0};
    struct stack stack = {0};
    for (uintptr_t address = 1; address <= 5000; address++)
        trace_add(&trace, address, false);
    for (int at = 0; at < trace.count; at++)
        stack_add_frame(&stack, FRAME_PROGRAM, trace.addresses[at], "/home/solver", "");
    assert_int_equal(stack.frames[0].address, 1);
    assert_int_equal(stack.frames[stack.frame_count - 1].address, 5000);
}

static void the_users_python_frame_is_found_above_packages(void **state)
{
    (void)state;
    const char *dump = "Stack (most recent call first):\n"
                       "  File \"/env/lib/python3.12/site-packages/fem/io.py\", line 7 in write\n"
                       "  File \"/home/m\\xfcller/r\\xe9sum\\xe9.py\", line 15 in step\n"
                       "  File \"/home/main.py\", line 3 in <module>\n";
    struct stack stack;
    struct named_stack named;
    stack_build(&(struct raw_stack){.python = dump}, &stack);
    stack_name(&stack, &named);
    assert_int_equal(named.frame_count, 3);
    assert_string_equal(named.frames[0], "io.py:7 in write");
    assert_string_equal(named_stack_where(&named), "résumé.py:15 in step");
    assert_string_equal(named.frames[2], "main.py:3 in <module>");
}

static void a_ruined_stack_can_be_named(void **state)
{
    (void)state;
    struct stack stack;
    struct named_stack named;
    memset(&stack, '\x1b', sizeof stack);
    stack_clean(&stack);
    stack_name(&stack, &named);
    for (int at = 0; at < named.frame_count; at++)
        assert_null(strchr(named.frames[at], '\x1b'));
    assert_null(strchr(named.call, '\x1b'));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(symbols_get_the_names_of_the_source),
        cmocka_unit_test(a_stack_begins_at_the_call_and_has_its_callers),
        cmocka_unit_test(equal_stacks_are_kept_once),
        cmocka_unit_test(deep_recursion_keeps_both_ends),
        cmocka_unit_test(the_users_python_frame_is_found_above_packages),
        cmocka_unit_test(a_ruined_stack_can_be_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
