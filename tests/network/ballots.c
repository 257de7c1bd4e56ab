/* The count of ballots, in a job of any size. Past 64 ranks its tree has a second level. */
#include "job/job.h"
#include "link/ofi/ballot.h"
#include "os/settings.h"

static struct ballot ballot_of(const char *const *providers)
{
    struct ballot ballot = {.complainant = BALLOT_NOBODY};
    for (; *providers; providers++)
        ballot_add(&ballot, *providers);
    return ballot;
}

#define BALLOT(...) ballot_of((const char *[]){__VA_ARGS__, NULL})

int main(void)
{
    if (settings_load() || job_start())
        fatal("%s", error_text());
    bool is_last = job.rank == job.size - 1;

    struct ballot own = is_last ? BALLOT("verbs", "tcp") : BALLOT("verbs", "psm3", "tcp", "verbs");
    struct ballot all = ballot_count(&own, 0);
    assert(!all.is_split && all.count == 2 && all.complainant == BALLOT_NOBODY);
    assert(ballot_is_first(&all, "verbs"));

    own = is_last ? BALLOT("tcp", "verbs") : BALLOT("psm2", "verbs", "tcp");
    own.complainant = job.rank >= job.size - 2 ? job.rank : BALLOT_NOBODY;
    all = ballot_count(&own, 1);
    assert(all.is_split && all.count == 2 && all.complainant == job.size - 2);
    assert(ballot_is_first(&all, "verbs"));
    ballot_drop_first(&all);
    assert(ballot_is_first(&all, "tcp"));

    own = job.rank == 1 ? BALLOT("efa") : BALLOT("tcp");
    all = ballot_count(&own, 2);
    assert(all.is_split && all.count == 0);
    job_finish();
    return 0;
}
