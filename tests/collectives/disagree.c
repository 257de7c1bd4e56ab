/* usage: disagree SCENE fresh|busy
 * Rank 0 does not make the collective call that the others make. */
#include <mpi.h>

#include <string.h>

/* No collective is to blame here. The receive matches the first send that was made. */
static void start_the_wrong_send(int rank)
{
    static int value;
    MPI_Request request;
    for (int i = 0; i < 2 && rank == 0; i++)
        MPI_Psend_init(&value, 1, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    if (rank != 0)
        MPI_Precv_init(&value, 1, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    if (rank == 0)
        MPI_Pready(0, request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    int rank, value = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Comm_rank(world, &rank);
    const char *scene = argv[1];
    for (int i = 0; strcmp(argv[2], "busy") == 0 && i < 20; i++)
        MPI_Barrier(world);

    if (strcmp(scene, "kind") == 0 && rank == 0) {
        MPI_Barrier(world);
    } else if (strcmp(scene, "kind") == 0) {
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, world);
    } else if (strcmp(scene, "root") == 0) {
        MPI_Bcast(&value, 1, MPI_INT, rank == 0 ? 1 : 2, world);
        MPI_Barrier(world);
    } else if (strcmp(scene, "op") == 0) {
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, rank == 0 ? MPI_SUM : MPI_MAX, world);
    } else if (strcmp(scene, "type") == 0) {
        MPI_Request request;
        MPI_Iallreduce(MPI_IN_PLACE, &value, 1, rank == 0 ? MPI_INT : MPI_FLOAT, MPI_SUM, world,
                       &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else if (strcmp(scene, "sign") == 0) {
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, rank == 0 ? MPI_INT : MPI_UNSIGNED, MPI_MAX, world);
    } else if (strcmp(scene, "alias") == 0) {
        value = 1;
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, rank == 0 ? MPI_INT : MPI_UINT32_T, MPI_SUM, world);
        if (value != 2)
            MPI_Abort(world, 1);
    } else if (strcmp(scene, "absent") == 0 && rank != 0) {
        MPI_Request request;
        MPI_Ibarrier(world, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else if (strcmp(scene, "early") == 0) {
        /* Finishes only if the root may leave a broadcast before rank 1 has entered it. */
        if (rank == 1)
            MPI_Recv(NULL, 0, MPI_INT, 0, 0, world, MPI_STATUS_IGNORE);
        MPI_Bcast(&value, 1, MPI_INT, 0, world);
        if (rank == 0)
            MPI_Send(NULL, 0, MPI_INT, 1, 0, world);
    } else if (strcmp(scene, "tag") == 0) {
        MPI_Group all;
        MPI_Comm comm;
        MPI_Comm_group(world, &all);
        MPI_Comm_create_group(world, all, rank == 0, &comm);
    } else if (strcmp(scene, "partitions") == 0) {
        start_the_wrong_send(rank);
    }
    MPI_Finalize();
    return 0;
}
