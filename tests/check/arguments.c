/* Buffers that do not fit their variables or their allocations. */
#include "scenario.h"

#include <complex.h>
#include <stddef.h>

static void broadcast(void *buffer, int count, MPI_Datatype type)
{
    MPI_Bcast(buffer, count, type, 0, WORLD);
}

SCENARIO(local_too_short, 1, "error buffer-size", "/bytes 8 to 43 of values, which has 40/")
{
    int values[10] = {0};
    broadcast(values + 2, 8, MPI_INT);
    broadcast(values + 2, 9, MPI_INT); /* here */
}

static double table[3];

SCENARIO(room_overstated, 1, "note buffer-size", "/of table, which has 24/")
{
    double sent[3] = {0};
    MPI_Sendrecv(sent, 3, MPI_DOUBLE, 0, 0, table, sizeof table, MPI_DOUBLE, 0, 0, WORLD,
                 MPI_STATUS_IGNORE);
}

SCENARIO(room_overrun, 1, "note buffer-size", "error buffer-size", "/0 to 4 of odd, which has 3/")
{
    static _Alignas(16) char odd[3], sent[5]; /* so that only padding is overrun */
    MPI_Sendrecv(sent, 5, MPI_CHAR, 0, 0, odd, 8, MPI_CHAR, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

SCENARIO(room_for_one_rank, 3, "error buffer-size", "/of all, which has 8/")
{
    int all[size - 1];
    MPI_Request request;
    MPI_Info info = MPI_INFO_NULL;
    MPI_Allgather_init(&rank, 1, MPI_INT, all, 1, MPI_INT, WORLD, info, &request); /* here */
    MPI_Request_free(&request);
}

SCENARIO(allocations_too_short, 1, "error buffer-size", "error buffer-size", "/allocation/",
         "unsanitized")
{
    int *few = calloc(100, sizeof *few), *many = calloc(1 << 20, sizeof *many);
    broadcast(few + 50, 50, MPI_INT);
    broadcast(few + 50, 60, MPI_INT); /* here */
    broadcast(many, 1 << 20, MPI_INT);
    MPI_Bcast(many, 1 << 21, MPI_INT, 0, WORLD); /* here */
    free(few);
    free(many);
}

SCENARIO(wrong_type, 1, "error buffer-type", "/MPI_FLOAT where counts has int/")
{
    int counts[4] = {0};
    broadcast(counts, 4, MPI_FLOAT); /* here */
}

SCENARIO(suspect_types, 1, "note buffer-type", "note buffer-type")
{
    unsigned count = 0;
    double *allocated = calloc(2, sizeof *allocated);
    broadcast(&count, 1, MPI_INT);               /* here */
    MPI_Bcast(allocated, 2, MPI_LONG, 0, WORLD); /* here */
    free(allocated);
}

struct particle {
    int kind;
    double place[2];
};

static MPI_Datatype two_members(MPI_Datatype first, MPI_Aint offset, MPI_Datatype second)
{
    MPI_Datatype type;
    MPI_Type_create_struct(2, (int[]){1, 2}, (MPI_Aint[]){0, offset},
                           (MPI_Datatype[]){first, second}, &type);
    MPI_Type_commit(&type);
    return type;
}

SCENARIO(wrong_member, 1, "error buffer-type", "/MPI_FLOAT where particles has double, at byte 8/")
{
    struct particle particles[2] = {{0}};
    MPI_Datatype type = two_members(MPI_INT, offsetof(struct particle, place), MPI_FLOAT);
    broadcast(particles, 1, type); /* here */
    MPI_Type_free(&type);
}

SCENARIO(all_legal, 1, "clean")
{
    struct particle particles[2] = {{0}};
    MPI_Datatype type = two_members(MPI_INT, offsetof(struct particle, place), MPI_DOUBLE);
    broadcast(particles, 2, type);
    broadcast(particles[1].place, 2, MPI_DOUBLE);
    broadcast(particles, sizeof particles, MPI_BYTE);
    MPI_Type_free(&type);

    int apart = 0;
    MPI_Aint addresses[2];
    MPI_Get_address(&apart, &addresses[0]);
    MPI_Get_address(table, &addresses[1]);
    type = two_members(MPI_INT, MPI_Aint_diff(addresses[1], addresses[0]), MPI_DOUBLE);
    broadcast(&apart, 1, type);
    MPI_Type_free(&type);

    _Alignas(double) char storage[16] = "";
    union {
        int whole;
        float real;
    } either = {0};
    double complex number = 0;
    enum { RED } colour = RED;
    broadcast(storage, 2, MPI_DOUBLE);
    broadcast(&either, 1, MPI_FLOAT);
    broadcast(&number, 2, MPI_DOUBLE);
    broadcast(&colour, 1, MPI_INT);
}

SCENARIO(other_arrays, 1, "error buffer-size", "error buffer-size", "/3 statuses/", "/attached/")
{
    static _Alignas(256) MPI_Status statuses[2]; /* so that only padding is overrun */
    static _Alignas(256) char space[1000];
    MPI_Request requests[] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Status *volatile unseen = statuses;
    MPI_Buffer_attach(space, 2 * sizeof space); /* here */
    MPI_Waitall(2, requests, unseen);
    MPI_Waitall(3, requests, unseen); /* here */
}
