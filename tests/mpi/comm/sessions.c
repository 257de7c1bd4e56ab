/* MPI sessions: racing to be first, again and again, and before, beside and after the world.
 * ranks: 1 5 */
#include "members.h"

#include <pthread.h>
#include <time.h>
#include <unistd.h>

static MPI_Group group_of(MPI_Session session, const char *set)
{
    MPI_Group group;
    CHECK_EQUAL(MPI_Group_from_session_pset(session, set, &group), MPI_SUCCESS);
    return group;
}

static void *use_a_session(void *tag)
{
    MPI_Session session;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group all = group_of(session, "mpi://WORLD");
    MPI_Comm_create_from_group(all, tag, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    int size, rank, sum;
    MPI_Group_size(all, &size);
    MPI_Comm_rank(comm, &rank);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, comm);
    CHECK_EQUAL(sum, size * (size - 1) / 2);
    char letter = *(char *)tag;
    MPI_Bcast(&letter, 1, MPI_CHAR, 0, comm);
    CHECK_EQUAL(letter, *(char *)tag);
    MPI_Comm_free(&comm);
    MPI_Group_free(&all);
    MPI_Session_finalize(&session);
    CHECK(session == MPI_SESSION_NULL);
    return NULL;
}

static void threads_race_to_open_sessions(void)
{
    static char *const tags[] = {"atmosphere", "ocean", "ice"};
    pthread_t threads[LENGTH(tags)];
    for (int i = 0; i < LENGTH(tags); i++)
        pthread_create(&threads[i], NULL, use_a_session, tags[i]);
    for (int i = 0; i < LENGTH(tags); i++)
        pthread_join(threads[i], NULL);
    int is_initialized;
    MPI_Initialized(&is_initialized);
    CHECK(!is_initialized);
}

static void process_sets_are_listed(void)
{
    MPI_Session session;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
    char text[MPI_MAX_PSET_NAME_LEN];
    int count, flag, length = sizeof text;
    MPI_Session_get_num_psets(session, MPI_INFO_NULL, &count);
    MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 1, &length, text);
    CHECK_STRING(text, "mpi://SELF");
    CHECK_EQUAL(length, sizeof "mpi://SELF");
    MPI_Info info;
    MPI_Session_get_pset_info(session, text, &info);
    MPI_Info_get_string(info, "mpi_size", &length, text, &flag);
    CHECK_STRING(text, "1");
    MPI_Info_free(&info);

    /* Errors go to the session's handler, also from the groups that came from it. */
    MPI_Group self = group_of(session, "mpi://SELF"), group;
    CHECK_CLASS(MPI_Session_get_nth_pset(session, MPI_INFO_NULL, count, &length, text),
                MPI_ERR_ARG);
    CHECK_ERROR_SAYS(MPI_Group_from_session_pset(session, "mpi://MARS", &group), "mpi://MARS");
    CHECK_CLASS(MPI_Group_incl(self, 1, &(int){1}, &group), MPI_ERR_RANK);
    MPI_Group_free(&self);
    MPI_Session_finalize(&session);
}

static void groups_join_without_a_communicator(void)
{
    if (test_size < 2)
        return;
    MPI_Session session;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    int other = 1 - test_rank % 2;
    MPI_Group all = group_of(session, "mpi://WORLD");
    MPI_Group mine = group_with_parity(all, 1 - other), theirs = group_with_parity(all, other);
    MPI_Comm inter;
    MPI_Intercomm_create_from_groups(mine, 0, theirs, 0, "bridge", MPI_INFO_NULL,
                                     MPI_ERRORS_ARE_FATAL, &inter);
    check_peers_and_free(inter, count_with_parity(other), other, 2);
    MPI_Group_free(&theirs);
    MPI_Group_free(&mine);
    MPI_Group_free(&all);
    MPI_Session_finalize(&session);
}

enum ending { KEEP_COMM, FREE_COMM, DISCONNECT_COMM };

/* Rank 0 frees a send, and spoils its buffer as soon as MPI allows. Rank 1 is late. */
static void end_with_a_freed_send(enum ending ending)
{
    static char data[1 << 20];
    MPI_Session session;
    MPI_Comm comm;
    MPI_Request request;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group all = group_of(session, "mpi://WORLD");
    MPI_Comm_create_from_group(all, "late", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&all);
    if (test_rank == 0 && test_size > 1) {
        test_fill(data, sizeof data, ending);
        MPI_Isend(data, sizeof data, MPI_BYTE, 1, 0, comm, &request);
        MPI_Request_free(&request);
    } else if (test_rank == 1) {
        nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
        MPI_Recv(data, sizeof data, MPI_BYTE, 0, 0, comm, MPI_STATUS_IGNORE);
        CHECK_FILLED(data, sizeof data, ending);
    }
    if (ending != KEEP_COMM)
        (ending == FREE_COMM ? MPI_Comm_free : MPI_Comm_disconnect)(&comm);
    MPI_Session_finalize(&session);
    memset(data, 0, sizeof data);
}

