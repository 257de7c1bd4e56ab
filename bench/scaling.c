/* What rank 0 does for one message of a halo exchange, or for one collective, when it is the last
 * to arrive. Under callgrind, each row is a dump of its instructions, named with the row and the
 * number to divide by. Otherwise it prints each row's stores to shared memory. */
#include "scaling_stores.h"
#include "scaling_turns.h"

#include <valgrind/callgrind.h>

enum { NEIGHBOUR_LIMIT = 26, LARGEST_BYTES = 8192 };

/* A peer gets its ring after 32 packets, and a reader tells of its progress after every 16. */
enum { WARM_STEPS = 36, COUNTED_STEPS = 16 };

/* Enough for the others to climb every level of a collective that does not need rank 0. */
enum { COLLECTIVE_HEAD_START = 9 };

static int neighbours[NEIGHBOUR_LIMIT], neighbour_count;
static double outgoing[LARGEST_BYTES / sizeof(double)];
static double incoming[NEIGHBOUR_LIMIT][LARGEST_BYTES / sizeof(double)];

static struct row {
    const char *name;
    void (*call)(void);
    int doubles;
} row;
static struct stores total;

/* The other ranks of a 27-point stencil on a periodic grid, each once. */
static void find_neighbours(void)
{
    int sides[3] = {0};
    MPI_Dims_create(size, 3, sides);
    for (int other = 0; other < size; other++) {
        bool is_near = other != rank;
        for (int axis = 2, stride = 1; axis >= 0; stride *= sides[axis--]) {
            int distance = abs(other / stride % sides[axis] - rank / stride % sides[axis]);
            is_near &= distance <= 1 || distance == sides[axis] - 1;
        }
        if (is_near)
            neighbours[neighbour_count++] = other;
    }
}

static void halo(void)
{
    MPI_Request requests[2 * NEIGHBOUR_LIMIT];
    MPI_Status *volatile no_statuses = MPI_STATUSES_IGNORE; /* or gcc takes it for an empty array */
    for (int i = 0; i < neighbour_count; i++)
        MPI_Irecv(incoming[i], row.doubles, MPI_DOUBLE, neighbours[i], 0, MPI_COMM_WORLD,
                  &requests[i]);
    for (int i = 0; i < neighbour_count; i++)
        MPI_Isend(outgoing, row.doubles, MPI_DOUBLE, neighbours[i], 0, MPI_COMM_WORLD,
                  &requests[neighbour_count + i]);
    MPI_Waitall(2 * neighbour_count, requests, no_statuses);
}

static void barrier(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

static void allreduce(void)
{
    MPI_Allreduce(outgoing, incoming, row.doubles, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void counted_call(void)
{
    if (RUNNING_ON_VALGRIND) {
        CALLGRIND_TOGGLE_COLLECT;
        row.call();
        CALLGRIND_TOGGLE_COLLECT;
        return;
    }
    struct stores step = stores_of(row.call);
    total.lines += step.lines;
    total.cells += step.cells;
    total.inbox_claims += step.inbox_claims;
}

static void count_row(void)
{
    bool is_halo = row.call == halo;
    for (int step = 0; step < WARM_STEPS; step++)
        turns_step(row.call, 0);
    total = (struct stores){0};
    for (int step = 0; step < COUNTED_STEPS; step++)
        turns_step(rank == 0 ? counted_call : row.call, is_halo ? 1 : COLLECTIVE_HEAD_START);
    if (rank > 0)
        return;
    char label[64];
    snprintf(label, sizeof label, "%s %d", row.name,
             COUNTED_STEPS * (is_halo ? neighbour_count : 1));
    CALLGRIND_DUMP_STATS_AT(label);
    if (!RUNNING_ON_VALGRIND)
        printf("%s %d %d %d\n", label, total.lines, total.inbox_claims, total.cells);
}

/* It would make the host oversubscribed after all. */
static void refuse_quota(void)
{
    find_mappings();
    if (host->header->processor_quota < size)
        errx(1, "the control group allows %d CPUs, and %d ranks need one each; run outside it",
             host->header->processor_quota, size);
}

int main(int argc, char **argv)
{
    static const struct row rows[] = {
        {"halo_8B", halo, 1},
        {"halo_1KiB", halo, 128},
        {"barrier", barrier, 0},
        {"allreduce_8B", allreduce, 1},
        {"allreduce_1KiB", allreduce, 128},
        {"allreduce_8KiB", allreduce, 1024},
    };
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (rank == 0)
        refuse_quota();
    find_neighbours();
    turns_begin();
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        row = rows[i];
        count_row();
    }
    turns_end();
    return MPI_Finalize();
}
