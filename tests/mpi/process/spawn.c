/* Spawning, and what the two jobs can then do together. A child's first argument names its role.
 * ranks: 1 2
 * env: MPIEXEC_UNIVERSE_SIZE=5
 * spawns: yes */
#include "test.h"

#include <dirent.h>
#include <limits.h>
#include <pthread.h>
#include <unistd.h>

static char program[PATH_MAX];
static char **child_arguments; /* after the role */

static MPI_Comm spawn_with(char *role, int count, MPI_Comm comm, MPI_Info info, int *codes)
{
    MPI_Comm children;
    char *arguments[] = {role, NULL};
    CHECK_EQUAL(MPI_Comm_spawn(program, arguments, count, info, 0, comm, &children, codes),
                MPI_SUCCESS);
    return children;
}

static MPI_Comm spawn(char *role, int count, MPI_Comm comm)
{
    return spawn_with(role, count, comm, MPI_INFO_NULL, MPI_ERRCODES_IGNORE);
}

static MPI_Info info_of(const char *key, const char *value)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    return info;
}

static int remote_size(MPI_Comm inter)
{
    int size;
    MPI_Comm_remote_size(inter, &size);
    return size;
}

static int world_attribute(int keyval)
{
    int *value, is_set;
    MPI_Comm_get_attr(MPI_COMM_WORLD, keyval, &value, &is_set);
    CHECK(is_set);
    return *value;
}

