/* Threads that make communicators at the same time, and callbacks that wait for other threads.
 * ranks: 1 3 */
#include "members.h"

#include <pthread.h>

enum { THREAD_COUNT = 3, ROUNDS = 20 };

static MPI_Comm parents[THREAD_COUNT];

static void *make_communicators(void *argument)
{
    MPI_Comm *parent = argument, comm;
    MPI_Request request;
    MPI_Group all;
    MPI_Comm_group(*parent, &all);
    int is_main;
    MPI_Is_thread_main(&is_main);
    CHECK(!is_main);
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Comm_idup(*parent, &comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        check_peers_and_free(comm, test_size, 0, 1);
        MPI_Comm_split(*parent, 0, -test_rank, &comm);
        check_peers_and_free(comm, test_size, test_size - 1, -1);

        /* Here the threads share a parent and a group, and only the tag tells them apart. */
        MPI_Comm_create_group(MPI_COMM_WORLD, all, (int)(parent - parents), &comm);
        MPI_Aint thread = parent - parents;
        MPI_Bcast(&thread, 1, MPI_AINT, 0, comm);
        CHECK_EQUAL(thread, parent - parents);
        MPI_Comm_free(&comm);
    }
    MPI_Group_free(&all);
    return NULL;
}

static void concurrent_constructions_do_not_mix(void)
{
    pthread_t threads[THREAD_COUNT];
    for (int i = 0; i < THREAD_COUNT; i++)
        MPI_Comm_dup(MPI_COMM_WORLD, &parents[i]);
    for (int i = 0; i < THREAD_COUNT; i++)
        pthread_create(&threads[i], NULL, make_communicators, &parents[i]);
    for (int i = 0; i < THREAD_COUNT; i++) {
        pthread_join(threads[i], NULL);
        MPI_Comm_free(&parents[i]);
    }
}

static void *ask_size(void *size)
{
    MPI_Comm_size(MPI_COMM_WORLD, size);
    return NULL;
}

static int wait_for_a_thread(MPI_Comm comm, int keyval, void *size, void *state)
{
    (void)comm, (void)keyval, (void)state;
    pthread_t thread;
    pthread_create(&thread, NULL, ask_size, size);
    pthread_join(thread, NULL);
    return MPI_SUCCESS;
}

static void a_callback_does_not_shut_other_threads_out(void)
{
    int keyval, size = 0;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, wait_for_a_thread, &keyval, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, keyval, &size);
    MPI_Comm_delete_attr(MPI_COMM_SELF, keyval);
    MPI_Comm_free_keyval(&keyval);
    CHECK_EQUAL(size, test_size);
}

int main(int argc, char **argv)
{
    test_start_threaded(&argc, &argv, MPI_THREAD_MULTIPLE);
    RUN(concurrent_constructions_do_not_mix);
    RUN(a_callback_does_not_shut_other_threads_out);
    return test_finish();
}
