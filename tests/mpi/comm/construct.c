/* Making and freeing intracommunicators. ranks: 1 2 5 */
#include "members.h"

static int likeness(MPI_Comm first, MPI_Comm second)
{
    int result;
    MPI_Comm_compare(first, second, &result);
    return result;
}

static void a_duplicate_has_its_own_messages(void)
{
    MPI_Comm twin;
    MPI_Comm_dup(MPI_COMM_WORLD, &twin);
    CHECK_EQUAL(likeness(twin, MPI_COMM_WORLD), MPI_CONGRUENT);
    CHECK_EQUAL(likeness(twin, twin), MPI_IDENT);
    MPI_Request other;
    int value = -1;
    MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &other);
    check_peers_and_free(twin, test_size, 0, 1);
    MPI_Send(&(int){77}, 1, MPI_INT, test_rank, 0, MPI_COMM_WORLD);
    MPI_Wait(&other, MPI_STATUS_IGNORE);
    CHECK_EQUAL(value, 77);
}

static void nonblocking_duplicates_finish_in_any_order(void)
{
    enum { COUNT = 20 };
    MPI_Comm parent, twins[COUNT];
    MPI_Request requests[COUNT];
    MPI_Comm_dup(MPI_COMM_WORLD, &parent);
    for (int i = 0; i < COUNT; i++) {
        MPI_Comm_idup(parent, &twins[i], &requests[i]);
        MPI_Comm_set_errhandler(twins[i], MPI_ERRORS_RETURN); /* as mpi4py does, before the wait */
    }
    MPI_Comm_free(&parent);
    for (int i = 0; i < COUNT; i++)
        MPI_Wait(&requests[(i + test_rank) % COUNT], MPI_STATUS_IGNORE);
    for (int i = 0; i < COUNT; i++)
        check_peers_and_free(twins[i], test_size, 0, 1);
}

static void a_split_orders_by_key_and_then_by_rank(void)
{
    int parity = test_rank % 2, count = count_with_parity(parity);
    MPI_Comm part;
    MPI_Comm_split(MPI_COMM_WORLD, parity, 0, &part);
    check_peers_and_free(part, count, parity, 2);
    MPI_Comm_split(MPI_COMM_WORLD, parity, INT32_MIN + test_size - test_rank, &part);
    check_peers_and_free(part, count, parity + 2 * (count - 1), -2);
    MPI_Comm_split(MPI_COMM_WORLD, parity ? MPI_UNDEFINED : INT32_MAX, 0, &part);
    if (parity)
        CHECK(part == MPI_COMM_NULL);
    else
        check_peers_and_free(part, count, 0, 2);
}

static void disjoint_groups_become_communicators_at_once(void)
{
    int parity = test_rank % 2;
    MPI_Group all;
    MPI_Comm_group(MPI_COMM_WORLD, &all);
    MPI_Group mine = group_with_parity(all, parity);
    MPI_Comm part;
    MPI_Comm_create(MPI_COMM_WORLD, mine, &part);
    check_peers_and_free(part, count_with_parity(parity), parity, 2);
    MPI_Comm_create(MPI_COMM_WORLD, MPI_GROUP_EMPTY, &part);
    CHECK(part == MPI_COMM_NULL);

    /* Only the members call this one. */
    if (parity == 0) {
        MPI_Comm_create_group(MPI_COMM_WORLD, mine, INT32_MAX, &part);
        check_peers_and_free(part, count_with_parity(0), 0, 2);
    }
    MPI_Group_free(&mine);
    MPI_Group_free(&all);
}

static MPI_Comm split_with_hint(int type, const char *key, const char *value)
{
    MPI_Info info;
    MPI_Comm part;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    MPI_Comm_split_type(MPI_COMM_WORLD, type, 0, info, &part);
    MPI_Info_free(&info);
    return part;
}

static void splits_by_resource_follow_their_hints(void)
{
    MPI_Comm host;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    const char *key = "mpi_hw_resource_type";
    MPI_Comm part = split_with_hint(MPI_COMM_TYPE_HW_GUIDED, key, "mpi_shared_memory");
    CHECK_EQUAL(likeness(part, host), MPI_CONGRUENT);
    MPI_Comm_free(&part);
    MPI_Comm_free(&host);
    CHECK(split_with_hint(MPI_COMM_TYPE_HW_GUIDED, key, "no such part") == MPI_COMM_NULL);
    part = split_with_hint(MPI_COMM_TYPE_RESOURCE_GUIDED, "mpi_pset_name", "mpi://SELF");
    check_peers_and_free(part, 1, test_rank, 1);

    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_UNGUIDED, 0, MPI_INFO_NULL, &part);
    if (part != MPI_COMM_NULL) {
        CHECK_EQUAL(likeness(part, MPI_COMM_WORLD), MPI_UNEQUAL);
        MPI_Comm_free(&part);
    }
}

