/* What the scripts here run on the ranks of two hosts. The first argument names the scenario. */
#include "mpi/test.h"

#include <dlfcn.h>
#include <glob.h>
#include <signal.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static const char *argument;

static int across(void)
{
    return (test_rank + test_size / 2) % test_size;
}

static void sizes(void)
{
    for (int bytes = 1; bytes < 10 << 20; bytes = bytes * 3 + 1) {
        char *out = test_allocate(bytes, 1), *in = test_allocate(bytes, 1);
        test_fill(out, bytes, test_rank);
        MPI_Sendrecv(out, bytes, MPI_BYTE, across(), 0, in, bytes, MPI_BYTE, across(), 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK_FILLED(in, bytes, across());
        free(out);
        free(in);
    }
    int sum;
    MPI_Allreduce(&test_rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK_EQUAL(sum, test_size * (test_size - 1) / 2);
}

/* The link may borrow a buffer, and must have finished with it when the send ends, even if the
 * receiver is away and the connection full. */
static void reused_buffer(void)
{
    enum { MESSAGES = 300, LARGEST = 150001 };
    char *data = test_allocate(LARGEST, 1);
    uint64_t seed = 5;
    for (int i = 0; i < MESSAGES; i++) {
        int bytes = LARGEST - (int)test_random(&seed, LARGEST);
        MPI_Request request = MPI_REQUEST_NULL;
        if (test_rank >= test_size / 2) {
            if (i % 100 == 50)
                usleep(100000);
            MPI_Recv(data, LARGEST, MPI_BYTE, across(), i, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            CHECK_FILLED(data, bytes, i);
            continue;
        }
        test_fill(data, bytes, i);
        if (i % 2)
            MPI_Send(data, bytes, MPI_BYTE, across(), i, MPI_COMM_WORLD);
        else
            MPI_Isend(data, bytes, MPI_BYTE, across(), i, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        memset(data, 0, bytes);
    }
    free(data);
}

/* The ranks of a host may have sent nothing across before this. */
static void large_window(void)
{
    enum { BYTES = 40 << 20, PUT_BYTES = 1 << 20 };
    char *exposed, *data = test_allocate(PUT_BYTES, 1);
    MPI_Win window;
    MPI_Win_allocate(BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &exposed, &window);
    test_fill(data, PUT_BYTES, test_rank);
    MPI_Win_fence(0, window);
    MPI_Put(data, PUT_BYTES, MPI_BYTE, across(), 0, PUT_BYTES, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    CHECK_FILLED(exposed, PUT_BYTES, across());
    MPI_Win_free(&window);
    free(data);
}

/* Weir's heap gives freed pages back, and later maps new ones at the same address. A registration
 * that was cached meanwhile would carry the old ones. */
static void reused_memory(void)
{
    enum { BYTES = 256 << 10, BALLAST_BYTES = 30 << 20 };
    void *keeper, *ballast[3];
    MPI_Alloc_mem(BYTES / 2, MPI_INFO_NULL, &keeper); /* so that the heap keeps the mapping */
    for (int turn = 0; turn < 3; turn++) {
        char *memory;
        MPI_Alloc_mem(2 * (MPI_Aint)BYTES, MPI_INFO_NULL, &memory);
        test_fill(memory, BYTES, 10 * turn + test_rank);
        MPI_Sendrecv(memory, BYTES, MPI_BYTE, across(), 0, memory + BYTES, BYTES, MPI_BYTE,
                     across(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK_FILLED(memory + BYTES, BYTES, 10 * turn + across());
        for (int i = 0; i < LENGTH(ballast); i++)
            MPI_Alloc_mem(BALLAST_BYTES, MPI_INFO_NULL, &ballast[i]);
        MPI_Free_mem(memory);
        for (int i = 0; i < LENGTH(ballast); i++)
            MPI_Free_mem(ballast[i]);
    }
    MPI_Free_mem(keeper);
}

static long peak_mib(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss / 1024;
}

enum { FLOOD_MESSAGES = 50000, FLOOD_INTS = 256 };

static void flood_send(int to)
{
    for (int payload[FLOOD_INTS] = {0}; payload[0] < FLOOD_MESSAGES; payload[0]++)
        MPI_Send(payload, FLOOD_INTS, MPI_INT, to, 0, MPI_COMM_WORLD);
}

static void flood_receive(int from)
{
    for (int i = 0, payload[FLOOD_INTS]; i < FLOOD_MESSAGES; i++) {
        MPI_Recv(payload, FLOOD_INTS, MPI_INT, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK_EQUAL(payload[0], i);
    }
}

/* Each sender has 50 MB for a receiver that starts late, and serves one at a time. */
static void flood(void)
{
    /* A provider may make its fixed pools at the first message. */
    MPI_Sendrecv(NULL, 0, MPI_INT, across(), 1, NULL, 0, MPI_INT, across(), 1, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    long before_mib = peak_mib();
    if (test_rank > 0)
        flood_send(0);
    else
        usleep(200000);
    for (int from = 1; test_rank == 0 && from < test_size; from++)
        flood_receive(from);
    CHECK(peak_mib() - before_mib <= 24);
}

static void relief(void)
{
    flood_send(across());
    flood_receive(across());
}

static long wire_sent_bytes(void)
{
    char text[32];
    FILE *counter = fopen("/sys/class/net/wire/statistics/tx_bytes", "r");
    CHECK(counter && fgets(text, sizeof text, counter));
    (void)fclose(counter);
    return strtol(text, NULL, 10);
}

/* Since the last call, each host has sent the other at most this many blocks, and some headers. */
static void check_wire(int blocks, int block_bytes)
{
    static long before;
    MPI_Barrier(MPI_COMM_WORLD);
    long now = wire_sent_bytes();
    if (before && now - before > (blocks + 0.5) * block_bytes)
        FAIL("%ld bytes left this host, for %d blocks of %d", now - before, blocks, block_bytes);
    before = now;
    MPI_Barrier(MPI_COMM_WORLD);
}

/* Neighbours in this order are on different hosts, which is the worst for a tree or a ring. */
/* On hosts of unequal sizes, whose ranks are not consecutive. */
static void alltoall(void)
{
    enum { RANK_LIMIT = 16 };
    MPI_Comm comm;
    int rank, sent[RANK_LIMIT][2], got[RANK_LIMIT][2];
    MPI_Comm_split(MPI_COMM_WORLD, 0, test_rank % 3, &comm);
    MPI_Comm_rank(comm, &rank);
    for (int way = 0; way < 3; way++) {
        MPI_Request request = MPI_REQUEST_NULL;
        for (int to = 0; to < test_size; to++) {
            got[to][0] = sent[to][0] = rank;
            got[to][1] = sent[to][1] = to + way;
        }
        if (way < 2)
            MPI_Alltoall(way ? MPI_IN_PLACE : sent, 2, MPI_INT, got, 2, MPI_INT, comm);
        else
            MPI_Ialltoall(sent, 2, MPI_INT, got, 2, MPI_INT, comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        for (int from = 0; from < test_size; from++)
            CHECK(got[from][0] == from && got[from][1] == rank + way);
    }
    MPI_Comm_free(&comm);
}

static void collectives(void)
{
    enum { BYTES = 1 << 20 };
    int half = test_size / 2;
    MPI_Comm comm;
    MPI_Comm_split(MPI_COMM_WORLD, 0, test_rank % half, &comm);
    char *own = test_allocate(BYTES, 1), *all = test_allocate(BYTES, test_size);
    check_wire(0, BYTES);
    MPI_Bcast(own, BYTES, MPI_BYTE, 3, comm);
    check_wire(1, BYTES);
    MPI_Reduce(own, all, BYTES, MPI_BYTE, MPI_BOR, 2, comm);
    check_wire(1, BYTES);
    MPI_Allreduce(own, all, BYTES, MPI_BYTE, MPI_BOR, comm);
    check_wire(1, BYTES);
    MPI_Allgather(own, BYTES, MPI_BYTE, all, BYTES, MPI_BYTE, comm);
    check_wire(test_size - 1, BYTES); /* round a ring, a block also enters its own host */
    MPI_Comm_free(&comm);
    free(own);
    free(all);
}

static void deadlock(void)
{
    MPI_Recv(NULL, 0, MPI_BYTE, across(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static long descriptor_count(void)
{
    glob_t found;
    CHECK(glob("/proc/self/fd/*", 0, NULL, &found) == 0);
    long count = (long)found.gl_pathc;
    globfree(&found);
    return count;
}

/* Rank 0 waits long enough to look for a deadlock. Each new connection would take a descriptor. */
static void slow_peer(void)
{
    MPI_Sendrecv(NULL, 0, MPI_BYTE, across(), 0, NULL, 0, MPI_BYTE, across(), 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    usleep(200000);
    long before = descriptor_count();
    if (test_rank == 0) {
        MPI_Recv(NULL, 0, MPI_BYTE, across(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK(descriptor_count() <= before);
        return;
    }
    usleep(1000000);
    MPI_Send(NULL, 0, MPI_BYTE, across() == 0 ? 0 : MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    usleep(500000);
}

static void killed(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    if (test_rank == test_size - 1)
        (void)raise(SIGKILL);
    pause();
}

/* Ranks keep talking across the wire, from when they print "ready" until a file appears. */
static void chatter(void)
{
    for (int round = 0, is_over = false; !is_over; round++) {
        int out = round, in = -1;
        MPI_Sendrecv(&out, 1, MPI_INT, across(), 0, &in, 1, MPI_INT, across(), 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        CHECK_EQUAL(in, round);
        if (round == 0)
            printf("rank %d is ready as process %d\n", test_rank, getpid());
        is_over = access(argument, F_OK) == 0;
        MPI_Bcast(&is_over, 1, MPI_INT, 0, MPI_COMM_WORLD);
        usleep(1000);
    }
}

/* Until the other rank has made the file, which it does only when this one's part has advanced. */
static void compute_until_told(void)
{
    for (int i = 0; access(argument, F_OK) != 0; i++) {
        CHECK(i < 20000);
        usleep(1000);
    }
    unlink(argument);
}

static void tell(void)
{
    fclose(fopen(argument, "w"));
}

static void finish_in_turn(MPI_Request *request, int computing_rank)
{
    if (test_rank == computing_rank)
        compute_until_told();
    MPI_Wait(request, MPI_STATUS_IGNORE);
    if (test_rank != computing_rank)
        tell();
    MPI_Barrier(MPI_COMM_WORLD);
}

/* Two ranks. */
static void overlap(void)
{
    enum { BYTES = 8 << 20 };
    unsigned char *data = test_allocate(BYTES, 1);
    MPI_Request request;
    for (int computing_rank = 0; computing_rank < 2; computing_rank++) {
        test_fill(data, BYTES, test_rank + computing_rank);
        if (test_rank == 0)
            MPI_Isend(data, BYTES, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
        else
            MPI_Irecv(data, BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
        finish_in_turn(&request, computing_rank);
        CHECK_FILLED(data, BYTES, computing_rank);
    }

    memset(data, 1 << test_rank, BYTES);
    MPI_Iallreduce(MPI_IN_PLACE, data, BYTES, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD, &request);
    finish_in_turn(&request, 1);
    CHECK(data[0] == 3 && memcmp(data, data + 1, BYTES - 1) == 0);

    MPI_Win window;
    test_fill(data, BYTES, 7 + test_rank);
    MPI_Win_create(data, test_rank == 1 ? BYTES : 0, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    if (test_rank == 0) {
        usleep(100000); /* until the target has left MPI */
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window);
        MPI_Get(data, BYTES, MPI_BYTE, 1, 0, BYTES, MPI_BYTE, window);
        MPI_Win_unlock(1, window);
        tell();
    } else {
        compute_until_told();
    }
    MPI_Win_free(&window);
    CHECK_FILLED(data, BYTES, 8);
    free(data);
}

/* Two ranks. A receiver that has left work behind is still outside MPI, so its sender waits. */
static void flood_while_computing(void)
{
    static char room[1 << 20];
    MPI_Request request;
    if (test_rank == 0) {
        flood_send(1);
        MPI_Send(room, sizeof room, MPI_BYTE, 1, 1, MPI_COMM_WORLD);
        return;
    }
    MPI_Irecv(room, sizeof room, MPI_BYTE, 0, 1, MPI_COMM_WORLD, &request);
    sleep(2);
    flood_receive(0);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void signals(void)
{
    const int numbers[] = {SIGSEGV, SIGTERM, SIGINT, SIGABRT};
    for (int i = 0; i < LENGTH(numbers); i++) {
        /* Weir has handlers of its own, for stacks. */
        Dl_info owner;
        void (*handler)(int) = signal(numbers[i], SIG_DFL);
        CHECK(handler == SIG_DFL || (dladdr(handler, &owner) && strstr(owner.dli_fname, "libmpi")));
    }

    /* Any thread that did not block it would take it, and end the rank. */
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &awaited, NULL);
    kill(getpid(), SIGUSR1);
    CHECK_EQUAL(sigwaitinfo(&awaited, NULL), SIGUSR1);
}

/* It makes so many local calls that it gets the lock's bias before there is an engine. */
static void use_a_session(void)
{
    MPI_Session session;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    for (int i = 0, count; i < 1000; i++)
        MPI_Session_get_num_psets(session, MPI_INFO_NULL, &count);
    MPI_Session_finalize(&session);
}

/* Waiting for a cancelled send must not need its receiver, even once the connection is full. */
static void cancel_beside_absent_receiver(void)
{
    enum { MESSAGES = 12, BYTES = 30000 };
    static char data[BYTES];
    MPI_Request requests[MESSAGES];
    int taken_count = 0;
    for (int i = 0; i < 100; i++) /* which earns credit */
        MPI_Sendrecv_replace(data, BYTES, MPI_BYTE, across(), 0, across(), 0, MPI_COMM_WORLD,
                             MPI_STATUS_IGNORE);
    if (test_rank == 0) {
        usleep(100000);
        for (int i = 0; i < MESSAGES; i++)
            MPI_Isend(data, BYTES, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &requests[i]);
        for (int i = MESSAGES - 1, is_cancelled; i >= 0; i--) {
            MPI_Status status;
            MPI_Cancel(&requests[i]);
            MPI_Wait(&requests[i], &status);
            MPI_Test_cancelled(&status, &is_cancelled);
            taken_count += !is_cancelled;
        }
        tell();
    } else {
        compute_until_told();
    }
    MPI_Bcast(&taken_count, 1, MPI_INT, 0, MPI_COMM_WORLD);
    for (int i = 0; test_rank == 1 && i < taken_count; i++)
        MPI_Recv(data, BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* A shell stops this process, threads and all, and tells. It lets it go on when that file goes. */
static void stop_while_told(void)
{
    setenv("TOLD", argument, 1);
    // NOLINTNEXTLINE(cert-env33-c): the command is fixed
    CHECK_EQUAL(
        system("kill -STOP $PPID; : >\"$TOLD\"; while [ -e \"$TOLD\" ]; do sleep 0.05; done; "
               "kill -CONT $PPID"),
        0);
}

/* Only the adapter can serve a target that is stopped. */
static void stopped_target(void)
{
    enum { BYTES = 100000 };
    char *exposed, *data = test_allocate(BYTES, 1);
    MPI_Win window;
    MPI_Win_allocate(BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &exposed, &window);
    test_fill(exposed, BYTES, 1);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
    MPI_Barrier(MPI_COMM_WORLD);
    if (test_rank == 0) {
        while (access(argument, F_OK) != 0)
            usleep(10000);
        MPI_Get(data, BYTES, MPI_BYTE, 1, 0, BYTES, MPI_BYTE, window);
        MPI_Win_flush(1, window);
        CHECK_FILLED(data, BYTES, 1);
        test_fill(data, BYTES, 2);
        MPI_Put(data, BYTES, MPI_BYTE, 1, 0, BYTES, MPI_BYTE, window);
        MPI_Win_flush(1, window);
        unlink(argument);
    } else {
        stop_while_told();
        CHECK_FILLED(exposed, BYTES, 2);
    }
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    free(data);
}

int main(int argc, char **argv)
{
    argument = argv[argc - 1];
    argc = 2;
    if (getenv("SESSION_FIRST"))
        use_a_session();
    test_start(&argc, &argv);
    RUN(sizes);
    RUN(reused_buffer);
    RUN(cancel_beside_absent_receiver);
    RUN(large_window);
    RUN(reused_memory);
    RUN(stopped_target);
    RUN(flood);
    RUN(relief);
    RUN(alltoall);
    RUN(collectives);
    RUN(deadlock);
    RUN(slow_peer);
    RUN(killed);
    RUN(chatter);
    RUN(overlap);
    RUN(flood_while_computing);
    RUN(signals);
    return test_finish();
}
