/* Reading and writing through views, alone and together.
 * ranks: 1 2 5 */
#include "scratch.h"

enum { HOLE = 0xee };

enum way { ALONE, TOGETHER, STARTED_ALONE, STARTED_TOGETHER, SPLIT, WAY_COUNT };

static int move(MPI_File file, enum way way, bool writes, void *data, int count, MPI_Datatype type)
{
    MPI_Status status;
    MPI_Request request;
    if (way == ALONE)
        writes ? MPI_File_write_at(file, 0, data, count, type, &status)
               : MPI_File_read_at(file, 0, data, count, type, &status);
    if (way == TOGETHER)
        writes ? MPI_File_write_at_all(file, 0, data, count, type, &status)
               : MPI_File_read_at_all(file, 0, data, count, type, &status);
    if (way == STARTED_ALONE)
        writes ? MPI_File_iwrite_at(file, 0, data, count, type, &request)
               : MPI_File_iread_at(file, 0, data, count, type, &request);
    if (way == STARTED_TOGETHER)
        writes ? MPI_File_iwrite_at_all(file, 0, data, count, type, &request)
               : MPI_File_iread_at_all(file, 0, data, count, type, &request);
    if (way == STARTED_ALONE || way == STARTED_TOGETHER)
        MPI_Wait(&request, &status);
    if (way == SPLIT) {
        writes ? MPI_File_write_at_all_begin(file, 0, data, count, type)
               : MPI_File_read_at_all_begin(file, 0, data, count, type);
        writes ? MPI_File_write_at_all_end(file, data, &status)
               : MPI_File_read_at_all_end(file, data, &status);
    }
    return scratch_count(&status, type);
}

/* Deals the pieces of a file to ranks at random, leaving some as holes; writes them one way; checks
 * the whole file; and reads them back another way after cutting the file short. */
static void deal_write_and_read(uint64_t seed, uint32_t longest)
{
    enum { PIECES = 300, LONGEST = 2500, TILES = 3, MOST = PIECES * LONGEST * TILES };
    static unsigned char whole[MOST], wanted[MOST], mine[2 * MOST], got[2 * MOST];
    static int positions[MOST];
    int lengths[PIECES], places[PIECES], owners[PIECES], extent = 0, count = 0;
    uint64_t state = seed;
    int owner_count = 1 + (int)test_random(&state, (uint32_t)test_size + 1);
    for (int i = 0; i < PIECES; i++) {
        owners[i] = (int)test_random(&state, (uint32_t)owner_count);
        places[i] = extent;
        lengths[i] = 1 + (int)test_random(&state, longest);
        extent += lengths[i];
    }
    int spacing = 1 + (int)test_random(&state, 2);
    for (int i = 0, at = 0; i < PIECES * TILES; i++) {
        for (int end = at + lengths[i % PIECES]; at < end; at++) {
            wanted[at] = owners[i % PIECES] < test_size ? test_pattern((size_t)at, seed) : HOLE;
            if (owners[i % PIECES] == test_rank) {
                positions[count] = at;
                mine[spacing * count++] = wanted[at];
            }
        }
    }
    for (int i = 0; i < PIECES; i++)
        lengths[i] *= owners[i] == test_rank;

    MPI_File file = scratch_open(SCRATCH_MODE);
    scratch_hint(file, "cb_buffer_size",
                 (const char *[]){"777", "4096", "1000000"}[test_random(&state, 3)]);
    scratch_hint(file, "cb_nodes", (const char *[]){"1", "2", "99"}[test_random(&state, 3)]);
    const char *buffering = test_random(&state, 2) ? "enable" : "automatic";
    scratch_hint(file, "romio_cb_write", buffering);
    scratch_hint(file, "romio_cb_read", buffering);
    scratch_hint(file, "romio_ds_write", test_random(&state, 4) ? "automatic" : "disable");
    memset(whole, HOLE, (size_t)extent * TILES);
    MPI_File_write_all(file, whole, test_rank == 0 ? extent * TILES : 0, MPI_BYTE,
                       MPI_STATUS_IGNORE);

    MPI_Datatype pieces, tile, spaced;
    MPI_Type_indexed(PIECES, lengths, places, MPI_BYTE, &pieces);
    MPI_Type_create_resized(pieces, 0, extent, &tile);
    MPI_Type_create_resized(MPI_BYTE, 0, spacing, &spaced);
    MPI_Type_commit(&spaced);
    scratch_view(file, 0, MPI_BYTE, tile, "native");
    CHECK_EQUAL(move(file, seed % WAY_COUNT, true, mine, count, spaced), count);
    MPI_File_sync(file);

    FILE *plain = fopen("data", "rb");
    CHECK_EQUAL(fread(whole, 1, sizeof whole, plain), extent * TILES);
    CHECK(fclose(plain) == 0);
    if (memcmp(whole, wanted, (size_t)extent * TILES) != 0)
        FAIL("seed %d wrote the wrong file", (int)seed);

    int cut = (int)test_random(&state, (uint32_t)extent * (TILES + 1));
    MPI_File_set_size(file, cut);
    memset(got, 0, (size_t)spacing * count);
    int got_count = move(file, seed / WAY_COUNT % WAY_COUNT, false, got, count, spaced);
    for (int i = 0; i < count; i++) {
        if ((i < got_count) != (positions[i] < cut) ||
            got[spacing * i] != (i < got_count ? mine[spacing * i] : 0))
            FAIL("seed %d read byte %d wrongly", (int)seed, i);
    }
    MPI_Type_free(&pieces);
    MPI_Type_free(&spaced);
    MPI_File_close(&file);
}

