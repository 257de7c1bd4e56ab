/* Messages and windows between 2 hosts, or collectives among more ranks, paced as pace.h says.
 * Senders write and receivers read whole buffers. A row that is a number is the one-way time of
 * that many bytes. */
#include "pace.h"

enum { LARGEST = 4 * MIB, WINDOW = 64 };

static char *outgoing, *incoming;
static MPI_Win window;
static char serial; /* the byte that fills this step's messages */

static void produce(int bytes)
{
    memset(outgoing, serial, bytes);
}

static void consume(int bytes)
{
    CHECK(incoming[0] == serial && memcmp(incoming, incoming + 1, bytes - 1) == 0);
}

static void pass_from(int sender, int bytes)
{
    if (rank == sender) {
        produce(bytes);
        MPI_Send(outgoing, bytes, MPI_BYTE, 1 - rank, 0, WORLD);
    } else {
        MPI_Recv(incoming, bytes, MPI_BYTE, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
        consume(bytes);
    }
}

static void ping_pong(int bytes)
{
    pass_from(0, bytes);
    pass_from(1, bytes);
}

static void blocking_stream(int bytes)
{
    pass_from(0, bytes);
}

static void stream(int bytes)
{
    MPI_Request requests[WINDOW];
    MPI_Status statuses[WINDOW];
    produce(WINDOW * bytes);
    for (int i = 0, at = 0; i < WINDOW; i++, at += bytes) {
        if (rank == 0)
            MPI_Isend(outgoing + at, bytes, MPI_BYTE, 1, 0, WORLD, &requests[i]);
        else
            MPI_Irecv(incoming + at, bytes, MPI_BYTE, 0, 0, WORLD, &requests[i]);
    }
    MPI_Waitall(WINDOW, requests, statuses);
    if (rank == 1)
        consume(WINDOW * bytes);
    pass_from(1, 1);
}

/* Each rank reads that many single words of the other's. */
static void get_words(int count)
{
    for (int i = 0; i < count; i++)
        MPI_Get((int *)incoming + i, 1, MPI_INT, 1 - rank, i, 1, MPI_INT, window);
    MPI_Win_flush(1 - rank, window);
    CHECK(((int *)incoming)[count - 1] == count - 1);
}

static void allreduce(int bytes)
{
    produce(bytes);
    MPI_Allreduce(outgoing, incoming, bytes / 8, MPI_INT64_T, MPI_BOR, WORLD);
    consume(bytes);
}

/* The root changes, so that it cannot run ahead. */
static void bcast(int bytes)
{
    int root = serial % size;
    if (rank == root)
        memset(incoming, serial, bytes);
    MPI_Bcast(incoming, bytes, MPI_BYTE, root, WORLD);
    consume(bytes);
}

static void alltoall(int bytes)
{
    produce(size * bytes);
    MPI_Alltoall(outgoing, bytes, MPI_BYTE, incoming, bytes, MPI_BYTE, WORLD);
    consume(size * bytes);
}

static const struct row {
    const char *name;
    void (*step)(int bytes);
    int bytes, steps, operations_per_step;
    int is_collective;
} rows[] = {
    {"latency_8B", ping_pong, 8, 200, 2, 0},
    {"latency_1KiB", ping_pong, KIB, 200, 2, 0},
    {"latency_16KiB", ping_pong, 16 * KIB, 100, 2, 0},
    {"latency_60KB", ping_pong, 60000, 60, 2, 0},
    {"latency_256KiB", ping_pong, 256 * KIB, 16, 2, 0},
    {"latency_1MiB", ping_pong, MIB, 6, 2, 0},
    {"latency_4MiB", ping_pong, 4 * MIB, 3, 2, 0},
    {"stream_8B", stream, 8, 12, WINDOW, 0},
    {"blocking_stream_8B", blocking_stream, 8, 800, 1, 0},
    {"get_4B", get_words, 1, 200, 1, 0},
    {"get_stream_4B", get_words, KIB, 2, KIB, 0},
    {"allreduce_8B", allreduce, 8, 24, 1, 1},
    {"allreduce_64KiB", allreduce, 64 * KIB, 8, 1, 1},
    {"allreduce_1MiB", allreduce, MIB, 2, 1, 1},
    {"bcast_8B", bcast, 8, 24, 1, 1},
    {"bcast_64KiB", bcast, 64 * KIB, 8, 1, 1},
    {"bcast_1MiB", bcast, MIB, 4, 1, 1},
    {"alltoall_8B", alltoall, 8, 8, 1, 1},
    {"alltoall_1KiB", alltoall, KIB, 8, 1, 1},
    {"alltoall_64KiB", alltoall, 64 * KIB, 3, 1, 1},
};

static double repeat(const struct row *row, int steps)
{
    MPI_Barrier(WORLD);
    double start = MPI_Wtime();
    for (int i = 0; i < steps; i++) {
        serial = (char)(serial % 120 + 1);
        row->step(row->bytes);
    }
    MPI_Barrier(WORLD); /* the time is that of the slowest rank */
    return (MPI_Wtime() - start) / steps / row->operations_per_step;
}

static double burst(const char *name)
{
    int bytes = (int)strtol(name, NULL, 10);
    CHECK(bytes <= LARGEST);
    struct row row = {name, ping_pong, bytes, 2 + 2000000 / (bytes + 30000), 2, 0};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (strcmp(rows[i].name, name) == 0)
            row = rows[i];
    }
    repeat(&row, row.steps / 4 + 1); /* the other libraries have had the caches */
    return repeat(&row, row.steps);
}

int main(int argc, char **argv)
{
    pace_start(argc, argv);
    outgoing = calloc(LARGEST, 1);
    incoming = calloc(LARGEST, 1);
    CHECK(outgoing && incoming);
    static int words[KIB];
    for (int i = 0; i < KIB; i++)
        words[i] = i;
    if (size == 2) {
        MPI_Win_create(words, sizeof words, sizeof *words, MPI_INFO_NULL, WORLD, &window);
        MPI_Win_lock_all(0, window);
    }
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (rows[i].is_collective == (size > 2))
            pace_offer(rows[i].name);
    }
    pace_serve(burst);
    if (size == 2) {
        MPI_Win_unlock_all(window);
        MPI_Win_free(&window);
    }
    return MPI_Finalize();
}
