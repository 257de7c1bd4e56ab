/* Buffers that are changed or shared while they are in use. */
#include "scenario.h"

static int ints[4096], results[4096];

static MPI_Datatype column_of(int rows, int columns)
{
    MPI_Datatype column;
    MPI_Type_vector(rows, 1, columns, MPI_INT, &column);
    MPI_Type_commit(&column);
    return column;
}

static void send_to_self(int count, int tag)
{
    MPI_Send(results, count, MPI_INT, 0, tag, WORLD);
}

SCENARIO(persistent_send_changed, 1, "error buffer-modified", "/a send buffer/")
{
    MPI_Request request;
    MPI_Send_init(ints, 100, MPI_INT, 0, 0, WORLD, &request);
    for (int turn = 0; turn < 3; turn++) {
        ints[0] = turn;
        MPI_Start(&request); /* here */
        MPI_Recv(results, 100, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        ints[99] += turn == 2;
        MPI_Wait(&request, MPI_STATUS_IGNORE); /* here */
    }
    MPI_Request_free(&request);
}

SCENARIO(receive_changed_before_its_data, 1, "error buffer-modified", "/a receive buffer/")
{
    MPI_Request request;
    MPI_Irecv(ints, 4, MPI_INT, 0, 0, WORLD, &request); /* here */
    ints[3] = 5;
    send_to_self(4, 0);
    MPI_Wait(&request, MPI_STATUS_IGNORE); /* here */
    EXPECT(ints[3] == 0);
}

SCENARIO(collective_changed, 2, "error buffer-modified", "error buffer-modified")
{
    MPI_Request request;
    MPI_Iallreduce(ints, results, 4, MPI_INT, MPI_SUM, WORLD, &request); /* here */
    ints[0]++;
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Ibcast(ints, 4, MPI_INT, 0, WORLD, &request); /* here */
    ints[1] += rank;
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

SCENARIO(reused_once_complete, 1, "clean")
{
    MPI_Request request;
    MPI_Irecv(ints, 4, MPI_INT, 0, 0, WORLD, &request);
    results[2] = 7;
    send_to_self(4, 0);
    for (int is_over = 0; !is_over;)
        MPI_Request_get_status(request, &is_over, MPI_STATUS_IGNORE);
    EXPECT(ints[2]++ == 7);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT(ints[2] == 8);
}

SCENARIO(sent_while_it_is_received, 1, "error buffer-overlap")
{
    MPI_Request request;
    MPI_Irecv(ints, 4, MPI_INT, 0, 0, WORLD, &request); /* here */
    MPI_Send(ints + 3, 4, MPI_INT, 0, 0, WORLD);        /* here */
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

SCENARIO(row_and_column, 1, "error buffer-overlap")
{
    enum { ROWS = 20, COLUMNS = 200 };
    MPI_Datatype column = column_of(ROWS, COLUMNS);
    MPI_Request requests[COLUMNS];
    for (int i = 0; i < COLUMNS - 1; i++)
        MPI_Irecv(ints + i, 1, column, 0, 0, WORLD, &requests[i]);                       /* here */
    MPI_Irecv(ints + 3L * COLUMNS - 1, 2, MPI_INT, 0, 0, WORLD, &requests[COLUMNS - 1]); /* here */
    for (int i = 0; i < COLUMNS; i++)
        send_to_self(0, 0);
    for (int i = 0; i < COLUMNS; i++)
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    MPI_Type_free(&column);
}

SCENARIO(sides_of_one_call, 2, "error buffer-overlap", "error buffer-overlap",
         "error buffer-overlap")
{
    MPI_Status status;
    int other = 1 - rank, counts[] = {2, 2}, places[] = {0, 1};
    MPI_Sendrecv(ints, 2, MPI_INT, other, 0, ints, 2, MPI_INT, other, 0, WORLD, &status); /* here */
    MPI_Allreduce(ints, ints + 1, 2, MPI_INT, MPI_SUM, WORLD);                            /* here */
    MPI_Gatherv(ints, 2, MPI_INT, results, counts, places, MPI_INT, 0, WORLD);            /* here */
}

SCENARIO(datatype_overlaps_itself, 1, "error datatype-overlap")
{
    MPI_Datatype twice = column_of(2, 0);
    MPI_Sendrecv(ints, 1, twice, 0, 0, results, 2, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Request request;
    MPI_Irecv(ints, 1, twice, 0, 0, WORLD, &request); /* here */
    send_to_self(2, 0);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Type_free(&twice);
}

SCENARIO(shared_for_reading, 1, "clean")
{
    MPI_Request requests[4];
    for (int i = 0; i < 2; i++) {
        MPI_Isend(ints, 4, MPI_INT, 0, 0, WORLD, &requests[i]);
        MPI_Irecv(ints, 4, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[2 + i]);
    }
    for (int i = 0; i < 2; i++)
        MPI_Recv(results, 4, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < 4; i++)
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    MPI_Sendrecv_replace(ints, 4, MPI_INT, 0, 0, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

SCENARIO(partition_changed_once_ready, 2, "error buffer-modified")
{
    MPI_Request request;
    if (rank == 0)
        MPI_Psend_init(ints, 2, 4, MPI_INT, 1, 0, WORLD, MPI_INFO_NULL, &request);
    else
        MPI_Precv_init(ints, 2, 4, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, &request);
    for (int turn = 0; turn < 2; turn++) {
        MPI_Start(&request);
        if (rank == 0) {
            MPI_Pready(0, request);
            ints[4]++;
            MPI_Pready(1, request); /* here */
            ints[7] += turn;
        }
        for (int has_arrived = rank == 0; !has_arrived;)
            MPI_Parrived(request, 0, &has_arrived);
        ints[0] += rank;
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
}