static void operations_outlive_their_communicator(void)
{
    MPI_Comm twin;
    MPI_Request requests[2];
    int value = -1;
    MPI_Comm_dup(MPI_COMM_WORLD, &twin);
    MPI_Irecv(&value, 1, MPI_INT, (test_rank + 1) % test_size, 0, twin, &requests[0]);
    MPI_Issend(&test_rank, 1, MPI_INT, (test_rank + test_size - 1) % test_size, 0, twin,
               &requests[1]);
    MPI_Comm_free(&twin);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    CHECK_EQUAL(value, (test_rank + 1) % test_size);
}

static void check_name(MPI_Comm comm, const char *wanted)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length;
    MPI_Comm_get_name(comm, name, &length);
    CHECK_STRING(name, wanted);
    CHECK_EQUAL(length, strlen(wanted));
}

static void check_hint(MPI_Comm comm, const char *wanted)
{
    MPI_Info info;
    char value[8];
    int flag;
    MPI_Comm_get_info(comm, &info);
    MPI_Info_get_string(info, "mpi_assert_no_any_tag", &(int){sizeof value}, value, &flag);
    CHECK(flag);
    CHECK_STRING(value, wanted);
    MPI_Info_free(&info);
}

static void names_and_hints_are_not_inherited(void)
{
    MPI_Info info;
    MPI_Comm parent, child;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_assert_no_any_tag", "true");
    MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &parent);
    MPI_Info_free(&info);
    MPI_Comm_set_name(parent, " solver  ");
    MPI_Comm_dup(parent, &child);
    check_name(MPI_COMM_WORLD, "MPI_COMM_WORLD");
    check_name(parent, " solver");
    check_name(child, "");
    check_hint(parent, "true");
    check_hint(child, "false");
    MPI_Comm_disconnect(&child);
    MPI_Comm_free(&parent);
}

static void wrong_calls_are_refused(void)
{
    test_return_errors();
    MPI_Comm comm = MPI_COMM_WORLD;
    CHECK_CLASS(MPI_Comm_free(&comm), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Comm_dup(MPI_COMM_NULL, &comm), MPI_ERR_COMM);
    CHECK(comm == MPI_COMM_NULL);
    CHECK_ERROR_SAYS(MPI_Comm_split(MPI_COMM_WORLD, -5, 0, &comm), "color is -5");
    CHECK_CLASS(MPI_Comm_split_type(MPI_COMM_WORLD, 999, 0, MPI_INFO_NULL, &comm), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Comm_create_group(MPI_COMM_WORLD, MPI_GROUP_EMPTY, -7, &comm), MPI_ERR_TAG);
    CHECK_CLASS(MPI_Intercomm_merge(MPI_COMM_WORLD, 0, &comm), MPI_ERR_COMM);
    MPI_Group all;
    MPI_Comm_group(MPI_COMM_WORLD, &all);
    if (test_size > 1)
        CHECK_CLASS(MPI_Comm_create(MPI_COMM_SELF, all, &comm), MPI_ERR_GROUP);
    MPI_Group_free(&all);
}

static void one_full_member_makes_all_refuse(void)
{
    enum { ROOM = 1 << 17 };
    test_return_errors();
    MPI_Comm *hoard = test_allocate(ROOM, sizeof *hoard), comm;
    int count = 0;
    while (test_rank == test_size - 1 && count < ROOM &&
           MPI_Comm_dup(MPI_COMM_SELF, &hoard[count]) == MPI_SUCCESS)
        count++;
    CHECK_ERROR_SAYS(MPI_Comm_dup(MPI_COMM_WORLD, &comm), "131072 communicators");
    CHECK_CLASS(MPI_Comm_split(MPI_COMM_WORLD, test_rank, 0, &comm), MPI_ERR_OTHER);
    MPI_Request request;
    MPI_Comm_idup(MPI_COMM_WORLD, &comm, &request);
    CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_OTHER);
    while (count > 0)
        MPI_Comm_free(&hoard[--count]);
    free(hoard);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    check_peers_and_free(comm, test_size, 0, 1);
}

int main(int argc, char **argv)
{
    test_start(&argc, &argv);
    RUN(a_duplicate_has_its_own_messages);
    RUN(nonblocking_duplicates_finish_in_any_order);
    RUN(a_split_orders_by_key_and_then_by_rank);
    RUN(disjoint_groups_become_communicators_at_once);
    RUN(splits_by_resource_follow_their_hints);
    RUN(operations_outlive_their_communicator);
    RUN(names_and_hints_are_not_inherited);
    RUN(wrong_calls_are_refused);
    RUN(one_full_member_makes_all_refuse);
    return test_finish();
}
