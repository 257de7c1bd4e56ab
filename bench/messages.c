/* Messages, collectives and windows between 2 ranks, paced as pace.h says. Senders write and
 * receivers read whole buffers, as programs do. A row that is a number is the one-way time of that
 * many bytes. */
#include "bare_copy.h"
#include "pace.h"

#include <stdatomic.h>
#include <stdint.h>

enum { LARGEST = 4 * MIB, WINDOW = 64, COLUMN_STRIDE = 4, LINES = 256 };

static char *outgoing, *incoming;
static char serial; /* the byte that fills this step's messages */
static MPI_Datatype column;
static MPI_Win window;
static struct line {
    _Alignas(64) atomic_long stamp;
} (*rings)[LINES];              /* one for each rank to write, in shared memory */
static struct bare_lane *lanes; /* two, in shared memory */
static long bare_count;

static void produce(int bytes)
{
    memset(outgoing, serial, bytes);
}

static void consume(const char *data, int bytes)
{
    CHECK(data[0] == serial && memcmp(data, data + 1, bytes - 1) == 0);
}

static void ping_pong(int bytes)
{
    for (int turn = 0; turn < 2; turn++) {
        if (turn == rank) {
            produce(bytes);
            MPI_Send(outgoing, bytes, MPI_BYTE, 1 - rank, 0, WORLD);
        } else {
            MPI_Recv(incoming, bytes, MPI_BYTE, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
            consume(incoming, bytes);
        }
    }
}

/* The hardware's floor: a ping-pong of cache lines, with no MPI call. */
static void bare_ping_pong(int bytes)
{
    (void)bytes;
    static long stamp;
    stamp++;
    for (int turn = 0; turn < 2; turn++) {
        atomic_long *line = &rings[turn][stamp % LINES].stamp;
        if (turn == rank)
            atomic_store_explicit(line, stamp, memory_order_release);
        while (atomic_load_explicit(line, memory_order_acquire) != stamp) {
        }
    }
}

static void bare_long_ping_pong(int bytes)
{
    for (int turn = 0; turn < 2; turn++) {
        if (turn == rank) {
            produce(bytes);
            bare_send(lanes, ++bare_count, outgoing, bytes);
        } else {
            bare_receive(lanes, ++bare_count, incoming, bytes);
            consume(incoming, bytes);
        }
    }
}

static void bare_halo(int bytes)
{
    int own = (int)((++bare_count + rank) % 2);
    produce(bytes);
    bare_send(&lanes[own], bare_count, outgoing, bytes);
    bare_receive(&lanes[1 - own], bare_count, incoming, bytes);
    consume(incoming, bytes);
}

static void swap(int count, MPI_Datatype type)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Irecv(incoming, count, type, 1 - rank, 0, WORLD, &requests[0]);
    MPI_Isend(outgoing, count, type, 1 - rank, 0, WORLD, &requests[1]);
    MPI_Waitall(2, requests, statuses);
}

static void halo(int bytes)
{
    produce(bytes);
    swap(bytes, MPI_BYTE);
    consume(incoming, bytes);
}

static void strided_halo(int bytes)
{
    int span = bytes / 8 * COLUMN_STRIDE, wrong = 0;
    for (int i = 0; i < span; i += COLUMN_STRIDE)
        ((double *)outgoing)[i] = serial;
    swap(1, column);
    for (int i = 0; i < span; i += COLUMN_STRIDE)
        wrong += ((double *)incoming)[i] != serial;
    CHECK(wrong == 0);
}

static void stream(int bytes)
{
    MPI_Request requests[WINDOW];
    MPI_Status statuses[WINDOW];
    if (rank == 0)
        produce(WINDOW * bytes);
    for (int i = 0; i < WINDOW; i++) {
        if (rank == 0)
            MPI_Isend(outgoing + i * bytes, bytes, MPI_BYTE, 1, 0, WORLD, &requests[i]);
        else
            MPI_Irecv(incoming + i * bytes, bytes, MPI_BYTE, 0, 0, WORLD, &requests[i]);
    }
    MPI_Waitall(WINDOW, requests, statuses);
    if (rank == 0) {
        MPI_Recv(NULL, 0, MPI_BYTE, 1, 1, WORLD, MPI_STATUS_IGNORE);
    } else {
        consume(incoming, WINDOW * bytes);
        MPI_Send(NULL, 0, MPI_BYTE, 0, 1, WORLD);
    }
}

