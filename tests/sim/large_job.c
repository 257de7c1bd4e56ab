/* large_job RANKS: diagnoses stalls of a job of that size, and checks the verdicts, and each rank's
 * contacts and memory. Where asking every rank directly works too, the reports must be the same. */
#include "large_world.h"
#include "msg/detect/coordinator.h"
#include "os/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CONTACT_LIMIT = 400, COORDINATOR_BYTES_PER_RANK = 400, OTHER_BYTES = 4 * MIB };

/* Asking every rank directly takes long in a larger job. */
enum { COMPARED_RANK_LIMIT = 30000 };

/* The least for the cases of two jobs. The bitmap of so many takes more than a packet. */
enum { CONNECTED_RANKS = 40000 };

static int size;

static const char *receive_from(int source, struct wait_for *wait_for)
{
    wait_for_process(wait_for, source);
    wait_for_set_arguments(wait_for, "source %d, tag 0", source);
    return "MPI_Recv";
}

static const char *broadcast(int rank, struct wait_for *wait_for)
{
    wait_for_set_collective(wait_for, 1, 1, "MPI_Bcast", 0, 0);
    wait_for_process(wait_for, rank & (rank - 1));
    return "MPI_Bcast";
}

static const char *ring(int rank, struct wait_for *wait_for)
{
    return receive_from((rank + size - 1) % size, wait_for);
}

static const char *pair_and_bystanders(int rank, struct wait_for *wait_for)
{
    return rank == 0 || rank == size - 1 ? receive_from(size - 1 - rank, wait_for)
                                         : broadcast(rank, wait_for);
}

/* Every other rank, in the second tenth of the job. */
static struct rank_map team(void)
{
    return (struct rank_map){.size = size / 20, .first = size / 10, .stride = 2};
}

static bool is_outside_team(int rank)
{
    int place = rank - team().first;
    return place < 0 || place % 2 || place / 2 >= team().size;
}

static const char *any_of_team(int rank, struct wait_for *wait_for)
{
    (void)rank;
    struct rank_map members = team();
    wait_for_member(wait_for, &members);
    wait_for_set_arguments(wait_for, "any source, tag 0");
    return "MPI_Recv";
}

static bool is_outside_pair(int rank)
{
    return rank != size / 7 && rank != size / 3;
}

static const char *pair(int rank, struct wait_for *wait_for)
{
    return receive_from(size / 7 + size / 3 - rank, wait_for);
}

static bool is_root(int rank)
{
    return rank == 0;
}

/* The child waits for its parent, the last of the first job, and that one for the child. Each is
 * the last process that the other knows. */
static const char *family(int rank, struct wait_for *wait_for)
{
    (void)rank;
    return receive_from(size - 1, wait_for);
}

static bool is_outside_family(int rank)
{
    return rank < size - 2;
}

/* Rank 0 waits for its child or the last of its own job, so only it can prove anything. */
static const char *spawner(int rank, struct wait_for *wait_for)
{
    if (rank == 0) {
        wait_for_member(wait_for, &(struct rank_map){.size = 2, .first = size - 2, .stride = 1});
        return "MPI_Recv";
    }
    return rank < size - 2 ? broadcast(rank, wait_for) : receive_from(rank == size - 1, wait_for);
}

static bool is_bystander(int rank)
{
    return rank > 0 && rank < size - 2;
}

/* No `words` means that nothing may be printed. */
static bool check(const char *name, struct large_job job, const char *words, bool ends)
{
    job.size = size;
    int64_t duration_ns = 3 * SECOND_NS + size * 600 * MICROSECOND_NS; /* over two detections */
    struct large_outcome got = large_world_run(&job, duration_ns);
    printf(
        "%s: %d contacts, %lld KiB in a coordinator, %lld KiB in any other; report at %.1f s\n%s",
        name, got.most_contacts, (long long)got.most_coordinator_bytes / KIB,
        (long long)got.most_other_bytes / KIB, (double)got.report_ns / SECOND_NS,
        got.printed.chars);
    const char *fault = NULL;
    if (got.was_ended != ends || (words ? !strstr(got.printed.chars, words) : got.printed.length))
        fault = "the verdict is wrong";
    if (got.most_contacts > CONTACT_LIMIT || got.most_other_bytes > OTHER_BYTES ||
        got.most_coordinator_bytes > (int64_t)MIB + (int64_t)size * COORDINATOR_BYTES_PER_RANK)
        fault = "a rank has too many contacts, or too much memory";
    if (words && size <= COMPARED_RANK_LIMIT) {
        job.asks_directly = true;
        struct large_outcome direct = large_world_run(&job, 2 * duration_ns);
        printf("asking directly: %d contacts, %lld KiB\n", direct.most_contacts,
               (long long)direct.most_coordinator_bytes / KIB);
        if (strcmp(direct.printed.chars, got.printed.chars) != 0)
            fault = "asking directly gives another report";
        free(direct.printed.chars);
    }
    if (fault)
        printf("FAILED: %s\n", fault);
    free(got.printed.chars);
    return !fault;
}

int main(int argc, char **argv)
{
    size = argc == 2 ? (int)strtol(argv[1], NULL, 10) : 0;
    if (size <= DIRECT_RANK_LIMIT) {
        fprintf(stderr, "usage: large_job RANKS, with more than %d\n", DIRECT_RANK_LIMIT);
        return 2;
    }
    setlinebuf(stdout);
    char whole_ring[64], whole_team[64];
    snprintf(whole_ring, sizeof whole_ring, "ranks 0-%d wait for each other", size - 1);
    snprintf(whole_team, sizeof whole_team, "deadlock: %d of the %d ranks", team().size, size);
    bool is_right = check("a ring", (struct large_job){.describe = ring}, whole_ring, true);
    is_right &= check("a pair and bystanders", (struct large_job){.describe = pair_and_bystanders},
                      "waits in MPI_Recv(source 0, tag 0)", true);
    is_right &=
        check("a team among ranks that compute",
              (struct large_job){.computes = is_outside_team, any_of_team}, whole_team, false);
    is_right &=
        check("a pair among ranks that compute",
              (struct large_job){.computes = is_outside_pair, pair}, "deadlock: 2 of the", false);
    is_right &= check("a broadcast whose root computes",
                      (struct large_job){.computes = is_root, broadcast}, NULL, false);
    is_right &= check("a ring with a packet in flight",
                      (struct large_job){.describe = ring, .loses_packet = true}, NULL, false);

    struct large_job spawning = {.describe = spawner, .has_child = true};
    is_right &= check("a spawner, its child and bystanders", spawning, "rank 0 of child job", true);

    size = MAX(size, CONNECTED_RANKS);
    spawning.computes = is_bystander;
    is_right &= check("the same, while those compute", spawning, "deadlock: 3 of the", false);
    struct large_job two_jobs = {
        .computes = is_outside_family, family, .has_child = true, .parent = size - 2};
    is_right &= check("a child that finds a deadlock with its parent", two_jobs,
                      "deadlock: 2 of the", false);
    two_jobs.loses_packet = true;
    is_right &= check("the same, with a packet in flight", two_jobs, NULL, false);
    return !is_right;
}
