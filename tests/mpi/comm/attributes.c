/* Attributes of communicators, datatypes and windows. ranks: 2 */
#include "test.h"

static char letters[] = "abcdef";
static char deleted[16]; /* the letters that have been deleted, in order */
static int refusal = MPI_SUCCESS;

static int note_deletion(const char *letter)
{
    if (refusal == MPI_SUCCESS)
        strncat(deleted, letter, 1);
    return refusal;
}

static void check_deleted(const char *wanted)
{
    CHECK_STRING(deleted, wanted);
    deleted[0] = '\0';
}

static int delete_from_comm(MPI_Comm comm, int keyval, void *value, void *state)
{
    (void)state;
    void *current;
    int flag;
    MPI_Comm_get_attr(comm, keyval, &current, &flag);
    CHECK(flag && current == value);
    return note_deletion(value);
}

static int copy_next_letter(MPI_Comm comm, int keyval, void *state, void *in, void *out, int *flag)
{
    (void)comm, (void)keyval;
    *(char **)out = (char *)in + 1;
    *flag = 1;
    return *(int *)state;
}

/* A dash if it is not set. */
static char letter_on(MPI_Comm comm, int keyval)
{
    char *letter;
    int flag;
    MPI_Comm_get_attr(comm, keyval, &letter, &flag);
    return flag ? *letter : '-';
}

static void duplicates_copy_and_frees_delete_newest_first(void)
{
    int copy_result = MPI_SUCCESS, keys[3];
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, delete_from_comm, &keys[0], NULL);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, delete_from_comm, &keys[1], NULL);
    MPI_Comm_create_keyval(copy_next_letter, delete_from_comm, &keys[2], &copy_result);
    MPI_Comm parent, child;
    MPI_Comm_dup(MPI_COMM_WORLD, &parent);
    MPI_Comm_set_attr(parent, keys[0], &letters[5]);
    for (int i = 0; i < 3; i++)
        MPI_Comm_set_attr(parent, keys[i], &letters[i]);
    check_deleted("f");

    MPI_Comm_dup(parent, &child);
    CHECK_EQUAL(letter_on(child, keys[0]), 'a');
    CHECK_EQUAL(letter_on(child, keys[1]), '-');
    CHECK_EQUAL(letter_on(child, keys[2]), 'd');
    MPI_Comm_free(&child);
    check_deleted("da");

    /* A failed copy gives the callback's own code, and undoes the copies before it. */
    MPI_Comm_set_errhandler(parent, MPI_ERRORS_RETURN);
    copy_result = MPI_ERR_QUOTA;
    CHECK_EQUAL(MPI_Comm_dup(parent, &child), MPI_ERR_QUOTA);
    CHECK(child == MPI_COMM_NULL);
    check_deleted("a");

    /* A failed deletion keeps the communicator. */
    refusal = MPI_ERR_IO;
    CHECK_EQUAL(MPI_Comm_free(&parent), MPI_ERR_IO);
    CHECK_EQUAL(letter_on(parent, keys[2]), 'c');
    refusal = MPI_SUCCESS;

    for (int i = 0; i < 3; i++)
        MPI_Comm_free_keyval(&keys[i]);
    MPI_Comm_free(&parent);
    check_deleted("cba");
}

static int delete_from_type(MPI_Datatype type, int keyval, void *value, void *wanted)
{
    (void)keyval;
    CHECK(type == *(MPI_Datatype *)wanted);
    return note_deletion(value);
}

static void datatypes_have_attributes(void)
{
    MPI_Datatype type = MPI_INT;
    int keyval;
    MPI_Type_create_keyval(MPI_TYPE_DUP_FN, delete_from_type, &keyval, &type);
    MPI_Type_set_attr(MPI_INT, keyval, &letters[1]);
    MPI_Datatype twin;
    MPI_Type_dup(MPI_INT, &twin);
    MPI_Type_delete_attr(MPI_INT, keyval);
    type = twin;
    MPI_Type_free(&twin);
    check_deleted("bb");

    test_return_errors();
    CHECK_ERROR_SAYS(MPI_Comm_set_attr(MPI_COMM_SELF, keyval, NULL), "made for a datatype");
    MPI_Type_free_keyval(&keyval);
    CHECK_EQUAL(keyval, MPI_KEYVAL_INVALID);
}

static int delete_from_window(MPI_Win window, int keyval, void *value, void *state)
{
    (void)keyval, (void)state;
    MPI_Aint *size;
    int flag;
    MPI_Win_get_attr(window, MPI_WIN_SIZE, &size, &flag);
    CHECK(flag && *size == 48);
    return note_deletion(value);
}

static void windows_have_attributes(void)
{
    MPI_Win window;
    void *base, *shown;
    int keyval, flag, *number;
    MPI_Win_allocate(48, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
    MPI_Win_get_attr(window, MPI_WIN_BASE, &shown, &flag);
    CHECK(flag && shown == base);
    MPI_Win_get_attr(window, MPI_WIN_DISP_UNIT, &number, &flag);
    CHECK_EQUAL(*number, 8);
    MPI_Win_get_attr(window, MPI_WIN_CREATE_FLAVOR, &number, &flag);
    CHECK_EQUAL(*number, MPI_WIN_FLAVOR_ALLOCATE);
    MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, delete_from_window, &keyval, NULL);
    MPI_Win_set_attr(window, keyval, &letters[4]);
    MPI_Win_free_keyval(&keyval);
    MPI_Win_free(&window);
    check_deleted("e");
}

static void predefined_attributes_are_read_only(void)
{
    int flag, *number;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &number, &flag);
    CHECK(flag && *number >= 1 << 30);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_IO, &number, &flag);
    CHECK(flag && *number == MPI_ANY_SOURCE);
    test_return_errors();
    CHECK_CLASS(MPI_Comm_set_attr(MPI_COMM_WORLD, MPI_TAG_UB, NULL), MPI_ERR_KEYVAL);
    CHECK_CLASS(MPI_Comm_delete_attr(MPI_COMM_WORLD, MPI_TAG_UB), MPI_ERR_KEYVAL);
    CHECK_CLASS(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_KEYVAL_INVALID, &number, &flag),
                MPI_ERR_KEYVAL);
}

static int clean_up(MPI_Comm comm, int keyval, void *value, void *state)
{
    (void)comm, (void)state;
    int is_finalized;
    MPI_Finalized(&is_finalized);
    CHECK(!is_finalized);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Comm_free_keyval(&keyval);
    return note_deletion(value);
}

int main(int argc, char **argv)
{
    test_start(&argc, &argv);
    RUN(duplicates_copy_and_frees_delete_newest_first);
    RUN(datatypes_have_attributes);
    RUN(windows_have_attributes);
    RUN(predefined_attributes_are_read_only);

    /* MPI_Finalize deletes those of MPI_COMM_SELF first, while all of MPI still works. */
    int keyval;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, clean_up, &keyval, NULL);
    MPI_Comm_set_attr(MPI_COMM_WORLD, keyval, &letters[1]);
    MPI_Comm_set_attr(MPI_COMM_SELF, keyval, &letters[0]);
    int status = test_finish();
    check_deleted("ab");
    return status;
}