static void random_views_put_every_byte_in_its_place(void)
{
    for (uint64_t seed = 0; seed < WAY_COUNT * WAY_COUNT; seed++)
        deal_write_and_read(seed, 40);
    /* These take several stretches, and are long enough for the background. */
    for (uint64_t way = 0; way < WAY_COUNT; way++)
        deal_write_and_read(100 + way * (WAY_COUNT + 1), 2500);
}

static long write_calls(void)
{
    char text[512] = {0};
    FILE *counters = fopen("/proc/self/io", "r");
    if (counters)
        CHECK(fread(text, 1, sizeof text - 1, counters) > 0 && fclose(counters) == 0);
    const char *field = strstr(text, "syscw:");
    return field ? strtol(field + strlen("syscw:"), NULL, 10) : 0;
}

static void interleaved_ints_are_merged_into_few_writes(void)
{
    enum { COUNT = 300000 };
    int *data = test_allocate(COUNT, sizeof *data);
    for (int i = 0; i < COUNT; i++)
        data[i] = i * test_size + test_rank;
    MPI_File file = scratch_open(SCRATCH_MODE);
    scratch_interleave(file);
    long before = write_calls();
    MPI_File_write_all(file, data, COUNT, MPI_INT, MPI_STATUS_IGNORE);
    CHECK(write_calls() - before < COUNT / 100);

    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    MPI_File_read_at(file, (MPI_Offset)test_rank * COUNT, data, COUNT, MPI_INT, MPI_STATUS_IGNORE);
    for (int i = 0; i < COUNT; i++)
        CHECK_EQUAL(data[i], test_rank * COUNT + i);
    MPI_File_close(&file);
    free(data);
}

static void nonblocking_collectives_start_without_the_other_ranks(void)
{
    enum { STARTS = 4, COUNT = 50 };
    int data[STARTS][COUNT], got[STARTS][COUNT];
    test_fill(data, sizeof data, (uint64_t)test_rank);
    MPI_File file = scratch_open(SCRATCH_MODE);
    scratch_interleave(file);
    MPI_Request requests[STARTS];
    if (test_rank > 0)
        MPI_Recv(NULL, 0, MPI_INT, test_rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < STARTS; i++)
        MPI_File_iwrite_all(file, data[i], COUNT, MPI_INT, &requests[i]);
    if (test_rank + 1 < test_size)
        MPI_Ssend(NULL, 0, MPI_INT, test_rank + 1, 0, MPI_COMM_WORLD);
    for (int i = STARTS - 1; i >= 0; i--)
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    MPI_File_read_at_all(file, 0, got, STARTS * COUNT, MPI_INT, MPI_STATUS_IGNORE);
    CHECK_FILLED(got, sizeof got, (uint64_t)test_rank);
    MPI_File_close(&file);
}

