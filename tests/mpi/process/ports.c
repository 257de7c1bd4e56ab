/* Ports, published names and MPI_Comm_join, between the ranks of one job. launch/test_spawn.py has
 * them between jobs. ranks: 3 env: WEIR_FABRIC_INTERFACE=lo */
#include "test.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static char port[MPI_MAX_PORT_NAME];

static void port_share(void)
{
    if (test_rank == 0)
        CHECK_EQUAL(MPI_Open_port(MPI_INFO_NULL, port), MPI_SUCCESS);
    MPI_Bcast(port, sizeof port, MPI_CHAR, 0, MPI_COMM_WORLD);
}

static MPI_Info timeout_of(const char *time)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "timeout", time);
    return info;
}

/* Returns the sum of the other group's ranks in the world. */
static int greet(MPI_Comm other)
{
    int sum;
    MPI_Allreduce(&test_rank, &sum, 1, MPI_INT, MPI_SUM, other);
    CHECK_EQUAL(MPI_Comm_disconnect(&other), MPI_SUCCESS);
    return sum;
}

static void groups_meet_and_only_their_roots_need_the_name(void)
{
    port_share();
    MPI_Comm side, other;
    MPI_Comm_split(MPI_COMM_WORLD, test_rank == 0, 0, &side);
    if (test_rank == 0) {
        CHECK_EQUAL(MPI_Comm_accept(port, MPI_INFO_NULL, 0, side, &other), MPI_SUCCESS);
        MPI_Close_port(port);
    } else {
        char line[sizeof port + 2]; /* as fgets() would give it */
        (void)snprintf(line, sizeof line, "%s\n", port);
        CHECK_EQUAL(MPI_Comm_connect(test_rank == 2 ? line : NULL, MPI_INFO_NULL, 1, side, &other),
                    MPI_SUCCESS);
    }
    CHECK_EQUAL(greet(other), test_rank == 0 ? 3 : 0);
    MPI_Comm_free(&side);
}

static void a_server_passes_over_clients_that_gave_up_or_lack_the_key(void)
{
    port_share();
    MPI_Comm other;
    MPI_Info brief = timeout_of("20ms");
    if (test_rank == 1) {
        int code = MPI_Comm_connect(port, brief, 0, MPI_COMM_SELF, &other);
        CHECK_CLASS(code, MPI_ERR_PORT);
        CHECK_ERROR_SAYS(code, "timeout");
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (test_rank == 0) {
        CHECK_EQUAL(MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &other), MPI_SUCCESS);
        CHECK_EQUAL(greet(other), 2);
        CHECK_CLASS(MPI_Comm_accept(port, brief, 0, MPI_COMM_SELF, &other), MPI_ERR_PORT);
        MPI_Close_port(port);
    } else if (test_rank == 2) {
        char wrong[sizeof port];
        char *digit = strcpy(wrong, port) + strlen("weir1:") + 20;
        *digit = *digit == '0' ? '1' : '0';
        CHECK_CLASS(MPI_Comm_connect(wrong, MPI_INFO_NULL, 0, MPI_COMM_SELF, &other), MPI_ERR_PORT);
        CHECK_EQUAL(MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &other), MPI_SUCCESS);
        CHECK_EQUAL(greet(other), 0);
    }
    MPI_Info_free(&brief);
}

static void a_closed_port_fails_its_clients(void)
{
    port_share();
    MPI_Comm other;
    if (test_rank == 0) {
        usleep(20000);
        CHECK_EQUAL(MPI_Close_port(port), MPI_SUCCESS);
        CHECK_CLASS(MPI_Close_port(port), MPI_ERR_PORT);
        CHECK_CLASS(MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &other), MPI_ERR_PORT);
    } else {
        CHECK_CLASS(MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &other), MPI_ERR_PORT);
    }
}

static void the_roots_mistake_is_everybodys_error(void)
{
    MPI_Comm other;
    static const char *const names[] = {"", "myhost:27", "weir1:12@:0", NULL};
    for (int i = 0; i < LENGTH(names); i++) {
        CHECK(MPI_Comm_connect(names[i], MPI_INFO_NULL, 1, MPI_COMM_WORLD, &other) != MPI_SUCCESS);
        CHECK(other == MPI_COMM_NULL);
    }
    MPI_Info soon = timeout_of("soon");
    CHECK_CLASS(MPI_Comm_accept("", soon, 0, MPI_COMM_WORLD, &other), MPI_ERR_INFO_VALUE);
    MPI_Info_free(&soon);
    CHECK_CLASS(MPI_Comm_join(-1, &other), MPI_ERR_ARG);
}