static void freed_sends_end_with_their_session(void)
{
    for (enum ending ending = KEEP_COMM; ending <= DISCONNECT_COMM; ending++)
        end_with_a_freed_send(ending);
}

/* LeakSanitizer's, if it is there. A request that is never completed is the program's own leak. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__attribute__((weak)) void __lsan_disable(void), __lsan_enable(void);

/* Sums the ranks in several ways. The first call leaves its objects behind, for MPI_Finalize. */
static void use_every_chapter(MPI_Comm parent, bool frees)
{
    MPI_Comm comm;
    MPI_Request requests[2];
    MPI_Comm_idup(parent, &comm, requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    int sum = 0, all = test_size * (test_size - 1) / 2;
    for (int i = 0; i < 100; i++)
        MPI_Allreduce(&test_rank, &sum, 1, MPI_INT, MPI_SUM, comm);
    CHECK_EQUAL(sum, all);

    static char room[1000];
    int next = (test_rank + 1) % test_size, last = (test_rank + test_size - 1) % test_size;
    MPI_Buffer_attach(room, sizeof room);
    MPI_Bsend(&test_rank, 1, MPI_INT, next, 0, comm);
    MPI_Recv(&sum, 1, MPI_INT, last, 0, comm, MPI_STATUS_IGNORE);
    CHECK_EQUAL(sum, last);

    MPI_Win window;
    int *cell;
    MPI_Win_allocate(sizeof *cell, 1, MPI_INFO_NULL, comm, &cell, &window);
    *cell = 0;
    MPI_Win_fence(0, window);
    MPI_Accumulate(&test_rank, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    CHECK_EQUAL(*cell, test_rank == 0 ? all : 0);

    MPI_File file;
    char path[64];
    int owner = getpid();
    MPI_Bcast(&owner, 1, MPI_INT, 0, comm);
    (void)snprintf(path, sizeof path, "sessions-%d", owner);
    MPI_File_open(comm, path, MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                  MPI_INFO_NULL, &file);
    MPI_File_iwrite_at_all(file, test_rank * (MPI_Offset)sizeof all, &all, 1, MPI_INT, requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    MPI_File_read_at(file, test_rank * (MPI_Offset)sizeof all, &sum, 1, MPI_INT, MPI_STATUS_IGNORE);
    CHECK_EQUAL(sum, all);
    MPI_File_close(&file);

    if (!frees && __lsan_disable)
        __lsan_disable();
    MPI_Grequest_start(NULL, NULL, NULL, NULL, requests);
    if (!frees && __lsan_enable)
        __lsan_enable();
    requests[1] = requests[0];
    MPI_Request_free(requests);
    if (!frees)
        return;
    CHECK_EQUAL(MPI_Grequest_complete(requests[1]), MPI_SUCCESS);
    MPI_Win_free(&window);
    MPI_Comm_free(&comm);
}

static void the_world_leaves_things_behind(void)
{
    use_every_chapter(MPI_COMM_WORLD, false);
}

static void a_later_session_has_everything(void)
{
    MPI_Session session;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group all = group_of(session, "mpi://WORLD");
    MPI_Comm_create_from_group(all, "later", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    use_every_chapter(comm, true);
    MPI_Comm_free(&comm);
    MPI_Group_free(&all);
    MPI_Session_finalize(&session);
}

static MPI_T_pvar_session tool;

static MPI_T_pvar_handle sent_messages_from_now(void)
{
    MPI_T_pvar_handle handle;
    int provided, index, count;
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    MPI_T_pvar_session_create(&tool);
    MPI_T_pvar_get_index("sent_messages", MPI_T_PVAR_CLASS_COUNTER, &index);
    MPI_T_pvar_handle_alloc(tool, index, NULL, &handle, &count);
    return handle;
}

static long long figure_of(MPI_T_pvar_handle handle)
{
    long long figure;
    CHECK_EQUAL(MPI_T_pvar_read(tool, handle, &figure), MPI_SUCCESS);
    return figure;
}

int main(int argc, char **argv)
{
    threads_race_to_open_sessions();
    threads_race_to_open_sessions();
    test_start(&argc, &argv);
    RUN(process_sets_are_listed);
    RUN(groups_join_without_a_communicator);
    RUN(freed_sends_end_with_their_session);
    RUN(the_world_leaves_things_behind);
    MPI_T_pvar_handle sent = sent_messages_from_now();
    int status = test_finish();
    long long sent_by_world = figure_of(sent);
    use_a_session("after the world");
    CHECK(figure_of(sent) >= sent_by_world);
    a_later_session_has_everything();
    CHECK(figure_of(sent) > sent_by_world);
    freed_sends_end_with_their_session();
    return status;
}