static void leave(MPI_Comm other)
{
    CHECK_EQUAL(MPI_Comm_disconnect(&other), MPI_SUCCESS);
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__attribute__((weak)) void __tsan_init(void);

/* Each side sends all before it receives any, which is far more than fits a small budget. */
static void exchange(MPI_Comm other)
{
    static const int sizes[] = {0, 1, 32, 33, 4000, 24 << 10, (24 << 10) + 1, 300000, 1 << 21};
    /* ThreadSanitizer's own thread looks busy, so a small budget's relief would only trickle. */
    int count = __tsan_init && getenv("WEIR_BUDGET") ? 5 : LENGTH(sizes);
    char *data = test_allocate(1, 1 << 21);
    for (int peer = 0; peer < remote_size(other); peer++) {
        for (int i = 0; i < count; i++) {
            test_fill(data, (size_t)sizes[i], (uint64_t)test_rank + i);
            MPI_Send(data, sizes[i], MPI_BYTE, peer, i, other);
        }
    }
    for (int i = count - 1; i >= 0; i--) {
        for (int turn = 0; turn < remote_size(other); turn++) {
            MPI_Status status;
            MPI_Recv(data, sizes[i], MPI_BYTE, MPI_ANY_SOURCE, i, other, &status);
            CHECK_FILLED(data, (size_t)sizes[i], (uint64_t)status.MPI_SOURCE + i);
        }
    }
    free(data);
    leave(other);
}

static void unsafe_exchanges_of_every_size_finish(void)
{
    exchange(spawn("exchange", 2, MPI_COMM_WORLD));
}

static char *odd_arguments[] = {"describe", "", "two words", ":", "\\:", "-n", "a\nb", NULL};

static void describe(MPI_Comm parent)
{
    char name[MPI_MAX_OBJECT_NAME], folder[PATH_MAX];
    int length, appnum = world_attribute(MPI_APPNUM);
    MPI_Comm_get_name(parent, name, &length);
    CHECK_STRING(name, "MPI_COMM_PARENT");
    CHECK_EQUAL(test_size, 3);
    CHECK_EQUAL(appnum, test_rank > 0 ? 7 : 0);
    MPI_Errhandler handler;
    MPI_Comm_get_errhandler(parent, &handler);
    CHECK(handler == (appnum == 0 ? MPI_ERRORS_ARE_FATAL : MPI_ERRORS_RETURN));
    MPI_Errhandler_free(&handler);
    CHECK_EQUAL(world_attribute(MPI_UNIVERSE_SIZE), 5);
    CHECK(getcwd(folder, sizeof folder) && (strcmp(folder, "/") == 0) == (appnum == 0));
    CHECK_STRING(getenv("COLOUR") ? getenv("COLOUR") : "none", appnum == 0 ? "a = b" : "none");
    CHECK(!getenv("WEIR_PARENT"));
    int count = appnum == 0 ? LENGTH(odd_arguments) - 2 : 0;
    for (int i = 0; i < count; i++)
        CHECK_STRING(child_arguments[i], odd_arguments[i + 1]);
    CHECK(!child_arguments[count]);
    leave(parent);
    MPI_Comm_get_parent(&parent);
    CHECK(parent == MPI_COMM_NULL);
}

static void each_command_has_its_arguments_and_keys(void)
{
    char folder[PATH_MAX];
    char *name = strrchr(strcpy(folder, program), '/');
    *name++ = '\0';
    MPI_Info infos[] = {info_of("wdir", "/"), info_of("path", folder)};
    MPI_Info_set(infos[0], "env", "SHAPE=round\nCOLOUR=a = b");
    MPI_Info_set(infos[1], "appnum", "7");
    MPI_Info_set(infos[1], "mpi_initial_errhandler", "MPI_ERRORS_RETURN");
    char *commands[] = {program, name},
         **arguments[] = {odd_arguments, (char *[]){"describe", NULL}};
    int counts[] = {1, 2}, codes[] = {-1, -1, -1}, root = test_size - 1;
    MPI_Comm children;
    if (test_rank == root)
        MPI_Comm_spawn_multiple(2, commands, arguments, counts, infos, root, MPI_COMM_WORLD,
                                &children, codes);
    else
        MPI_Comm_spawn_multiple(-1, NULL, NULL, NULL, NULL, root, MPI_COMM_WORLD, &children, codes);
    for (int i = 0; i < LENGTH(codes); i++)
        CHECK_EQUAL(codes[i], MPI_SUCCESS);
    leave(children);
    MPI_Info_free(&infos[0]);
    MPI_Info_free(&infos[1]);
}

static void a_soft_spawn_takes_what_fits_the_universe(void)
{
    MPI_Info info = info_of("soft", "2,9:1:-4, 3");
    int codes[6];
    MPI_Comm children = spawn_with("leave", LENGTH(codes), MPI_COMM_WORLD, info, codes);
    CHECK_EQUAL(remote_size(children), 3);
    for (int i = 0; i < LENGTH(codes); i++)
        CHECK_CLASS(codes[i], i < 3 ? MPI_SUCCESS : MPI_ERR_SPAWN);
    leave(children);
    MPI_Info_free(&info);
}

static void a_failed_spawn_is_an_error_in_every_rank(void)
{
    static const struct {
        const char *command, *key, *value;
        int count, class;
        const char *words;
    } cases[] = {
        {"no-such-command", "a", "b", 1, MPI_ERR_SPAWN, "no-such-command"},
        {"true", "wdir", "/no/such/folder", 1, MPI_ERR_SPAWN, "/no/such/folder"},
        {"true", "a", "b", 2, MPI_ERR_SPAWN, "MPI_Init"},
        {"true", "a", "b", 0, MPI_ERR_SPAWN, "maxprocs"},
        {"true", "a", "b", -1, MPI_ERR_ARG, "-1"},
        {"true", "soft", "3:5", 2, MPI_ERR_SPAWN, "soft"},
        {"true", "soft", "1:4:0", 2, MPI_ERR_INFO_VALUE, "1:4:0"},
        {"true", "appnum", "first", 1, MPI_ERR_INFO_VALUE, "first"},
        {"true", "env", "COLOUR", 1, MPI_ERR_INFO_VALUE, "COLOUR"},
        {"true", "host", "a\nendcmd", 1, MPI_ERR_INFO_VALUE, "host"},
    };
    MPI_Comm comm, children;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    for (int i = 0; i < LENGTH(cases); i++) {
        MPI_Info info = info_of(cases[i].key, cases[i].value);
        int codes[2] = {MPI_SUCCESS, MPI_SUCCESS};
        int code = MPI_Comm_spawn(cases[i].command, MPI_ARGV_NULL, cases[i].count, info, 0, comm,
                                  &children, codes);
        CHECK_CLASS(code, cases[i].class);
        CHECK_ERROR_SAYS(code, cases[i].words);
        CHECK(children == MPI_COMM_NULL);
        for (int child = 0; child < cases[i].count; child++)
            CHECK_CLASS(codes[child], MPI_ERR_SPAWN);
        MPI_Info_free(&info);
    }
    MPI_Comm_free(&comm);
}

static void use_window(MPI_Comm comm, int rank, int size, bool allocates)
{
    int own = 0, *sum = &own;
    MPI_Win window;
    if (allocates)
        MPI_Win_allocate(sizeof *sum, sizeof *sum, MPI_INFO_NULL, comm, &sum, &window);
    else
        MPI_Win_create(sum, sizeof *sum, sizeof *sum, MPI_INFO_NULL, comm, &window);
    *sum = 0;
    MPI_Barrier(comm);
    for (int target = 0; target < size; target++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window);
        MPI_Accumulate(&rank, 1, MPI_INT, target, 0, 1, MPI_INT, MPI_SUM, window);
        MPI_Win_unlock(target, window);
    }
    MPI_Barrier(comm);
    MPI_Win_fence(0, window);
    CHECK_EQUAL(*sum, size * (size - 1) / 2);
    MPI_Win_free(&window);
}

