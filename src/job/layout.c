#include "job/layout.h"

#include "base/map.h"
#include "base/memory.h"

uint64_t host_identity_key(const struct host_identity *identity)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325); /* FNV-1a */
    for (size_t at = 0; at < sizeof *identity; at++)
        hash = (hash ^ ((const unsigned char *)identity)[at]) * UINT64_C(0x100000001b3);
    return hash;
}

static int *number_hosts(const uint64_t *host_keys, int size)
{
    int *hosts = memory_zeroed((size_t)size, sizeof *hosts);
    struct map lowest = {0}; /* for each key, the entry of its lowest rank */
    for (int rank = 0; rank < size; rank++) {
        const int *known = map_get(&lowest, host_keys[rank]);
        hosts[rank] = known ? *known : (int)lowest.count;
        if (!known)
            map_set(&lowest, host_keys[rank], &hosts[rank]);
    }
    map_destroy(&lowest);
    return hosts;
}

int layout_describe(const uint64_t *host_keys, int size, struct layout_run *runs)
{
    int *hosts = number_hosts(host_keys, size);
    int count = 0;
    for (int rank = 0; rank < size;) {
        struct layout_run next = {.first_host = hosts[rank], .host_count = 1};
        for (; rank < size && hosts[rank] == next.first_host; rank++)
            next.ranks_each++;
        struct layout_run *last = count > 0 ? &runs[count - 1] : NULL;
        if (last && last->ranks_each == next.ranks_each &&
            last->first_host + last->host_count == next.first_host)
            last->host_count++;
        else
            runs[count++] = next;
    }
    free(hosts);
    return count;
}

/* How many hosts the runs name, or 0 if they are not a layout of `size` ranks. */
static int count_hosts(const struct layout_run *runs, int run_count, int size)
{
    int hosts = 0;
    int64_t left = size;
    for (const struct layout_run *run = runs; run < runs + run_count; run++) {
        if (run->first_host < 0 || run->first_host > hosts || run->host_count < 1 ||
            run->ranks_each < 1)
            return 0;
        left -= (int64_t)run->host_count * run->ranks_each;
        if (left < 0)
            return 0;
        hosts = MAX(hosts, run->first_host + run->host_count);
    }
    return left == 0 ? hosts : 0;
}

bool layout_create(struct job_layout *layout, const struct layout_run *runs, int run_count,
                   int size)
{
    int host_count = count_hosts(runs, run_count, size);
    if (host_count == 0)
        return false;
    int *host_of = memory_zeroed((size_t)size, sizeof(int));
    int *host_rank_of = memory_zeroed((size_t)size, sizeof(int));
    int *processes = memory_zeroed((size_t)size, sizeof(int));
    int *starts = memory_zeroed((size_t)host_count + 1, sizeof(int));

    int rank = 0;
    for (const struct layout_run *run = runs; run < runs + run_count; run++) {
        for (int at = 0; at < run->host_count * run->ranks_each; at++, rank++) {
            host_of[rank] = run->first_host + at / run->ranks_each;
            host_rank_of[rank] = starts[host_of[rank] + 1]++;
        }
    }
    for (int host = 0; host < host_count; host++)
        starts[host + 1] += starts[host];
    for (rank = 0; rank < size; rank++)
        processes[starts[host_of[rank]] + host_rank_of[rank]] = rank;
    *layout = (struct job_layout){host_count, host_of, host_rank_of, processes, starts};
    return true;
}

void layout_destroy(struct job_layout *layout)
{
    free(layout->host_of);
    free(layout->host_rank_of);
    free(layout->processes);
    free(layout->host_starts);
}
