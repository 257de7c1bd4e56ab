/* For bench/network.py: the median time of one question to the launcher, as rank 0 puts to it for
 * every rank at start-up. MPI cannot show this alone, so it uses the library's own job layer. */
#include "base/memory.h"
#include "job/job.h"
#include "job/layout.h"
#include "os/clock.h"

#include <stdio.h>

static int ascending(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

int main(void)
{
    if (job_start() != OK)
        return 1;
    struct host_identity value = {0};
    job_put("sample", &value, sizeof value);
    job_fence();

    if (job.rank == 0) {
        int64_t *times_ns = memory_zeroed((size_t)job.size, sizeof *times_ns);
        for (int process = 0; process < job.size; process++) {
            int64_t start_ns = clock_now_ns();
            job_get(process, "sample", &value, sizeof value);
            times_ns[process] = clock_now_ns() - start_ns;
        }
        qsort(times_ns, (size_t)job.size, sizeof *times_ns, ascending);
        int64_t median_ns = times_ns[job.size / 2];
        printf("lookup_us %.4g\n", (double)median_ns / MICROSECOND_NS);
        free(times_ns);
    }
    job_fence();
    job_finish();
    return 0;
}
