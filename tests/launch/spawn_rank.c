/* Takes steps, for the tests of jobs that meet. A step that ends in ":N" is for rank N alone.
 *
 *   spawn STEP... --   has two children take those steps; with "self", each rank has its own
 *   on=HOSTS           sets the key "host" for the next spawn
 *   try=COMMAND        spawns one, and prints the error
 *   serve, join        meet another job, by the name "service"
 *   port=FILE          as serve, but the name goes in a file; and from=FILE reads it
 *   talk               trades long messages with the other job, and reduces over both
 *   flood, drain       send far more than a budget to the other job's rank 0, which takes them
 * later wait, wait-any, wait-own, send     one message with rank 0 of the other job, or the own one
 *   leave              disconnects
 *   free               frees the intercommunicator, and polls for a while
 *   defer              leaves MPI_Finalize to an exit handler
 *   say, pause, sleep, crash, abort, quit, fail */
#include <mpi.h>

#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LONG_COUNT = 1 << 19, FLOOD_COUNT = 20000 };

static int rank;
static char *program;
static const char *role = "parent";
static MPI_Comm other;
static MPI_Info hints;
static bool defers;

static void require(bool holds, const char *what)
{
    if (!holds) {
        (void)fprintf(stderr, "%s %d: wrong %s\n", role, rank, what);
        MPI_Abort(MPI_COMM_WORLD, 99);
    }
}

static void talk(void)
{
    static int data[LONG_COUNT];
    MPI_Comm all;
    int place, size, sum;
    MPI_Intercomm_merge(other, strcmp(role, "parent") != 0, &all);
    MPI_Comm_rank(all, &place);
    MPI_Comm_size(all, &size);
    for (int shift = 1; shift < size; shift++) {
        int from = (place + size - shift) % size;
        for (int i = 0; i < LONG_COUNT; i++)
            data[i] = i ^ place;
        MPI_Sendrecv_replace(data, LONG_COUNT, MPI_INT, (place + shift) % size, 0, from, 0, all,
                             MPI_STATUS_IGNORE);
        for (int i = 0; i < LONG_COUNT; i++)
            require(data[i] == (i ^ from), "message");
    }
    for (int round = 0; round < 20; round++) {
        MPI_Allreduce(&place, &sum, 1, MPI_INT, MPI_SUM, all);
        require(sum == size * (size - 1) / 2, "sum");
    }
    MPI_Comm_free(&all);
}

static void serve(const char *file)
{
    char port[MPI_MAX_PORT_NAME] = "";
    if (rank == 0)
        MPI_Open_port(MPI_INFO_NULL, port);
    if (rank == 0 && file)
        require(symlink(port, file) == 0, "file");
    else if (rank == 0)
        MPI_Publish_name("service", MPI_INFO_NULL, port);
    puts("serving");
    MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other);
}

static void join(const char *file)
{
    char port[MPI_MAX_PORT_NAME] = "";
    if (rank == 0 && file)
        require(readlink(file, port, sizeof port - 1) > 0, "file");
    else if (rank == 0)
        MPI_Lookup_name("service", MPI_INFO_NULL, port);
    role = "client";
    MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other);
}

static void try_to_spawn(const char *command)
{
    char text[MPI_MAX_ERROR_STRING];
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    int length, code = MPI_Comm_spawn(command, MPI_ARGV_NULL, 1, hints, 0, MPI_COMM_WORLD, &other,
                                      MPI_ERRCODES_IGNORE);
    MPI_Error_string(code, text, &length);
    puts(text);
}

static void say(void)
{
    char host[MPI_MAX_PROCESSOR_NAME];
    int length;
    MPI_Get_processor_name(host, &length);
    printf("%s %d on %s is process %d\n", role, rank, host, getpid());
}

static void free_and_poll(void)
{
    MPI_Comm_free(&other);
    for (int i = 0, found; i < 200; i++, usleep(1000))
        MPI_Iprobe(0, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

static void finalize(void)
{
    MPI_Finalize();
}

static void take(const char *step, const char *value)
{
    int number = 0;
#define IS(name) (strcmp(step, name) == 0)
    if (IS("on"))
        MPI_Info_set(hints, "host", value);
    if (IS("try"))
        try_to_spawn(value);
    if (IS("serve") || IS("port"))
        serve(value);
    if (IS("join") || IS("from"))
        join(value);
    if (IS("talk"))
        talk();
    for (int i = 0; IS("flood") && i < FLOOD_COUNT; i++)
        MPI_Send(&i, 1, MPI_INT, 0, 1, other);
    for (int i = 0; IS("drain") && i < FLOOD_COUNT; i++) {
        MPI_Recv(&number, 1, MPI_INT, MPI_ANY_SOURCE, 1, other, MPI_STATUS_IGNORE);
        require(number == i, "order");
    }
    if (IS("wait") || IS("wait-any") || IS("wait-own"))
        MPI_Recv(&number, 1, MPI_INT, IS("wait-any") ? MPI_ANY_SOURCE : 0, 0,
                 IS("wait-own") ? MPI_COMM_WORLD : other, MPI_STATUS_IGNORE);
    if (IS("send"))
        MPI_Send(&number, 1, MPI_INT, 0, 0, other);
    if (IS("leave"))
        MPI_Comm_disconnect(&other);
    if (IS("free"))
        free_and_poll();
    if (IS("defer"))
        defers = atexit(finalize) == 0;
    if (IS("say"))
        say();
    if (IS("pause") || IS("sleep"))
        sleep(IS("pause") ? 2 : 100);
    if (IS("crash"))
        (void)raise(SIGKILL);
    if (IS("abort"))
        MPI_Abort(MPI_COMM_WORLD, 42);
    if (IS("quit"))
        _exit(0);
    if (IS("fail"))
        exit(MPI_Finalize() + 3);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_get_parent(&other);
    MPI_Info_create(&hints);
    program = argv[0];
    role = other == MPI_COMM_NULL ? role : "child";
    for (char **step = argv + 1; step < argv + argc; step++) {
        char *only = strchr(*step, ':'), *value = strchr(*step, '=');
        bool is_mine = !only || strtol(only + 1, NULL, 10) == rank;
        (*step)[strcspn(*step, ":=")] = '\0';
        if (strcmp(*step, "spawn") != 0 && strcmp(*step, "self") != 0) {
            if (is_mine)
                take(*step, value ? value + 1 : NULL);
            continue;
        }
        MPI_Comm parents = strcmp(*step, "self") == 0 ? MPI_COMM_SELF : MPI_COMM_WORLD;
        char **steps = ++step;
        while (strcmp(*step, "--") != 0)
            step++;
        *step = NULL;
        if (is_mine)
            MPI_Comm_spawn(program, steps, 2, hints, 0, parents, &other, MPI_ERRCODES_IGNORE);
    }
    MPI_Info_free(&hints);
    return defers ? 0 : MPI_Finalize();
}
