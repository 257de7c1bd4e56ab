/* Puts and gets move the right bytes, at every size and layout.
 * ranks: 1 3 */
#include "fixture.h"

enum { LARGEST = 300001, INTS = 20000 };

ON_EVERY_WINDOW(contiguous_data_arrives_at_every_size, LARGEST + 2)
{
    static const int sizes[] = {0, 1, 8, 33, 4095, 4096, 16384, 16385, LARGEST};
    char *sent = test_allocate(LARGEST, 1), *got = test_allocate(LARGEST, 1);
    const char *mine = f->memory;
    MPI_Aint at = f->starts[f->next] + 1;
    MPI_Win_fence(MPI_MODE_NOPRECEDE, f->win);
    for (int i = 0; i < LENGTH(sizes); i++) {
        test_fill(sent, sizes[i], test_rank * 100 + i);
        MPI_Put(sent, sizes[i], MPI_BYTE, f->next, at, sizes[i], MPI_BYTE, f->win);
        MPI_Win_fence(0, f->win);
        CHECK_FILLED(mine + 1, sizes[i], f->previous * 100 + i);
        CHECK(mine[0] == 0 && mine[sizes[i] + 1] == 0);
        MPI_Get_c(got, sizes[i], MPI_BYTE, f->next, at, sizes[i], MPI_BYTE, f->win);
        MPI_Win_fence(0, f->win);
        CHECK_FILLED(got, sizes[i], test_rank * 100 + i);
    }
    free(sent);
    free(got);
}

/* INTS / 2 of INTS integers: each of `places` is the index of the next. */
static MPI_Datatype layout_create(int shape, int *places)
{
    uint64_t seed = 7;
    for (int i = 0; i < INTS / 2; i++) {
        const int shapes[] = {i, 2 * i, INTS - 1 - 2 * i, 2 * i + (int)test_random(&seed, 2)};
        places[i] = shapes[shape];
    }
    MPI_Datatype type;
    MPI_Type_create_indexed_block(INTS / 2, 1, places, MPI_INT, &type);
    MPI_Type_commit(&type);
    return type;
}

/* Contiguous, strided, backwards and irregular, on both sides. The types are freed early. */
ON_EVERY_WINDOW(derived_types_work_on_both_sides, INTS * sizeof(int))
{
    static int here[INTS / 2], there[INTS / 2], sent[INTS], got[INTS];
    int *mine = f->memory;
    for (int i = 0; i < INTS; i++)
        sent[i] = i + 1;
    for (int shape = 0; shape < 8; shape++) {
        MPI_Datatype origin = layout_create(shape < 4 ? 0 : 7 - shape, here);
        MPI_Datatype target = layout_create(shape % 4, there);
        memset(mine, 0, sizeof sent);
        memset(got, 0, sizeof got);
        MPI_Win_fence(0, f->win);
        MPI_Put(sent, 1, origin, f->next, f->starts[f->next], 1, target, f->win);
        MPI_Win_fence(0, f->win);
        MPI_Get(got, 1, origin, f->next, f->starts[f->next], 1, target, f->win);
        MPI_Type_free(&origin);
        MPI_Type_free(&target);
        MPI_Win_fence(0, f->win);

        int touched = 0;
        for (int i = 0; i < INTS; i++)
            touched += (mine[i] != 0) + (got[i] != 0);
        CHECK_EQUAL(touched, INTS);
        for (int i = 0; i < INTS / 2; i++) {
            CHECK_EQUAL(mine[there[i]], here[i] + 1);
            CHECK_EQUAL(got[here[i]], here[i] + 1);
        }
    }
}

ON_EVERY_WINDOW(requests_complete_at_the_origin, 2 * LARGEST)
{
    char *sent = test_allocate(LARGEST, 1), *got = test_allocate(LARGEST, 1);
    MPI_Aint at = f->starts[f->next];
    MPI_Request requests[2];
    test_fill(sent, LARGEST, 5);
    MPI_Win_lock(MPI_LOCK_SHARED, f->next, 0, f->win);
    MPI_Rput(sent, LARGEST, MPI_BYTE, f->next, at, LARGEST, MPI_BYTE, f->win, &requests[0]);
    MPI_Raccumulate(sent, LARGEST, MPI_BYTE, f->next, at + LARGEST, LARGEST, MPI_BYTE, MPI_BOR,
                    f->win, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    memset(sent, 0, LARGEST);
    MPI_Win_flush(f->next, f->win);

    MPI_Rget(got, LARGEST, MPI_BYTE, f->next, at, LARGEST, MPI_BYTE, f->win, &requests[0]);
    MPI_Rget_accumulate(NULL, 0, MPI_DATATYPE_NULL, sent, LARGEST, MPI_BYTE, f->next, at + LARGEST,
                        LARGEST, MPI_BYTE, MPI_NO_OP, f->win, &requests[1]);
    for (int done = 0; !done;)
        MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE);
    CHECK_FILLED(got, LARGEST, 5);
    CHECK_FILLED(sent, LARGEST, 5);
    MPI_Win_unlock(f->next, f->win);
    free(sent);
    free(got);
}

