/* loops NAME [multiple]: ranks that wait for each other in loops and threads, with or without work,
 * until the test makes the file "go". A comment "at: WORD" names a line that a notice points at. */
#include <mpi.h>

#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static int rank, peer;
static atomic_bool is_released;

static void *await_release(void *unused)
{
    while (access("go", F_OK) != 0)
        usleep(20000);
    is_released = 1;
    return unused;
}

static void start_thread(void *(*run)(void *))
{
    pthread_t thread;
    pthread_create(&thread, NULL, run, NULL);
    pthread_detach(thread);
}

/* A chain of divisions, each of which takes some nanoseconds on any processor. */
static void compute(int divisions)
{
    volatile double value = 2;
    for (int i = 0; i < divisions; i++)
        value = 3 / value;
}

static void poll_peer(void)
{
    int found;
    MPI_Iprobe(peer, 0, WORLD, &found, IGNORE); /* at: poll */
}

/* Polling. */

static void polls_and_sleeps(void)
{
    for (; !is_released; usleep(2000))
        poll_peer();
}

static void tests_many_requests(void)
{
    enum { COUNT = 5000 };
    static MPI_Request requests[COUNT];
    for (int i = 0; i < COUNT; i++)
        MPI_Irecv(NULL, 0, MPI_INT, peer, 0, WORLD, &requests[i]);
    for (int place, done; !is_released;)
        MPI_Testany(COUNT, requests, &place, &done, IGNORE); /* at: many */
    for (int i = 0; i < COUNT; i++)
        MPI_Send(NULL, 0, MPI_INT, peer, 0, WORLD);
    MPI_Waitall(COUNT, requests, MPI_STATUSES_IGNORE);
}

static void computes_between_polls(void)
{
    for (; !is_released; compute(4000))
        poll_peer();
}

static void computes_between_many_polls(void)
{
    for (; !is_released; compute(400000))
        for (int i = 0; i < 300; i++)
            poll_peer();
}

static void reposts(void)
{
    while (!is_released) {
        MPI_Request request;
        MPI_Irecv(NULL, 0, MPI_INT, peer, 0, WORLD, &request);
        MPI_Cancel(&request); /* at: repost */
        MPI_Wait(&request, IGNORE);
    }
}

static void restarts(void)
{
    MPI_Request request;
    MPI_Recv_init(NULL, 0, MPI_INT, peer, 0, WORLD, &request);
    for (int done; !is_released;) {
        MPI_Start(&request);
        MPI_Test(&request, &done, IGNORE);
        MPI_Cancel(&request); /* at: restart */
        MPI_Wait(&request, IGNORE);
    }
    MPI_Request_free(&request);
}

/* Threads. */

static void *sleep_in_pool(void *unused)
{
    sem_t tasks;
    sem_init(&tasks, 0, 0);
    sem_wait(&tasks);
    return unused;
}

static void *work(void *unused)
{
    while (!is_released)
        compute(100000);
    return unused;
}

static void *listen_to_peer(void *unused)
{
    MPI_Recv(NULL, 0, MPI_INT, peer, 0, WORLD, IGNORE); /* at: listen */
    return unused;
}

static void has_pool(void)
{
    start_thread(sleep_in_pool);
    listen_to_peer(NULL);
}

static void polls_while_thread_works(void)
{
    start_thread(work);
    while (!is_released)
        poll_peer();
}

static void works_and_sleeps_beside_listener(void)
{
    pthread_t listener;
    pthread_create(&listener, NULL, listen_to_peer, NULL);
    for (; !is_released; usleep(30000))
        compute(400000);
    MPI_Send(NULL, 0, MPI_INT, peer, 0, WORLD);
    pthread_join(listener, NULL);
}

/* Windows. Atomic operations on memory from MPI_Win_create go by message. */

static MPI_Win window;

