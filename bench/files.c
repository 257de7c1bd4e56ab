/* MPI-IO from 2 ranks whose pieces of a file alternate, paced as pace.h says. Every time runs to
 * the end of MPI_File_sync. Writes go to an empty file, and reads find their data in the page
 * cache. Plain POSIX calls check what was written, and write what is to be read. */
#include "pace.h"

#include <fcntl.h>

enum { LARGEST = 16 * MIB };

enum way {
    CALL_A_PIECE, /* contiguous calls */
    STRIDED,      /* one independent call, through a view */
    COLLECTIVE,
    NONBLOCKING, /* independent */
    ONE_FIELD,   /* collective, and the ranks write only an eighth of the file between them */
};

static const struct row {
    const char *name;
    enum way way;
    int piece_bytes, bytes; /* of each rank */
} rows[] = {
    {"contiguous_4KiB", CALL_A_PIECE, 4 * KIB, 4 * MIB},
    {"contiguous_16MiB", CALL_A_PIECE, LARGEST, LARGEST},
    {"nonblocking_16MiB", NONBLOCKING, LARGEST, LARGEST},
    {"strided_8B", STRIDED, 8, 256 * KIB},
    {"strided_1KiB", STRIDED, KIB, 4 * MIB},
    {"strided_4KiB", STRIDED, 4 * KIB, 4 * MIB},
    {"strided_64KiB", STRIDED, 64 * KIB, 8 * MIB},
    {"collective_8B", COLLECTIVE, 8, 256 * KIB},
    {"collective_1KiB", COLLECTIVE, KIB, 4 * MIB},
    {"collective_64KiB", COLLECTIVE, 64 * KIB, 8 * MIB},
    {"collective_16MiB", COLLECTIVE, LARGEST, LARGEST},
    {"collective_gaps_64B", ONE_FIELD, 64, 256 * KIB},
};

static int whole[2 * LARGEST / sizeof(int)]; /* the file, if it has no gaps */
static char wanted[LARGEST], moved[LARGEST]; /* this rank's pieces */
static char found[2 * LARGEST];

static int stride_of(const struct row *row)
{
    return (row->way == ONE_FIELD ? 16 : 2) * row->piece_bytes;
}

static size_t span_of(const struct row *row)
{
    return (size_t)(row->bytes / row->piece_bytes) * stride_of(row);
}

static void pick_pieces(const struct row *row, const void *file, char *pieces)
{
    const char *next = (const char *)file + rank * stride_of(row) / 2;
    for (int done = 0; done < row->bytes; done += row->piece_bytes, next += stride_of(row))
        memcpy(pieces + done, next, row->piece_bytes);
}

static MPI_File open_for(const struct row *row)
{
    MPI_File file;
    int mode = MPI_MODE_CREATE | MPI_MODE_RDWR;
    CHECK(MPI_File_open(WORLD, "data", mode, MPI_INFO_NULL, &file) == MPI_SUCCESS);
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    if (row->way == CALL_A_PIECE)
        return file;
    MPI_Datatype pieces;
    int stride = stride_of(row);
    MPI_Type_vector(row->bytes / row->piece_bytes, row->piece_bytes, stride, MPI_BYTE, &pieces);
    MPI_Type_commit(&pieces);
    MPI_File_set_view(file, (MPI_Offset)rank * stride / 2, MPI_BYTE, pieces, "native",
                      MPI_INFO_NULL);
    MPI_Type_free(&pieces);
    return file;
}

static void move(MPI_File file, const struct row *row, int writes)
{
    char *data = writes ? wanted : moved;
    int bytes = row->way == CALL_A_PIECE ? row->piece_bytes : row->bytes;
    for (int done = 0; done < row->bytes; done += bytes, data += bytes) {
        MPI_Offset at = row->way == CALL_A_PIECE ? 2 * done + rank * bytes : 0;
        MPI_Status status;
        MPI_Request request;
        if (row->way == NONBLOCKING) {
            writes ? MPI_File_iwrite_at(file, at, data, bytes, MPI_BYTE, &request)
                   : MPI_File_iread_at(file, at, data, bytes, MPI_BYTE, &request);
            MPI_Wait(&request, &status);
        } else if (row->way == COLLECTIVE || row->way == ONE_FIELD) {
            writes ? MPI_File_write_at_all(file, at, data, bytes, MPI_BYTE, &status)
                   : MPI_File_read_at_all(file, at, data, bytes, MPI_BYTE, &status);
        } else {
            writes ? MPI_File_write_at(file, at, data, bytes, MPI_BYTE, &status)
                   : MPI_File_read_at(file, at, data, bytes, MPI_BYTE, &status);
        }
    }
}

static double time_move(MPI_File file, int plain, const struct row *row, int writes)
{
    MPI_Barrier(WORLD);
    double start = MPI_Wtime();
    move(file, row, writes);
    MPI_File_sync(file);
    /* After a nonblocking write, MPICH's call returns with the data still in the cache. */
    CHECK(!writes || row->way != NONBLOCKING || fdatasync(plain) == 0);
    MPI_Barrier(WORLD);
    return MPI_Wtime() - start;
}

static double burst(const char *name)
{
    const struct row *row = rows;
    while (strcmp(row->name, strchr(name, '_') + 1) != 0)
        CHECK(++row < rows + COUNT_OF(rows));
    int writes = name[0] == 'w';
    pick_pieces(row, whole, wanted);
    memset(moved, 0, row->bytes);

    /* Earlier work on the disk is finished first, or another library would pay for it. */
    int plain = open("data", O_RDWR | O_CREAT, 0600);
    if (rank == 0 && !writes)
        CHECK(write(plain, whole, span_of(row)) == (ssize_t)span_of(row));
    CHECK(fsync(plain) == 0);
    MPI_Barrier(WORLD);

    MPI_File file = open_for(row);
    double seconds = time_move(file, plain, row, writes);
    MPI_File_close(&file);
    if (writes) {
        memset(found, 0, span_of(row));
        CHECK(read(plain, found, span_of(row)) > 0);
        pick_pieces(row, found, moved);
    }
    CHECK(memcmp(moved, wanted, row->bytes) == 0);

    MPI_Barrier(WORLD);
    CHECK(rank != 0 || (ftruncate(plain, 0) == 0 && fsync(plain) == 0));
    close(plain);
    MPI_Barrier(WORLD);
    return seconds;
}

int main(int argc, char **argv)
{
    pace_start(argc, argv);
    for (size_t i = 0; i < COUNT_OF(whole); i++)
        whole[i] = (int)i + 1;
    for (size_t i = 0; i < 2 * COUNT_OF(rows); i++) {
        char name[64];
        snprintf(name, sizeof name, "%s_%s", i < COUNT_OF(rows) ? "write" : "read",
                 rows[i % COUNT_OF(rows)].name);
        pace_offer(name);
    }
    pace_serve(burst);
    return MPI_Finalize();
}
