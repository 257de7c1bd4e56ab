/* Handles as integers, what the ABI says of itself, profiling, and functions that are not built.
 * ranks: 1 */
#include "test.h"

static int intercepted_count;

int MPI_Comm_test_inter(MPI_Comm comm, int *flag)
{
    intercepted_count++;
    return PMPI_Comm_test_inter(comm, flag);
}

static void a_tool_can_wrap_a_function(void)
{
    int flag = 1;
    MPI_Comm_test_inter(MPI_COMM_WORLD, &flag);
    CHECK_EQUAL(flag, 0);
    CHECK_EQUAL(intercepted_count, 1);
}

static void handles_survive_being_integers(void)
{
    MPI_Comm comm;
    MPI_Request request;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Recv_init(NULL, 0, MPI_INT, 0, 0, comm, &request);
    CHECK(MPI_Comm_fromint(MPI_Comm_toint(comm)) == comm);
    CHECK(MPI_Request_fromint(MPI_Request_toint(request)) == request);
    CHECK(MPI_Type_fromint(MPI_Type_toint(MPI_DOUBLE_INT)) == MPI_DOUBLE_INT);
    CHECK(MPI_File_fromint(MPI_File_toint(MPI_FILE_NULL)) == MPI_FILE_NULL);
#ifdef OPEN_MPI
    CHECK_EQUAL(MPI_Op_toint(MPI_SUM), 3);
#else
    CHECK_EQUAL(MPI_Op_toint(MPI_SUM), (intptr_t)MPI_SUM);
#endif
    MPI_Request_free(&request);
    MPI_Comm_free(&comm);
}

static void a_handle_of_another_kind_is_refused(void)
{
    int size;
    MPI_Group group;
    MPI_Comm_group(MPI_COMM_WORLD, &group);
    CHECK_CLASS(MPI_Comm_size((MPI_Comm)group, &size), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Type_size((MPI_Datatype)group, &size), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Type_size((MPI_Datatype)MPI_SUM, &size), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Type_size((MPI_Datatype)0, &size), MPI_ERR_TYPE);
    MPI_Group_free(&group);
}

static void only_this_abis_wildcards_are_wild(void)
{
    for (int value = -5; value < 0; value++) {
        int flag, rank_is_fine = value == MPI_ANY_SOURCE || value == MPI_PROC_NULL;
        CHECK_CLASS(MPI_Iprobe(value, 0, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE),
                    rank_is_fine ? MPI_SUCCESS : MPI_ERR_RANK);
        CHECK_CLASS(MPI_Iprobe(0, value, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE),
                    value == MPI_ANY_TAG ? MPI_SUCCESS : MPI_ERR_TAG);
    }
}

static void the_abi_describes_itself(void)
{
    int major, minor, found, is_set;
    MPI_Abi_get_version(&major, &minor);
#ifdef MPI_ABI_VERSION
    CHECK_EQUAL(major, 1);
#else
    CHECK_EQUAL(major, -1);
#endif

    char value[8];
    MPI_Info info;
    MPI_Abi_get_info(&info);
    MPI_Info_get_string(info, "mpi_count_size", &(int){sizeof value}, value, &found);
    CHECK_STRING(value, "8");
    MPI_Info_free(&info);

    int16_t yes = -1, no = -1;
    MPI_Abi_get_fortran_booleans(sizeof yes, &yes, &no, &is_set);
    CHECK(is_set && yes == 1 && no == 0);
    CHECK_CLASS(MPI_Abi_get_fortran_booleans(3, &yes, &no, &is_set), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Abi_set_fortran_booleans(sizeof yes, &yes, &no), MPI_ERR_ABI);
}

int main(int argc, char **argv)
{
    test_start(&argc, &argv);
    test_return_errors();
    RUN(a_tool_can_wrap_a_function);
    RUN(handles_survive_being_integers);
    RUN(a_handle_of_another_kind_is_refused);
    RUN(only_this_abis_wildcards_are_wild);
    RUN(the_abi_describes_itself);
    return test_finish();
}
