/* Misuse of files. */
#include "scenario.h"

#include <unistd.h>

#define NONE MPI_STATUS_IGNORE

static MPI_File file;
static int data[8];

static void open_file(void)
{
    char name[64];
    int number = getpid();
    MPI_Bcast(&number, 1, MPI_INT, 0, WORLD);
    (void)snprintf(name, sizeof name, "checked-%d", number);
    EXPECT(MPI_File_open(WORLD, name, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file) ==
           MPI_SUCCESS);
    MPI_Barrier(WORLD);
    if (rank == 0)
        unlink(name);
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
}

SCENARIO(read_without_sync, 2, "note file-conflict", "/writes bytes 0-31/", "/reads bytes 28-31/")
{
    open_file();
    if (rank == 0)
        MPI_File_write(file, data, 8, MPI_INT, NONE); /* here */
    MPI_Barrier(WORLD);
    if (rank == 1)
        MPI_File_read_at(file, 7, data, 1, MPI_INT, NONE); /* here */
    MPI_File_close(&file);
}

SCENARIO(read_after_sync_or_atomically, 3, "clean")
{
    MPI_Request request;
    open_file();
    MPI_File_write_at_all(file, 2 * (MPI_Offset)rank, data, 2, MPI_INT, NONE);
    MPI_File_sync(file);
    MPI_Barrier(WORLD);
    MPI_File_sync(file);
    MPI_File_iread_at(file, 0, data, 6, MPI_INT, &request);
    MPI_Wait(&request, NONE);
    MPI_File_set_atomicity(file, 1);
    MPI_File_write_at(file, 0, data, 6, MPI_INT, NONE);
    MPI_File_close(&file);
}

SCENARIO(type_differs_from_view, 1, "error buffer-type", "error file-type",
         "/2 MPI_FLOAT.*2 MPI_INT/")
{
    open_file();
    MPI_File_write(file, data, 2, MPI_FLOAT, NONE); /* here */
    MPI_File_close(&file);
}

SCENARIO(sync_with_request_pending, 1, "error file-pending")
{
    MPI_Request request;
    open_file();
    MPI_File_iwrite(file, data, 2, MPI_INT, &request); /* here */
    MPI_File_sync(file);                               /* here */
    MPI_Wait(&request, NONE);
    MPI_File_close(&file);
}

SCENARIO(buffer_changed, 1, "error buffer-modified")
{
    open_file();
    MPI_File_write_all_begin(file, data, 8, MPI_INT); /* here */
    data[7]++;
    MPI_File_write_all_end(file, data, NONE); /* here */
    MPI_File_close(&file);
}

SCENARIO(collective_in_one_rank, 2, "error collective-order")
{
    open_file();
    if (rank == 0)
        MPI_File_write_all(file, data, 2, MPI_INT, NONE); /* here */
    MPI_File_close(&file);                                /* here */
}