static void run_long_collectives(MPI_Comm comm, int rank, int size)
{
    enum { COUNT = 1 << 16 };
    int *mine = test_allocate(2 * (size_t)size * COUNT, sizeof *mine);
    int *all = mine + (size_t)size * COUNT;
    for (int i = 0; i < size * COUNT; i++)
        mine[i] = i + rank;
    MPI_Alltoall(mine, COUNT, MPI_INT, all, COUNT, MPI_INT, comm);
    for (int i = 0; i < size * COUNT; i++)
        CHECK_EQUAL(all[i], rank * COUNT + i % COUNT + i / COUNT);
    MPI_Allreduce(mine, all, size * COUNT, MPI_INT, MPI_MAX, comm);
    MPI_Bcast(mine, size * COUNT, MPI_INT, size - 1, comm);
    for (int i = 0; i < size * COUNT; i++)
        CHECK(all[i] == i + size - 1 && mine[i] == all[i]);
    free(mine);
}

static void use_file(MPI_Comm comm, int rank, int size)
{
    char path[64];
    (void)snprintf(path, sizeof path, "weir-test-spawn-%d", getpid());
    MPI_Bcast(path, sizeof path, MPI_CHAR, 0, comm);
    MPI_File file;
    CHECK_EQUAL(MPI_File_open(comm, path,
                              MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                              MPI_INFO_NULL, &file),
                MPI_SUCCESS);
    int next = -1;
    MPI_File_write_ordered(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_Barrier(comm);
    MPI_File_sync(file);
    MPI_File_read_at_all(file, (MPI_Offset)sizeof next * ((rank + 1) % size), &next, 1, MPI_INT,
                         MPI_STATUS_IGNORE);
    CHECK_EQUAL(next, (rank + 1) % size);
    MPI_File_close(&file);
}

/* Both say that they are low, so the order is the library's to choose. */
static void merge(MPI_Comm other)
{
    MPI_Comm all, part;
    MPI_Intercomm_merge(other, 0, &all);
    leave(other);
    int rank, size, sum, part_size;
    MPI_Comm_rank(all, &rank);
    MPI_Comm_size(all, &size);
    for (int round = 0; round < 100; round++) { /* enough to move to shared memory */
        if (round == 50 && rank == 0)
            usleep(30000); /* and for the others to fall asleep there */
        MPI_Allreduce(&(int){rank + round}, &sum, 1, MPI_INT, MPI_SUM, all);
        CHECK_EQUAL(sum, size * (size - 1) / 2 + size * round);
    }
    run_long_collectives(all, rank, size);
    use_window(all, rank, size, true);
    use_window(all, rank, size, false);
    use_file(all, rank, size);

    MPI_Group group, ends;
    MPI_Comm_group(all, &group);
    MPI_Group_incl(group, 2, (int[]){size - 1, 0}, &ends);
    for (int way = 0; way < 2; way++) {
        if (way == 0)
            MPI_Comm_create(all, ends, &part);
        else
            MPI_Comm_create_group(all, ends, 0, &part);
        CHECK((part != MPI_COMM_NULL) == (rank == 0 || rank == size - 1));
        if (part == MPI_COMM_NULL)
            continue;
        MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, part);
        CHECK_EQUAL(sum, size - 1);
        MPI_Comm_free(&part);
    }
    MPI_Group_free(&ends);
    MPI_Group_free(&group);

    MPI_Comm_split_type(all, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &part);
    MPI_Comm_size(part, &part_size);
    CHECK(part_size == size || getenv("WEIR_TEST_HOSTS"));
    MPI_Comm_free(&part);
    leave(all);
}

static void a_merged_communicator_is_like_any_other(void)
{
    merge(spawn("merge", 2, MPI_COMM_WORLD));
}

/* Has two groups that have not met do so, and part, several times over. */
static void meet_repeatedly(MPI_Comm group, MPI_Comm bridge, int remote_leader, int own, int other)
{
    for (int round = 0; round < 20; round++) {
        MPI_Comm inter;
        MPI_Intercomm_create(group, 0, bridge, remote_leader, 7, &inter);
        int heard[2] = {0};
        MPI_Allgather(&own, 1, MPI_INT, heard, 1, MPI_INT, inter);
        for (int rank = 0; rank < remote_size(inter); rank++)
            CHECK_EQUAL(heard[rank], other);
        (round % 3 ? MPI_Comm_free : MPI_Comm_disconnect)(&inter);
    }
}