static void barrier(int bytes)
{
    (void)bytes;
    MPI_Barrier(WORLD);
}

static void produce_terms(int bytes)
{
    memset(outgoing, 0, bytes);
    ((double *)outgoing)[bytes / 8 - 1] = serial + rank;
}

static void consume_sums(int bytes)
{
    CHECK(((double *)incoming)[bytes / 8 - 1] == 2 * serial + 1);
    CHECK(bytes == 8 || memcmp(incoming, incoming + 1, bytes - 9) == 0);
}

static void allreduce(int bytes)
{
    produce_terms(bytes);
    MPI_Allreduce(outgoing, incoming, bytes / 8, MPI_DOUBLE, MPI_SUM, WORLD);
    consume_sums(bytes);
}

static void iallreduce(int bytes)
{
    double mine = serial + rank, sum;
    MPI_Request request;
    MPI_Iallreduce(&mine, &sum, bytes / 8, MPI_DOUBLE, MPI_SUM, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(sum == 2 * serial + 1);
}

/* With one root, whichever rank sends may run ahead. */
static int root;

static void bcast(int bytes)
{
    if (root == rank)
        produce(bytes);
    MPI_Bcast(root == rank ? outgoing : incoming, bytes, MPI_BYTE, root, WORLD);
    if (root != rank)
        consume(incoming, bytes);
}

static void scatter(int bytes)
{
    if (root == rank)
        produce(2 * bytes);
    MPI_Scatter(outgoing, bytes, MPI_BYTE, incoming, bytes, MPI_BYTE, root, WORLD);
    consume(incoming, bytes);
}

static void gather(int bytes)
{
    produce(bytes);
    MPI_Gather(outgoing, bytes, MPI_BYTE, incoming, bytes, MPI_BYTE, root, WORLD);
    if (root == rank)
        consume(incoming, 2 * bytes);
}

static void reduce(int bytes)
{
    produce_terms(bytes);
    MPI_Reduce(outgoing, incoming, bytes / 8, MPI_DOUBLE, MPI_SUM, root, WORLD);
    if (root == rank)
        consume_sums(bytes);
}

/* When the roots alternate, neither can. */
static void bcast_in_turn(int bytes)
{
    for (root = 0; root < 2; root++)
        bcast(bytes);
    root = 0;
}

static void scatter_in_turn(int bytes)
{
    for (root = 0; root < 2; root++)
        scatter(bytes);
    root = 0;
}

static void alltoallv(int bytes)
{
    int counts[2] = {bytes, bytes}, places[2] = {0, bytes};
    produce(2 * bytes);
    MPI_Alltoallv(outgoing, counts, places, MPI_BYTE, incoming, counts, places, MPI_BYTE, WORLD);
    consume(incoming, 2 * bytes);
}

static void fenced_put(int bytes)
{
    produce(bytes);
    MPI_Put(outgoing, bytes, MPI_BYTE, 1 - rank, 0, bytes, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    consume(incoming, bytes);
    MPI_Win_fence(0, window);
}

/* A library's private communicator: made, used once and freed. */
static void comm_dup(int bytes)
{
    (void)bytes;
    MPI_Comm copy;
    MPI_Comm_dup(WORLD, &copy);
    MPI_Barrier(copy);
    MPI_Comm_free(&copy);
}

static const struct row {
    const char *name;
    void (*step)(int bytes);
    int bytes, steps, operations_per_step;
} rows[] = {
    {"floor", bare_ping_pong, 8, 1500, 2},
    {"floor_latency_16KiB", bare_long_ping_pong, 16 * KIB, 200, 2},
    {"floor_latency_60KB", bare_long_ping_pong, 60000, 80, 2},
    {"floor_latency_256KiB", bare_long_ping_pong, 256 * KIB, 24, 2},
    {"floor_latency_1MiB", bare_long_ping_pong, MIB, 8, 2},
    {"floor_halo_64KiB", bare_halo, 64 * KIB, 100, 1},
    {"floor_halo_1MiB", bare_halo, MIB, 10, 1},
    {"latency_8B", ping_pong, 8, 1500, 2},
    {"latency_1KiB", ping_pong, KIB, 800, 2},
    {"latency_16KiB", ping_pong, 16 * KIB, 200, 2},
    {"latency_60KB", ping_pong, 60000, 80, 2},
    {"latency_256KiB", ping_pong, 256 * KIB, 24, 2},
    {"latency_1MiB", ping_pong, MIB, 8, 2},
    {"latency_4MiB", ping_pong, 4 * MIB, 3, 2},
    {"halo_1KiB", halo, KIB, 1000, 1},
    {"halo_64KiB", halo, 64 * KIB, 100, 1},
    {"halo_1MiB", halo, MIB, 10, 1},
    {"halo_strided_32KiB", strided_halo, 32 * KIB, 60, 1},
    {"stream_8B", stream, 8, 150, WINDOW},
    {"stream_16KiB", stream, 16 * KIB, 8, WINDOW},
    {"barrier", barrier, 0, 4000, 1},
    {"allreduce_8B", allreduce, 8, 4000, 1},
    {"allreduce_8KiB", allreduce, 8 * KIB, 400, 1},
    {"allreduce_1MiB", allreduce, MIB, 8, 1},
    {"iallreduce_8B", iallreduce, 8, 1500, 1},
    {"bcast_8B", bcast_in_turn, 8, 1500, 2},
    {"bcast_64KiB", bcast_in_turn, 64 * KIB, 80, 2},
    {"scatter_1KiB", scatter_in_turn, KIB, 800, 2},
    {"one_root_bcast_8B", bcast, 8, 6000, 1},
    {"one_root_bcast_1KiB", bcast, KIB, 3000, 1},
    {"one_root_scatter_8B", scatter, 8, 6000, 1},
    {"one_root_scatter_1KiB", scatter, KIB, 3000, 1},
    {"one_root_reduce_8B", reduce, 8, 6000, 1},
    {"one_root_reduce_1KiB", reduce, KIB, 3000, 1},
    {"one_root_gather_8B", gather, 8, 6000, 1},
    {"one_root_gather_1KiB", gather, KIB, 3000, 1},
    {"alltoallv_64KiB", alltoallv, 64 * KIB, 80, 1},
    {"fenced_put_1KiB", fenced_put, KIB, 500, 1},
    {"comm_dup", comm_dup, 0, 40, 1},
};

static double repeat(const struct row *row, int steps)
{
    MPI_Barrier(WORLD);
    double start = MPI_Wtime();
    for (int i = 0; i < steps; i++) {
        serial = (char)(serial % 100 + 1);
        row->step(row->bytes);
    }
    MPI_Barrier(WORLD); /* the time is that of the slower rank */
    return (MPI_Wtime() - start) / steps / row->operations_per_step;
}

static double burst(const char *name)
{
    int bytes = (int)strtol(name, NULL, 10);
    CHECK(bytes <= LARGEST);
    struct row row = {name, ping_pong, bytes, 2 + 2000000 / (bytes + 4000), 2};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (strcmp(rows[i].name, name) == 0)
            row = rows[i];
    }
    repeat(&row, row.steps / 4 + 2); /* the other libraries have had the caches */
    return repeat(&row, row.steps);
}

static MPI_Win share_rings(void)
{
    MPI_Win shared;
    MPI_Aint bytes = 2 * sizeof *lanes + 2 * sizeof *rings + _Alignof(struct bare_lane);
    char *base;
    int unit;
    MPI_Win_allocate_shared(rank == 0 ? bytes : 0, 1, MPI_INFO_NULL, WORLD, &base, &shared);
    MPI_Win_shared_query(shared, 0, &bytes, &unit, &base);
    if (rank == 0)
        memset(base, 0, bytes);
    lanes = (void *)(base + -(uintptr_t)base % _Alignof(struct bare_lane));
    rings = (void *)(lanes + 2);
    return shared;
}

int main(int argc, char **argv)
{
    if (argc == 1) { /* an empty job */
        MPI_Init(NULL, NULL);
        return MPI_Finalize();
    }
    pace_start(argc, argv);
    outgoing = calloc(LARGEST, 1);
    incoming = calloc(LARGEST, 1);
    CHECK(outgoing && incoming);
    MPI_Type_vector(32 * KIB / 8, 1, COLUMN_STRIDE, MPI_DOUBLE, &column);
    MPI_Type_commit(&column);
    MPI_Win_create(incoming, KIB, 1, MPI_INFO_NULL, WORLD, &window);
    MPI_Win_fence(0, window);
    MPI_Win shared = share_rings();

    for (size_t i = 0; i < COUNT_OF(rows); i++)
        pace_offer(rows[i].name);
    pace_serve(burst);
    MPI_Win_free(&shared);
    MPI_Win_free(&window);
    MPI_Type_free(&column);
    return MPI_Finalize();
}
