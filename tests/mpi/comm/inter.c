/* Intercommunicators, between the even ranks and the odd ones. ranks: 2 7 */
#include "members.h"

static int side, other;
static MPI_Comm half, inter;

static void the_groups_see_each_other(void)
{
    check_peers(inter, count_with_parity(other), other, 2);
    MPI_Group all, remote;
    MPI_Comm_group(MPI_COMM_WORLD, &all);
    MPI_Comm_remote_group(inter, &remote);
    MPI_Group wanted = group_with_parity(all, other);
    int likeness;
    MPI_Group_compare(remote, wanted, &likeness);
    CHECK_EQUAL(likeness, MPI_IDENT);
    MPI_Group_free(&wanted);
    MPI_Group_free(&remote);
    MPI_Group_free(&all);
}

static void duplicates_stay_two_sided(void)
{
    MPI_Comm first, second;
    MPI_Request request;
    MPI_Comm_idup(inter, &first, &request);
    MPI_Comm_dup(inter, &second);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    int likeness;
    MPI_Comm_compare(first, second, &likeness);
    CHECK_EQUAL(likeness, MPI_CONGRUENT);
    check_peers_and_free(first, count_with_parity(other), other, 2);
    check_peers_and_free(second, count_with_parity(other), other, 2);
}

static void a_colour_needs_members_on_both_sides(void)
{
    MPI_Comm pair;
    MPI_Comm_split(inter, test_rank / 2, 0, &pair);
    if ((test_rank ^ 1) < test_size)
        check_peers_and_free(pair, 1, test_rank ^ 1, 1);
    else
        CHECK(pair == MPI_COMM_NULL);
}

static void each_side_chooses_its_own_subgroup(void)
{
    MPI_Group local, leader;
    MPI_Comm pair;
    MPI_Comm_group(inter, &local);
    MPI_Group_incl(local, 1, &(int){0}, &leader);
    MPI_Comm_create(inter, leader, &pair);
    if (test_rank < 2)
        check_peers_and_free(pair, 1, other, 1);
    else
        CHECK(pair == MPI_COMM_NULL);
    MPI_Group_free(&leader);
    MPI_Group_free(&local);
}

static void check_merge(int high, int first_side)
{
    MPI_Comm merged;
    int rank, sum;
    MPI_Intercomm_merge(inter, high, &merged);
    MPI_Comm_rank(merged, &rank);
    CHECK_EQUAL(rank, test_rank / 2 + (side == first_side ? 0 : count_with_parity(first_side)));
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, merged);
    CHECK_EQUAL(sum, test_size * (test_size - 1) / 2);
    MPI_Comm_free(&merged);
}

static void merging_puts_the_high_side_last(void)
{
    check_merge(side, 0);
    check_merge(other * 5, 1);
    check_merge(side + 1, 0);
}

static void overlapping_groups_are_refused(void)
{
    test_return_errors();
    MPI_Comm comm;
    CHECK_ERROR_SAYS(MPI_Intercomm_create(MPI_COMM_WORLD, 0, MPI_COMM_WORLD, 0, 0, &comm),
                     "disjoint");
    MPI_Comm_set_errhandler(inter, MPI_ERRORS_RETURN);
    CHECK_CLASS(MPI_Cart_create(inter, 0, NULL, NULL, 0, &comm), MPI_ERR_COMM);
}

int main(int argc, char **argv)
{
    test_start(&argc, &argv);
    side = test_rank % 2;
    other = 1 - side;

    /* The leaders are the last ranks, and only they need a peer communicator. */
    int leader = count_with_parity(side) - 1, remote = other + 2 * (count_with_parity(other) - 1);
    MPI_Comm_split(MPI_COMM_WORLD, side, 0, &half);
    MPI_Intercomm_create(half, leader, test_rank / 2 == leader ? MPI_COMM_WORLD : MPI_COMM_NULL,
                         remote, 3, &inter);
    RUN(the_groups_see_each_other);
    RUN(duplicates_stay_two_sided);
    RUN(a_colour_needs_members_on_both_sides);
    RUN(each_side_chooses_its_own_subgroup);
    RUN(merging_puts_the_high_side_last);
    RUN(overlapping_groups_are_refused);
    MPI_Comm_disconnect(&inter);
    MPI_Comm_free(&half);
    return test_finish();
}
