/* Error handlers, codes and their strings. ranks: 2 */
#include "test.h"

static struct {
    int count, code;
    MPI_Comm comm;
} raised;

static void record(MPI_Comm *comm, int *code, ...)
{
    raised.count++;
    raised.code = *code;
    raised.comm = *comm;
}

static void a_handler_is_inherited_and_outlives_its_handle(void)
{
    MPI_Errhandler handler;
    MPI_Comm parent, child;
    MPI_Comm_create_errhandler(record, &handler);
    MPI_Comm_dup(MPI_COMM_WORLD, &parent);
    MPI_Comm_set_errhandler(parent, handler);
    MPI_Errhandler_free(&handler);
    MPI_Comm_split(parent, 0, 0, &child);
    MPI_Comm_free(&parent);

    int code = MPI_Send(NULL, 0, MPI_INT, 99, 0, child);
    CHECK_CLASS(code, MPI_ERR_RANK);
    CHECK(raised.count == 1 && raised.code == code && raised.comm == child);
    CHECK_EQUAL(MPI_Comm_call_errhandler(child, MPI_ERR_IO), MPI_SUCCESS);
    CHECK(raised.count == 2 && raised.code == MPI_ERR_IO);
    MPI_Comm_free(&child);
}

static void the_worlds_handler_serves_where_none_was_chosen(void)
{
    int size;
    MPI_Comm early;
    MPI_Comm_dup(MPI_COMM_WORLD, &early);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    CHECK_CLASS(MPI_Comm_size(early, NULL), MPI_ERR_ARG);
    MPI_Comm_free(&early);
    CHECK_CLASS(MPI_Comm_size(MPI_COMM_NULL, &size), MPI_ERR_COMM);
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(record, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    MPI_Errhandler_free(&handler);
    CHECK_CLASS(MPI_Comm_size(MPI_COMM_NULL, &size), MPI_ERR_COMM);
    CHECK(raised.comm == MPI_COMM_SELF);
}

static void a_code_carries_the_call_the_rank_and_the_value(void)
{
    test_return_errors();
    int first = MPI_Send(NULL, 0, MPI_INT, 99, 0, MPI_COMM_WORLD);
    int second = MPI_Send(NULL, 0, MPI_INT, 0, -42, MPI_COMM_WORLD);
    CHECK(first <= MPI_ERR_LASTCODE);
    CHECK_ERROR_SAYS(first, test_rank == 0 ? "MPI_Send on rank 0" : "MPI_Send on rank 1");
    CHECK_ERROR_SAYS(first, "dest is 99");
    CHECK_ERROR_SAYS(second, "tag is -42");

    /* Long after its sentence has gone, it keeps its class. */
    for (int i = 0; i < 1000; i++)
        CHECK_CLASS(MPI_Comm_size(MPI_COMM_WORLD, NULL), MPI_ERR_ARG);
    CHECK_CLASS(first, MPI_ERR_RANK);
    CHECK_ERROR_SAYS(first, "invalid rank");
}

static int last_used_code(void)
{
    int flag, *last;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_LASTUSEDCODE, &last, &flag);
    return *last;
}

static void programs_add_and_remove_their_own_errors(void)
{
    test_return_errors();
    int class, code;
    MPI_Add_error_class(&class);
    MPI_Add_error_code(class, &code);
    MPI_Add_error_string(code, "the mesh is inside out");
    CHECK(class > MPI_ERR_LASTCODE);
    CHECK_EQUAL(last_used_code(), class);
    CHECK_CLASS(code, class);
    CHECK_ERROR_SAYS(code, "inside out");

    CHECK_CLASS(MPI_Add_error_string(MPI_ERR_IO, "mine now"), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Add_error_code(code, &(int){0}), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Remove_error_class(class), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Remove_error_code(code), MPI_ERR_ARG);
    CHECK_EQUAL(MPI_Remove_error_string(code), MPI_SUCCESS);
    CHECK_EQUAL(MPI_Remove_error_code(code), MPI_SUCCESS);
    CHECK_EQUAL(MPI_Remove_error_class(class), MPI_SUCCESS);
    CHECK_EQUAL(last_used_code(), MPI_ERR_LASTCODE);
}

static void ignore(MPI_Win *window, int *code, ...)
{
    (void)window, (void)code;
}

static void a_handler_suits_one_kind_of_object(void)
{
    test_return_errors();
    MPI_Errhandler handler;
    MPI_Win_create_errhandler(ignore, &handler);
    CHECK_ERROR_SAYS(MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler), "made for a window");
    MPI_Errhandler_free(&handler);
    CHECK_CLASS(MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler), MPI_ERR_ERRHANDLER);
    CHECK_ERROR_SAYS(MPI_Init(NULL, NULL), "initialized already");
}

int main(int argc, char **argv)
{
    test_start(&argc, &argv);
    RUN(a_handler_is_inherited_and_outlives_its_handle);
    RUN(the_worlds_handler_serves_where_none_was_chosen);
    RUN(a_code_carries_the_call_the_rank_and_the_value);
    RUN(programs_add_and_remove_their_own_errors);
    RUN(a_handler_suits_one_kind_of_object);
    return test_finish();
}