static void allocate_window(void)
{
    int *word;
    MPI_Win_allocate(sizeof *word, sizeof *word, MPI_INFO_NULL, WORLD, &word, &window);
    *word = 0;
    MPI_Barrier(WORLD);
}

static void create_window(void)
{
    static int word;
    MPI_Win_create(&word, sizeof word, sizeof word, MPI_INFO_NULL, WORLD, &window);
}

/* Rank 0 only serves. */
static void fetch_until_released(int addend)
{
    MPI_Win_lock_all(0, window);
    for (int old; rank == 1 && !is_released;) {
        MPI_Fetch_and_op(&addend, &old, MPI_INT, 0, 0, MPI_SUM, window); /* at: fetch */
        MPI_Win_flush(0, window);                                        /* at: flush */
    }
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

static void spins_on_mapped_flag(void)
{
    allocate_window();
    fetch_until_released(0);
}

static void spins_on_served_flag(void)
{
    create_window();
    fetch_until_released(0);
}

static void counts_in_mapped_window(void)
{
    allocate_window();
    fetch_until_released(1);
}

static void counts_in_served_window(void)
{
    create_window();
    fetch_until_released(1);
}

static void spins_with_lock(void)
{
    allocate_window();
    for (int flag; !is_released;) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
        MPI_Get(&flag, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
        MPI_Win_unlock(0, window); /* at: unlock */
    }
    MPI_Win_free(&window);
}

static void syncs_between_collectives(void)
{
    allocate_window();
    MPI_Win_lock_all(0, window);
    for (int done = 0; !done;) {
        MPI_Win_sync(window);
        int released = is_released;
        MPI_Allreduce(&released, &done, 1, MPI_INT, MPI_MAX, WORLD);
    }
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

/* Files. */

static void *unlock_on_release(void *descriptor)
{
    await_release(NULL);
    close(*(int *)descriptor);
    return NULL;
}

/* An atomic write waits for any lock, which stands in for a slow disk. */
static void waits_for_slow_write(void)
{
    static char data[1 << 20];
    static int descriptor;
    MPI_File file;
    MPI_File_open(WORLD, "slow", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_set_atomicity(file, 1);
    if (rank == 0) {
        descriptor = open("slow", O_RDWR);
        if (lockf(descriptor, F_LOCK, 0) != 0)
            abort();
        pthread_t thread;
        pthread_create(&thread, NULL, unlock_on_release, &descriptor);
        MPI_Request request;
        MPI_File_iwrite(file, data, sizeof data, MPI_BYTE, &request);
        MPI_Wait(&request, IGNORE);
        pthread_join(thread, NULL);
    }
    MPI_File_close(&file);
}

/* clang-format off */
#define SCENARIO(name) {#name, name}
/* clang-format on */

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        SCENARIO(polls_and_sleeps),
        SCENARIO(tests_many_requests),
        SCENARIO(computes_between_polls),
        SCENARIO(computes_between_many_polls),
        SCENARIO(reposts),
        SCENARIO(restarts),
        SCENARIO(has_pool),
        SCENARIO(polls_while_thread_works),
        SCENARIO(works_and_sleeps_beside_listener),
        SCENARIO(spins_on_mapped_flag),
        SCENARIO(spins_on_served_flag),
        SCENARIO(counts_in_mapped_window),
        SCENARIO(counts_in_served_window),
        SCENARIO(spins_with_lock),
        SCENARIO(syncs_between_collectives),
        SCENARIO(waits_for_slow_write),
    };
    size_t at = 0;
    while (strcmp(scenarios[at].name, argv[1]) != 0)
        if (++at == sizeof scenarios / sizeof *scenarios)
            abort();
    int level = argc > 2 ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED;
    MPI_Init_thread(&argc, &argv, level, &level);
    MPI_Comm_rank(WORLD, &rank);
    peer = rank ^ 1;
    if (scenarios[at].run != has_pool)
        start_thread(await_release);
    scenarios[at].run();
    return MPI_Finalize();
}