ON_EVERY_WINDOW(many_small_operations_all_complete, INTS * sizeof(int))
{
    static int sent[INTS], got[INTS];
    MPI_Aint at = f->starts[f->next];
    MPI_Win_lock_all(0, f->win);
    for (int i = 0; i < INTS; i++) {
        sent[i] = i * 3 + f->kind;
        MPI_Put(&sent[i], 1, MPI_INT, f->next, at + 4L * i, 1, MPI_INT, f->win);
    }
    MPI_Win_flush_all(f->win);
    for (int i = 0; i < INTS; i++)
        MPI_Get(&got[i], 1, MPI_INT, f->next, at + 4L * i, 1, MPI_INT, f->win);
    MPI_Win_flush_local_all(f->win);
    CHECK(memcmp(got, sent, sizeof got) == 0);
    MPI_Win_unlock_all(f->win);
}

static void one_type_spans_separate_attached_regions(void)
{
    static int regions[3][100];
    MPI_Win win;
    MPI_Aint start, theirs;
    MPI_Datatype ends;
    int next = (test_rank + 1) % test_size, values[] = {11, 22};
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_attach(win, regions[2], sizeof regions[2]);
    MPI_Win_attach(win, regions[0], sizeof regions[0]);
    MPI_Get_address(regions, &start);
    MPI_Sendrecv(&start, 1, MPI_AINT, (test_rank + test_size - 1) % test_size, 0, &theirs, 1,
                 MPI_AINT, next, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Type_vector(2, 1, 200, MPI_INT, &ends);
    MPI_Type_commit(&ends);
    MPI_Win_fence(0, win);
    MPI_Put(values, 2, MPI_INT, next, theirs, 1, ends, win);
    MPI_Win_fence(0, win);
    CHECK(regions[0][0] == 11 && regions[2][0] == 22);
    MPI_Type_free(&ends);
    MPI_Win_free(&win);
}

/* The target of a short put may copy it into place only as it leaves the fence. */
ON_EVERY_WINDOW(the_next_epoch_sees_a_fenced_put, sizeof(int))
{
    for (int round = 1; round <= 40; round++) {
        int got = 0;
        MPI_Win_fence(0, f->win);
        MPI_Put(&round, 1, MPI_INT, f->next, f->starts[f->next], 1, MPI_INT, f->win);
        MPI_Win_fence(0, f->win);
        MPI_Get(&got, 1, MPI_INT, f->previous, f->starts[f->previous], 1, MPI_INT, f->win);
        MPI_Win_fence(MPI_MODE_NOSUCCEED, f->win);
        CHECK_EQUAL(got, round);
    }
}

/* More of them than any queue holds, from every rank at once. */
ON_EVERY_WINDOW(fenced_puts_to_one_rank_all_arrive, 1000 * sizeof(int) * test_size)
{
    int values[1000];
    MPI_Win_fence(0, f->win);
    for (int i = 0; i < LENGTH(values); i++) {
        values[i] = i * test_size + test_rank;
        MPI_Put(&values[i], 1, MPI_INT, 0, f->starts[0] + values[i] * (MPI_Aint)sizeof(int), 1,
                MPI_INT, f->win);
    }
    MPI_Win_fence(MPI_MODE_NOSUCCEED, f->win);
    for (int i = 0; test_rank == 0 && i < LENGTH(values) * test_size; i++)
        CHECK_EQUAL(((const int *)f->memory)[i], i);
}

int main(int argc, char **argv)
{
    test_start(&argc, &argv);
    RUN(contiguous_data_arrives_at_every_size);
    RUN(derived_types_work_on_both_sides);
    RUN(requests_complete_at_the_origin);
    RUN(many_small_operations_all_complete);
    RUN(the_next_epoch_sees_a_fenced_put);
    RUN(fenced_puts_to_one_rank_all_arrive);
    RUN(one_type_spans_separate_attached_regions);
    return test_finish();
}