static void meet_parents_world(MPI_Comm parent)
{
    meet_repeatedly(MPI_COMM_WORLD, parent, 0, 2, 1);
    leave(parent);
}

static void ranks_that_took_no_part_are_introduced(void)
{
    MPI_Comm children = test_rank == 0 ? spawn("meet", 2, MPI_COMM_SELF) : MPI_COMM_NULL;
    meet_repeatedly(MPI_COMM_WORLD, children, 0, 1, 2);
    if (test_rank == 0)
        leave(children);
}

static void relay(MPI_Comm parent)
{
    MPI_Comm both;
    MPI_Intercomm_merge(parent, 1, &both);
    leave(parent);
    exchange(spawn("exchange", 1, MPI_COMM_SELF));
    merge(spawn("merge", 1, both));
    leave(both);
}

static void parents_and_children_can_spawn_together(void)
{
    MPI_Comm children = spawn("relay", 1, MPI_COMM_WORLD), both;
    MPI_Intercomm_merge(children, 0, &both);
    leave(children);
    merge(spawn("merge", 1, both));
    leave(both);
}

static void a_group_outlives_its_job(void)
{
    MPI_Group groups[2];
    for (int i = 0; i < LENGTH(groups); i++) {
        MPI_Comm child = spawn("leave", 1, MPI_COMM_WORLD);
        MPI_Comm_remote_group(child, &groups[i]);
        leave(child);
    }
    int likeness;
    MPI_Group_compare(groups[0], groups[1], &likeness);
    CHECK_EQUAL(likeness, MPI_UNEQUAL);
    MPI_Group_free(&groups[0]);
    MPI_Group_free(&groups[1]);
}

static int descriptor_count(void)
{
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static void say_pid(MPI_Comm parent)
{
    MPI_Send(&(int){getpid()}, 1, MPI_INT, 0, 0, parent);
}

/* The child neither frees nor disconnects. */
static void freeing_lets_a_child_end(void)
{
    if (test_rank > 0 || getenv("WEIR_TEST_HOSTS"))
        return;
    int before = descriptor_count();
    for (int round = 0; round < 8; round++) {
        MPI_Comm child = spawn("pid", 1, MPI_COMM_SELF);
        int pid, found;
        MPI_Recv(&pid, 1, MPI_INT, 0, 0, child, MPI_STATUS_IGNORE);
        MPI_Comm_free(&child);
        char path[32];
        (void)snprintf(path, sizeof path, "/proc/%d", pid);
        for (; access(path, F_OK) == 0; usleep(1000))
            MPI_Iprobe(0, 0, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
    }
    CHECK(descriptor_count() <= before + 5);
}

static void *spawn_in_thread(void *comm)
{
    exchange(spawn("exchange", 1, *(MPI_Comm *)comm));
    return NULL;
}

static void threads_spawn_at_once(void)
{
    MPI_Comm comms[3];
    pthread_t threads[LENGTH(comms)];
    for (int i = 0; i < LENGTH(comms); i++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
        pthread_create(&threads[i], NULL, spawn_in_thread, &comms[i]);
    }
    for (int i = 0; i < LENGTH(comms); i++) {
        pthread_join(threads[i], NULL);
        MPI_Comm_free(&comms[i]);
    }
}

static int play_role(MPI_Comm parent, char **arguments)
{
    static const struct {
        const char *name;
        void (*play)(MPI_Comm parent);
    } roles[] = {{"leave", leave}, {"exchange", exchange},       {"describe", describe},
                 {"merge", merge}, {"meet", meet_parents_world}, {"relay", relay},
                 {"pid", say_pid}};
    test_cases.running = arguments[0];
    child_arguments = arguments + 1;
    for (int i = 0; i < LENGTH(roles); i++)
        if (strcmp(roles[i].name, arguments[0]) == 0)
            roles[i].play(parent);
    return MPI_Finalize();
}

int main(int argc, char **argv)
{
    test_start_threaded(&argc, &argv,
                        getenv("WEIR_PARENT") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE);
    CHECK(realpath("/proc/self/exe", program));
    MPI_Comm parent;
    MPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL)
        return play_role(parent, argv + 1);
    RUN(unsafe_exchanges_of_every_size_finish);
    RUN(each_command_has_its_arguments_and_keys);
    RUN(a_soft_spawn_takes_what_fits_the_universe);
    RUN(a_failed_spawn_is_an_error_in_every_rank);
    RUN(a_merged_communicator_is_like_any_other);
    RUN(ranks_that_took_no_part_are_introduced);
    RUN(parents_and_children_can_spawn_together);
    RUN(a_group_outlives_its_job);
    RUN(threads_spawn_at_once);
    RUN(freeing_lets_a_child_end);
    return test_finish();
}
