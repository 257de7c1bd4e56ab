/* The MPI program behind `weir selftest`: says where the ranks are, checks data, and measures. */
#include "base/memory.h"
#include "base/text.h"
#include "tools/selftest/data.h"
#include "tools/selftest/speed.h"

#include <sched.h>
#include <stdio.h>
#include <unistd.h>

enum { LISTED_RANKS = 32, CPU_LIMIT = 4096 };

struct rank_location {
    char host[64], adapter[32], cpus[64];
};

/* Leaves `value` as it is if there is no such key. */
static void environment_read(const char *key, char *value, int capacity)
{
    int is_set;
    MPI_Info_get_string(MPI_INFO_ENV, key, &capacity, value, &is_set);
}

/* As "0-3,8". */
static void cpus_describe(char *chars, size_t capacity)
{
    cpu_set_t set[CPU_LIMIT / CPU_SETSIZE] = {0};
    sched_getaffinity(0, sizeof set, set);
    struct text text = {0};
    for (int first = 0, end; first < CPU_LIMIT; first = end + 1) {
        for (end = first; CPU_ISSET_S(end, sizeof set, set);)
            end++;
        if (end > first)
            text_add(&text, "%s%d", text.length ? "," : "", first);
        if (end > first + 1)
            text_add(&text, "-%d", end - 1);
    }
    (void)snprintf(chars, capacity, "%s", text.chars ? text.chars : "unknown");
    free(text.chars);
}

static void places_report(const struct rank_ring *world, int host_count)
{
    struct rank_location own = {.adapter = "-"};
    char provider[64] = "shared memory";
    gethostname(own.host, sizeof own.host - 1);
    text_make_printable(own.host);
    environment_read("weir_provider", provider, sizeof provider);
    environment_read("weir_adapter", own.adapter, sizeof own.adapter);
    cpus_describe(own.cpus, sizeof own.cpus);
    if (world->rank == 0)
        printf("Weir %s: %d ranks on %d host%s, over %s\n\n%5s %-20s %-12s %s\n", WEIR_VERSION,
               world->size, host_count, host_count == 1 ? "" : "s", provider, "RANK", "HOST",
               "ADAPTER", "CPUS");

    int count = MIN(world->size, LISTED_RANKS);
    if (world->rank > 0 && world->rank < count)
        MPI_Send(&own, sizeof own, MPI_BYTE, 0, 0, world->comm);
    for (int rank = 0; world->rank == 0 && rank < count; rank++) {
        if (rank > 0)
            MPI_Recv(&own, sizeof own, MPI_BYTE, rank, 0, world->comm, MPI_STATUS_IGNORE);
        printf("%5d %-20.63s %-12.31s %.63s\n", rank, own.host, own.adapter, own.cpus);
    }
    if (world->rank == 0 && world->size > count)
        printf("and %d more\n", world->size - count);
}

static void paragraph_begin(const struct rank_ring *world)
{
    if (world->rank == 0)
        putchar('\n');
}

int main(int count, char **words)
{
    (void)setvbuf(stdout, NULL, _IOLBF, 0); /* so that a hang shows how far it came */
    MPI_Init(&count, &words);
    struct rank_ring world = ring_of(MPI_COMM_WORLD);
    if (world.size == 1) {
        (void)fputs("weir: the self-test needs at least two ranks; start it as a job, as in "
                    "`mpiexec -n 4 weir selftest`\n",
                    stderr);
        MPI_Finalize();
        return 2;
    }

    MPI_Comm comm;
    MPI_Comm_split_type(world.comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm);
    struct rank_ring host = ring_of(comm);
    MPI_Comm_split(world.comm, host.rank, 0, &comm);
    struct rank_ring peers = ring_of(comm); /* with the same place on each host */
    int host_count = peers.size;
    MPI_Bcast(&host_count, 1, MPI_INT, 0, world.comm);
    places_report(&world, host_count);

    paragraph_begin(&world);
    bool is_right = true;
    if (host_count < world.size)
        is_right &= data_check(&host, "within a host");
    if (host_count > 1)
        is_right &= data_check(&peers, "between hosts");
    if (host_count > 1 && host_count < world.size)
        is_right &= data_check(&world, "in the whole job");
    paragraph_begin(&world);
    speed_report(&host, &peers);

    if (world.rank == 0)
        puts(is_right ? "\nAll data arrived intact."
                      : "\nFAILED: data arrived wrong. Do not trust results from these hosts, and "
                        "send this output with a bug report.");
    MPI_Comm_free(&host.comm);
    MPI_Comm_free(&peers.comm);
    MPI_Finalize();
    return is_right ? 0 : 1;
}