static void far_apart_pieces_take_few_rounds(void)
{
    MPI_File file = scratch_open(SCRATCH_MODE);
    scratch_hint(file, "romio_cb_write", "enable");
    scratch_hint(file, "cb_buffer_size", "64");
    MPI_Offset far = (MPI_Offset)5 << 30;
    MPI_Datatype ends;
    MPI_Type_create_hvector(2, 1, far, MPI_INT, &ends);
    scratch_view(file, 4 * test_rank, MPI_INT, ends, "native");
    int data[] = {test_rank, -test_rank - 1}, got;
    MPI_File_write_all(file, data, 2, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_File_read_at(file, 1, &got, 1, MPI_INT, MPI_STATUS_IGNORE);
    CHECK_EQUAL(got, data[1]);
    CHECK_EQUAL(scratch_size(file), far + 4 * test_size);
    MPI_File_close(&file);
}

static void the_pointer_counts_etypes_of_the_view(void)
{
    MPI_File file = scratch_open(SCRATCH_MODE);
    MPI_File_set_size(file, 100);
    MPI_Datatype two_of_five, tile;
    MPI_Type_create_indexed_block(2, 1, (int[]){1, 3}, MPI_INT, &two_of_five);
    MPI_Type_create_resized(two_of_five, 0, 20, &tile);
    scratch_view(file, 10, MPI_INT, tile, "native");

    MPI_Offset offset;
    MPI_File_get_byte_offset(file, 3, &offset);
    CHECK_EQUAL(offset, 10 + 20 + 12);
    MPI_File_seek(file, -1, MPI_SEEK_END);
    MPI_File_seek(file, -2, MPI_SEEK_CUR);
    MPI_File_get_position(file, &offset);
    CHECK_EQUAL(offset, 6);
    int data[5];
    MPI_Status status;
    MPI_File_read(file, data, 5, MPI_INT, &status);
    CHECK_EQUAL(scratch_count(&status, MPI_INT), 3);
    MPI_File_get_position(file, &offset);
    CHECK_EQUAL(offset, 9);

    MPI_Datatype etype;
    char datarep[MPI_MAX_DATAREP_STRING];
    MPI_File_get_view(file, &offset, &etype, &tile, datarep);
    MPI_File_close(&file);
    MPI_Aint lb, extent;
    MPI_Type_get_extent(tile, &lb, &extent);
    CHECK(offset == 10 && etype == MPI_INT && extent == 20 && strcmp(datarep, "native") == 0);
    MPI_Type_free(&tile);
    MPI_Type_free(&two_of_five);
}

static void atomic_writes_never_mix(void)
{
    enum { COUNT = 500 };
    MPI_File file = scratch_open(SCRATCH_MODE);
    MPI_Datatype every_other;
    MPI_Type_vector(COUNT, 1, 2, MPI_INT, &every_other);
    scratch_view(file, 0, MPI_INT, every_other, "native");
    MPI_File_set_atomicity(file, true);
    for (int round = 0; round < 20; round++) {
        int data[COUNT];
        for (int i = 0; i < COUNT; i++)
            data[i] = round * test_size + test_rank;
        MPI_File_write_at(file, 0, data, COUNT, MPI_INT, MPI_STATUS_IGNORE);
        MPI_File_read_at(file, 0, data, COUNT, MPI_INT, MPI_STATUS_IGNORE);
        for (int i = 0; i < COUNT; i++)
            CHECK_EQUAL(data[i], data[0]);
    }
    MPI_File_close(&file);
}

int main(int argc, char **argv)
{
    scratch_start(&argc, &argv, MPI_THREAD_SINGLE);
    RUN(random_views_put_every_byte_in_its_place);
    RUN(interleaved_ints_are_merged_into_few_writes);
    RUN(nonblocking_collectives_start_without_the_other_ranks);
    RUN(far_apart_pieces_take_few_rounds);
    RUN(the_pointer_counts_etypes_of_the_view);
    RUN(atomic_writes_never_mix);
    return scratch_finish();
}
