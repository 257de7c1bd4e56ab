/* Groups, against a model made of plain lists. ranks: 1 7 */
#include "test.h"

enum { MOST = 16 };

struct list {
    int count, ranks[MOST];
};

static MPI_Group world;

static int position(const struct list *list, int rank)
{
    for (int i = 0; i < list->count; i++)
        if (list->ranks[i] == rank)
            return i;
    return MPI_UNDEFINED;
}

static struct list random_list(uint64_t *seed)
{
    struct list list = {0};
    for (uint32_t tries = test_random(seed, 2 * MOST); tries > 0; tries--) {
        int rank = (int)test_random(seed, (uint32_t)test_size);
        if (position(&list, rank) == MPI_UNDEFINED)
            list.ranks[list.count++] = rank;
    }
    return list;
}

/* Appends the members of `from` that are, or are not, in `other`. */
static struct list sift(struct list list, const struct list *from, const struct list *other,
                        bool in)
{
    for (int i = 0; i < from->count; i++)
        if ((position(other, from->ranks[i]) != MPI_UNDEFINED) == in)
            list.ranks[list.count++] = from->ranks[i];
    return list;
}

static void check_and_free(MPI_Group group, struct list wanted)
{
    int size, rank, everybody[MOST], places[MOST];
    MPI_Group_size(group, &size);
    MPI_Group_rank(group, &rank);
    CHECK_EQUAL(size, wanted.count);
    CHECK_EQUAL(rank, position(&wanted, test_rank));
    CHECK_EQUAL(group == MPI_GROUP_EMPTY, size == 0);
    for (int i = 0; i < test_size; i++)
        everybody[i] = i;
    MPI_Group_translate_ranks(world, test_size, everybody, group, places);
    for (int i = 0; i < test_size; i++)
        CHECK_EQUAL(places[i], position(&wanted, i));
    MPI_Group_free(&group);
    CHECK(group == MPI_GROUP_NULL);
}

static void set_operations_keep_the_standards_order(void)
{
    struct list none = {0}, all = {test_size, {0}};
    for (int i = 0; i < test_size; i++)
        all.ranks[i] = i;
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        struct list a = random_list(&seed), b = random_list(&seed);
        MPI_Group first, second, result;
        MPI_Group_incl(world, a.count, a.ranks, &first);
        MPI_Group_incl(world, b.count, b.ranks, &second);
        MPI_Group_union(first, second, &result);
        check_and_free(result, sift(a, &b, &a, false));
        MPI_Group_intersection(first, second, &result);
        check_and_free(result, sift(none, &a, &b, true));
        MPI_Group_difference(first, second, &result);
        check_and_free(result, sift(none, &a, &b, false));
        MPI_Group_excl(world, a.count, a.ranks, &result);
        check_and_free(result, sift(none, &all, &a, false));

        int likeness;
        MPI_Group_compare(first, second, &likeness);
        bool same_set = a.count == b.count && sift(none, &a, &b, true).count == a.count;
        bool same_order = memcmp(&a, &b, sizeof a) == 0;
        CHECK_EQUAL(likeness, same_order ? MPI_IDENT : same_set ? MPI_SIMILAR : MPI_UNEQUAL);
        check_and_free(first, a);
        check_and_free(second, b);
    }
}

static void ranges_run_in_both_directions(void)
{
    if (test_size != 7)
        return;
    int ranges[][3] = {{6, 1, -2}, {1, 4, 4}, {3, 3, 1000}};
    MPI_Group group;
    MPI_Group_range_incl(world, 3, ranges, &group);
    check_and_free(group, (struct list){5, {6, 4, 2, 1, 3}});
    MPI_Group_range_excl(world, 3, ranges, &group);
    check_and_free(group, (struct list){2, {0, 5}});
}

static void the_null_process_translates_to_itself(void)
{
    int rank = MPI_PROC_NULL, result = 0;
    MPI_Group_translate_ranks(world, 1, &rank, MPI_GROUP_EMPTY, &result);
    CHECK_EQUAL(result, MPI_PROC_NULL);
}

static void wrong_calls_are_refused(void)
{
    test_return_errors();
    MPI_Group group;
    int size;
    CHECK_CLASS(MPI_Group_size(MPI_GROUP_NULL, &size), MPI_ERR_GROUP);
    CHECK_CLASS(MPI_Group_size(world, NULL), MPI_ERR_ARG);
    CHECK_ERROR_SAYS(MPI_Group_incl(world, 2, (int[]){0, 0}, &group), "rank 0 is listed twice");
    CHECK_CLASS(MPI_Group_excl(world, 1, (int[]){test_size}, &group), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Group_incl(world, -1, NULL, &group), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Group_range_incl(world, 1, (int[][3]){{0, 0, 0}}, &group), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Group_range_incl(world, 1, (int[][3]){{0, INT32_MAX, 1}}, &group),
                MPI_ERR_RANK);

    MPI_Comm_group(MPI_COMM_SELF, &group);
    MPI_Group stale = group;
    MPI_Group_free(&group);
    CHECK_ERROR_SAYS(MPI_Group_size(stale, &size), "has been freed");
}

int main(int argc, char **argv)
{
    test_start(&argc, &argv);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    RUN(set_operations_keep_the_standards_order);
    RUN(ranges_run_in_both_directions);
    RUN(the_null_process_translates_to_itself);
    RUN(wrong_calls_are_refused);
    MPI_Group_free(&world);
    return test_finish();
}
