/* Collectives in shared memory stay in step in any order, and its amount is bounded.
 * ranks: 2 3 20
 * variant: PRETEND_SPACIOUS=1 */
#include "ways.h"

#include <sys/resource.h>
#include <unistd.h>

static int shm_areas_mapped(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    CHECK(maps);
    char line[1024];
    int count = 0;
    while (fgets(line, sizeof line, maps))
        count += strstr(line, "weir-board") != NULL;
    CHECK_EQUAL(fclose(maps), 0);
    return count;
}

static void check_sums(const int *sums, int count, int round)
{
    for (int i = 0; i < count; i++)
        CHECK_EQUAL(sums[i], value_of(size * (size - 1) / 2, size * round, size * i));
}

static void random_collective(uint64_t *random, int round, uint32_t kinds)
{
    enum { LARGEST = 12000 };
    static int own[LARGEST], result[LARGEST];
    int count = 1 + (int)test_random(random, test_random(random, 8) ? 60 : LARGEST);
    int root = (int)test_random(random, (uint32_t)size);
    ints_fill(own, 1, count, rank, round);
    switch (test_random(random, kinds)) {
    case 0:
        MPI_Bcast(own, count, MPI_INT, root, comm);
        CHECK_INTS(own, 1, count, root, round);
        break;
    case 1:
        MPI_Reduce(own, result, count, MPI_INT, MPI_SUM, root, comm);
        check_sums(result, rank == root ? count : 0, round);
        break;
    case 2:
        MPI_Allreduce(own, result, count, MPI_INT, MPI_SUM, comm);
        check_sums(result, count, round);
        break;
    default:
        MPI_Allgather(own, count / size, MPI_INT, result, count / size, MPI_INT, comm);
        CHECK_INTS(ints_at(result, root, count / size), 1, count / size, root, round);
    }
}

/* Long runs of broadcasts and reduces, in which ranks run ahead, alternate with mixed runs. */
static void any_order_of_collectives_works(void)
{
    uint64_t random = 2024;
    use(MPI_COMM_WORLD);
    warm_up(comm);
    for (int round = 0; round < 400; round++)
        random_collective(&random, round, round / 100 % 2 ? 4 : 2);
}

/* Some number of these reductions fills the arena to its last byte. */
static void short_bcast_takes_any_layout_when_the_arena_is_full(void)
{
    enum { COUNT = 4096 };
    static int own[COUNT], sums[COUNT];
    MPI_Datatype spaced = spaced_int(2);
    use(MPI_COMM_WORLD);
    warm_up(comm);
    for (int reductions = 1; size <= 3 && reductions <= 32; reductions *= 2) {
        MPI_Barrier(comm);
        for (int i = 0; i < reductions; i++)
            MPI_Reduce(own, sums, COUNT, MPI_INT, MPI_SUM, 0, comm);
        int step = rank == 1 ? 2 : 1, values[4] = {UNTOUCHED, UNTOUCHED, UNTOUCHED, UNTOUCHED};
        if (rank == 0)
            ints_fill(values, step, 2, 0, reductions);
        MPI_Bcast(values, 2, rank == 1 ? spaced : MPI_INT, 0, comm);
        CHECK_INTS(values, step, 2, 0, reductions);
    }
    MPI_Type_free(&spaced);
}

/* One rank's data fits its slot, and the other's needs a cell. */
static void a_pair_recovers_from_sizes_that_differ(void)
{
    enum { COUNT = 100 };
    int own[COUNT] = {0}, sums[COUNT];
    MPI_Comm pair;
    MPI_Comm_split(MPI_COMM_WORLD, test_rank < 2 ? 0 : MPI_UNDEFINED, 0, &pair);
    if (pair == MPI_COMM_NULL)
        return;
    use(pair);
    MPI_Comm_set_errhandler(pair, MPI_ERRORS_RETURN);
    warm_up(pair);
    for (int round = 0; round < 8; round++) {
        int count = rank == 0 ? COUNT : 1;
        CHECK(MPI_Allreduce(own, sums, count, MPI_INT, MPI_SUM, pair) != MPI_SUCCESS);
        for (int i = 0; i < 4; i++) {
            ints_fill(own, 1, COUNT, rank, i);
            CHECK_EQUAL(MPI_Allreduce(own, sums, COUNT, MPI_INT, MPI_SUM, pair), MPI_SUCCESS);
            check_sums(sums, COUNT, i);
        }
    }
    MPI_Comm_free(&pair);
}

static void barrier_waits_for_the_last(void)
{
    use(MPI_COMM_WORLD);
    warm_up(comm);
    for (int late = 0; late < size; late += 9) {
        int has_left = false;
        for (int tries = 0; rank == late && tries < 20 && !has_left; tries++) {
            usleep(1000);
            MPI_Iprobe(MPI_ANY_SOURCE, late, comm, &has_left, MPI_STATUS_IGNORE);
        }
        CHECK(!has_left);
        MPI_Barrier(comm);
        if (rank != late)
            MPI_Send(NULL, 0, MPI_INT, late, late, comm);
        for (int i = 1; rank == late && i < size; i++)
            MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, late, comm, MPI_STATUS_IGNORE);
    }
}

static void only_some_busy_communicators_get_memory(void)
{
    enum { COUNT = 36, LIMIT = 32 };
    MPI_Comm comms[COUNT];
    warm_up(MPI_COMM_WORLD);
    int before = shm_areas_mapped();
    for (int i = 0; i < COUNT; i++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
        MPI_Barrier(comms[i]);
    }
    CHECK_EQUAL(shm_areas_mapped(), before);
    for (int i = 0; i < COUNT && test_size <= 3; i++)
        warm_up(comms[i]);
    CHECK_EQUAL(shm_areas_mapped(), test_size <= 3 ? LIMIT : before);
    for (int i = 0; i < COUNT; i++)
        MPI_Comm_free(&comms[i]);
    CHECK_EQUAL(shm_areas_mapped(), before);
}

static void messages_serve_if_one_rank_cannot_attach(void)
{
    MPI_Comm host;
    int host_rank;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_rank(host, &host_rank);
    MPI_Comm_free(&host);
    warm_up(MPI_COMM_WORLD);
    int before = shm_areas_mapped();
    for (int starved = 0; starved < 2; starved++) {
        struct rlimit limit;
        uint64_t random = 7;
        MPI_Comm copy;
        MPI_Comm_dup(MPI_COMM_WORLD, &copy);
        use(copy);
        CHECK_EQUAL(getrlimit(RLIMIT_NOFILE, &limit), 0);
        /* A limit of 0 would also fail every poll(), at which psm3 aborts. */
        int first_free = dup(STDERR_FILENO);
        close(first_free);
        if (host_rank == starved)
            CHECK_EQUAL(setrlimit(RLIMIT_NOFILE, &(struct rlimit){first_free, limit.rlim_max}), 0);
        warm_up(copy);
        CHECK_EQUAL(setrlimit(RLIMIT_NOFILE, &limit), 0);
        CHECK_EQUAL(shm_areas_mapped(), before);
        for (int round = 0; round < 10; round++)
            random_collective(&random, round, 4);
        MPI_Comm_free(&copy);
    }
}

int main(int argc, char **argv)
{
    test_start(&argc, &argv);
    RUN(any_order_of_collectives_works);
    RUN(short_bcast_takes_any_layout_when_the_arena_is_full);
    RUN(a_pair_recovers_from_sizes_that_differ);
    RUN(barrier_waits_for_the_last);
    RUN(only_some_busy_communicators_get_memory);
    RUN(messages_serve_if_one_rank_cannot_attach);
    return test_finish();
}
