/* The tests of files work in a fresh folder, which must be empty again when they end. */
#ifndef TESTS_MPI_IO_SCRATCH_H
#define TESTS_MPI_IO_SCRATCH_H

#include "test.h"

#include <unistd.h>

#define OK(call) CHECK_CLASS(call, MPI_SUCCESS)

enum { SCRATCH_MODE = MPI_MODE_RDWR | MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_DELETE_ON_CLOSE };

static char scratch_folder[] = "io-test-XXXXXX";

static inline void scratch_start(int *argc, char ***argv, int level)
{
    test_start_threaded(argc, argv, level);
    CHECK(test_rank != 0 || mkdtemp(scratch_folder));
    MPI_Bcast(scratch_folder, sizeof scratch_folder, MPI_CHAR, 0, MPI_COMM_WORLD);
    CHECK(chdir(scratch_folder) == 0);
}

static inline int scratch_finish(void)
{
    CHECK(chdir("..") == 0);
    CHECK(test_rank != 0 || rmdir(scratch_folder) == 0);
    return test_finish();
}

/* A file called "data", in which every error is fatal. */
static inline MPI_File scratch_open(int mode)
{
    MPI_File file;
    OK(MPI_File_open(MPI_COMM_WORLD, "data", mode, MPI_INFO_NULL, &file));
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    return file;
}

static inline void scratch_hint(MPI_File file, const char *key, const char *value)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    MPI_File_set_info(file, info);
    MPI_Info_free(&info);
}

/* Sets the view, and frees the filetype. */
static inline int scratch_view(MPI_File file, MPI_Offset start, MPI_Datatype etype,
                               MPI_Datatype filetype, const char *datarep)
{
    MPI_Type_commit(&filetype);
    int code = MPI_File_set_view(file, start, etype, filetype, datarep, MPI_INFO_NULL);
    MPI_Type_free(&filetype);
    return code;
}

/* The ranks take turns, one int each. */
static inline void scratch_interleave(MPI_File file)
{
    MPI_Datatype turn;
    MPI_Type_create_resized(MPI_INT, 0, test_size * (MPI_Aint)sizeof(int), &turn);
    scratch_view(file, test_rank * (MPI_Offset)sizeof(int), MPI_INT, turn, "native");
}

static inline int scratch_count(const MPI_Status *status, MPI_Datatype type)
{
    int count;
    MPI_Get_count(status, type, &count);
    return count;
}

static inline MPI_Offset scratch_size(MPI_File file)
{
    MPI_Offset size;
    MPI_File_get_size(file, &size);
    return size;
}

#endif