static void a_name_is_known_while_it_is_published(void)
{
    const char *service = "../an odd\tname";
    char found[MPI_MAX_PORT_NAME];
    CHECK_CLASS(MPI_Lookup_name(service, MPI_INFO_NULL, found), MPI_ERR_NAME);
    MPI_Barrier(MPI_COMM_WORLD);
    if (test_rank == 0)
        CHECK_EQUAL(MPI_Publish_name(service, MPI_INFO_NULL, "any text"), MPI_SUCCESS);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_CLASS(MPI_Publish_name(service, MPI_INFO_NULL, "other"), MPI_ERR_SERVICE);
    CHECK_CLASS(MPI_Unpublish_name(service, MPI_INFO_NULL, "other"), MPI_ERR_SERVICE);
    CHECK_EQUAL(MPI_Lookup_name(service, MPI_INFO_NULL, found), MPI_SUCCESS);
    CHECK_STRING(found, "any text");
    MPI_Barrier(MPI_COMM_WORLD);
    if (test_rank == 1)
        CHECK_EQUAL(MPI_Unpublish_name(service, MPI_INFO_NULL, found), MPI_SUCCESS);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_CLASS(MPI_Lookup_name(service, MPI_INFO_NULL, found), MPI_ERR_NAME);
    CHECK_CLASS(MPI_Unpublish_name(service, MPI_INFO_NULL, "any text"), MPI_ERR_SERVICE);
}

static int socket_between_first_ranks(void)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    socklen_t bytes = sizeof name;
    int own = socket(AF_UNIX, SOCK_STREAM, 0);
    if (test_rank == 1) {
        MPI_Status status;
        int count;
        MPI_Recv(&name, sizeof name, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &status);
        MPI_Get_count(&status, MPI_BYTE, &count);
        CHECK(connect(own, (struct sockaddr *)&name, (socklen_t)count) == 0);
        return own;
    }
    CHECK(bind(own, (struct sockaddr *)&name, sizeof name.sun_family) == 0 && listen(own, 1) == 0);
    getsockname(own, (struct sockaddr *)&name, &bytes);
    MPI_Ssend(&name, (int)bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    int accepted = accept(own, NULL, NULL);
    close(own);
    return accepted;
}

static void joining_leaves_the_socket_as_it_was(void)
{
    if (test_rank > 1)
        return;
    int descriptor = socket_between_first_ranks(), heard = -1;
    MPI_Comm other;
    CHECK_EQUAL(MPI_Comm_join(descriptor, &other), MPI_SUCCESS);
    CHECK(write(descriptor, &test_rank, sizeof test_rank) == sizeof test_rank);
    CHECK_EQUAL(greet(other), 1 - test_rank);
    CHECK(read(descriptor, &heard, sizeof heard) == sizeof heard);
    CHECK_EQUAL(heard, 1 - test_rank);
    if (test_rank == 0)
        CHECK_CLASS(MPI_Comm_join(descriptor, &other), MPI_ERR_OTHER);
    close(descriptor);
}

/* The root that hangs up first must not be taken for lost. */
static void a_group_with_no_room_for_a_communicator_is_an_error_in_both(void)
{
    enum { MOST = 1 << 17, TRIES = 100 };
    port_share();
    MPI_Comm *copies = test_allocate(MOST, sizeof *copies), other;
    int count = 0;
    while (test_rank == 0 && count < MOST &&
           MPI_Comm_dup(MPI_COMM_SELF, &copies[count]) == MPI_SUCCESS)
        count++;
    for (int i = 0; i < TRIES && test_rank < 2; i++) {
        int code = (test_rank == 0 ? MPI_Comm_accept : MPI_Comm_connect)(port, MPI_INFO_NULL, 0,
                                                                         MPI_COMM_SELF, &other);
        CHECK_ERROR_SAYS(code, "which is the limit");
    }
    while (count > 0)
        MPI_Comm_free(&copies[--count]);
    free(copies);
    if (test_rank == 0)
        MPI_Close_port(port);
}

int main(int argc, char **argv)
{
    char folder[64];
    (void)snprintf(folder, sizeof folder, "/tmp/weir-test-names-%d", getppid());
    setenv("WEIR_NAME_FOLDER", folder, 0); /* ranks on several hosts must be given one */
    test_start(&argc, &argv);
    test_return_errors();
    RUN(groups_meet_and_only_their_roots_need_the_name);
    RUN(a_server_passes_over_clients_that_gave_up_or_lack_the_key);
    RUN(a_closed_port_fails_its_clients);
    RUN(the_roots_mistake_is_everybodys_error);
    RUN(a_name_is_known_while_it_is_published);
    RUN(joining_leaves_the_socket_as_it_was);
    RUN(a_group_with_no_room_for_a_communicator_is_an_error_in_both);
    if (test_rank == 0)
        CHECK(rmdir(getenv("WEIR_NAME_FOLDER")) == 0 || argc > 1);
    return test_finish();
}
