/* The largest sizes that docs/limits.md gives are allowed, and the next are refused.
 * ranks: 1 */
#include "test.h"

static void a_datatype_spans_less_than_two_to_the_63(void)
{
    MPI_Datatype largest, larger;
    MPI_Count bytes;
    CHECK_CLASS(MPI_Type_contiguous_c(INT64_MAX, MPI_BYTE, &largest), MPI_SUCCESS);
    MPI_Type_size_c(largest, &bytes);
    CHECK_EQUAL(bytes, INT64_MAX);
    CHECK_CLASS(MPI_Type_contiguous(2, largest, &larger), MPI_ERR_ARG);
    MPI_Type_commit(&largest);
    CHECK_CLASS(MPI_Send(&bytes, 2, largest, 0, 0, MPI_COMM_SELF), MPI_ERR_COUNT);
    MPI_Type_free(&largest);
}

static int give_extent(MPI_Datatype type, MPI_Aint *extent, void *chosen)
{
    (void)type;
    *extent = *(MPI_Aint *)chosen;
    return MPI_SUCCESS;
}

static void an_element_in_a_file_has_at_most_4096_bytes(void)
{
    static MPI_Aint chosen = 4096;
    MPI_Register_datarep("chosen", MPI_CONVERSION_FN_NULL, MPI_CONVERSION_FN_NULL, give_extent,
                         &chosen);
    MPI_File file;
    MPI_Aint extent;
    CHECK_CLASS(MPI_File_open(MPI_COMM_SELF, "/dev/null", MPI_MODE_RDONLY, MPI_INFO_NULL, &file),
                MPI_SUCCESS);
    CHECK_CLASS(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "chosen", MPI_INFO_NULL), MPI_SUCCESS);
    MPI_File_get_type_extent(file, MPI_INT, &extent);
    CHECK_EQUAL(extent, 4096);
    chosen++;
    CHECK_ERROR_SAYS(MPI_File_get_type_extent(file, MPI_FLOAT, &extent), "from 1 to 4096");
    MPI_File_close(&file);
}

int main(int argc, char **argv)
{
    test_start(&argc, &argv);
    test_return_errors();
    RUN(a_datatype_spans_less_than_two_to_the_63);
    RUN(an_element_in_a_file_has_at_most_4096_bytes);
    return test_finish();
}
