#include "tools/selftest/speed.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdio.h>
#include <unistd.h>

#define SHORT_BYTES 8
#define LONG_BYTES (4 * MIB)
#define MEASURING_SECONDS 0.2
#define SLOW_FACTOR 2

enum { FEWEST_TRIPS = 5, MOST_TRIPS = 1000, TAG_MORE = 0, TAG_LAST = 1 };

enum speed_figure { LOCAL_SHORT, LOCAL_LONG, REMOTE_SHORT, REMOTE_LONG, SPEED_FIGURE_COUNT };

struct host_speed {
    char name[64];
    double seconds[SPEED_FIGURE_COUNT]; /* one way; 0 if not measured */
};

static int seconds_compare(const void *one, const void *other)
{
    double difference = *(const double *)one - *(const double *)other;
    return (difference > 0) - (difference < 0);
}

/* Sorts them. Of two in the middle it takes the faster, so that one host of two can be slow. */
static double median(double *seconds, int count)
{
    qsort(seconds, (size_t)count, sizeof *seconds, seconds_compare);
    return seconds[(count - 1) / 2];
}

/* Both ends call this, and both get the median time one way. */
static double ping_pong(MPI_Comm comm, int peer, bool leads, int bytes)
{
    char *buffer = memory_zeroed((size_t)bytes, 1);
    double seconds[MOST_TRIPS], began = MPI_Wtime(), result = 0;
    int count = 0;
    for (MPI_Status status = {.MPI_TAG = TAG_MORE}; status.MPI_TAG == TAG_MORE; count++) {
        double sent = MPI_Wtime();
        bool is_last = count + 1 == MOST_TRIPS ||
                       (count + 1 >= FEWEST_TRIPS && sent - began > MEASURING_SECONDS);
        if (leads)
            MPI_Send(buffer, bytes, MPI_BYTE, peer, is_last ? TAG_LAST : TAG_MORE, comm);
        MPI_Recv(buffer, bytes, MPI_BYTE, peer, MPI_ANY_TAG, comm, &status);
        if (!leads)
            MPI_Send(buffer, bytes, MPI_BYTE, peer, status.MPI_TAG, comm);
        seconds[count] = (MPI_Wtime() - sent) / 2;
    }
    free(buffer);
    if (leads) {
        result = median(seconds, count);
        MPI_Send(&result, 1, MPI_DOUBLE, peer, TAG_LAST, comm);
    } else {
        MPI_Recv(&result, 1, MPI_DOUBLE, peer, TAG_LAST, comm, MPI_STATUS_IGNORE);
    }
    return result;
}

/* A slow host slows its neighbours' trips to it too, so each counts its faster side. */
static double time_with_neighbours(const struct rank_ring *ring, int bytes)
{
    bool leads = ring->rank % 2 == 0;
    double first = ping_pong(ring->comm, leads ? ring->next : ring->previous, leads, bytes);
    double second = ping_pong(ring->comm, leads ? ring->previous : ring->next, !leads, bytes);
    return MIN(first, second);
}

static struct host_speed host_measure(const struct rank_ring *host, const struct rank_ring *leaders)
{
    struct host_speed speed = {0};
    gethostname(speed.name, sizeof speed.name - 1);
    text_make_printable(speed.name);
    if (host->size > 1 && host->rank < 2) {
        speed.seconds[LOCAL_SHORT] = ping_pong(host->comm, !host->rank, !host->rank, SHORT_BYTES);
        speed.seconds[LOCAL_LONG] = ping_pong(host->comm, !host->rank, !host->rank, LONG_BYTES);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (host->rank == 0 && leaders->size > 1) {
        speed.seconds[REMOTE_SHORT] = time_with_neighbours(leaders, SHORT_BYTES);
        speed.seconds[REMOTE_LONG] = time_with_neighbours(leaders, LONG_BYTES);
    }
    return speed;
}

static void figure_print(enum speed_figure figure, double seconds)
{
    if (figure == LOCAL_SHORT || figure == REMOTE_SHORT)
        printf("%.2f us", seconds * 1e6);
    else
        printf("%.0f MB/s", LONG_BYTES / seconds / 1e6);
}

/* Returns how many hosts are slow. */
static int figure_report(enum speed_figure figure, const struct host_speed *hosts, int host_count)
{
    static const char *const names[SPEED_FIGURE_COUNT] = {
        "latency within a host", "bandwidth within a host", "latency between hosts",
        "bandwidth between hosts"};
    double *seconds = memory_zeroed((size_t)host_count, sizeof *seconds);
    int count = 0, slow_count = 0;
    for (int i = 0; i < host_count; i++)
        if (hosts[i].seconds[figure] > 0)
            seconds[count++] = hosts[i].seconds[figure];
    double usual = count > 0 ? median(seconds, count) : 0;
    free(seconds);
    if (count == 0)
        return 0;

    printf("%-24s ", names[figure]);
    figure_print(figure, usual);
    putchar('\n');
    for (int i = 0; i < host_count; i++) {
        if (hosts[i].seconds[figure] <= SLOW_FACTOR * usual)
            continue;
        printf("  slow host %s: ", hosts[i].name);
        figure_print(figure, hosts[i].seconds[figure]);
        putchar('\n');
        slow_count++;
    }
    return slow_count;
}

void speed_report(const struct rank_ring *host, const struct rank_ring *leaders)
{
    struct host_speed own = host_measure(host, leaders);
    if (host->rank != 0)
        return;
    struct host_speed *hosts = memory_zeroed(leaders->rank ? 1 : (size_t)leaders->size, sizeof own);
    MPI_Gather(&own, sizeof own, MPI_BYTE, hosts, sizeof own, MPI_BYTE, 0, leaders->comm);
    if (leaders->rank == 0) {
        int slow_count = 0;
        for (enum speed_figure figure = 0; figure < SPEED_FIGURE_COUNT; figure++)
            slow_count += figure_report(figure, hosts, leaders->size);
        if (leaders->size > 2 && slow_count == 0)
            puts("no host is slow");
    }
    free(hosts);
}
