#include "link/ofi/ballot.h"

#include "job/job.h"

#include <stdio.h>
#include <string.h>

/* A level costs a fence, and a branch a lookup. Three levels cover 262,144 ranks. */
enum { BRANCHES = 64 };

static bool names_match(const char *listed, const char *provider)
{
    return strncmp(listed, provider, BALLOT_NAME_BYTES - 1) == 0;
}

static bool ballot_has(const struct ballot *ballot, const char *provider)
{
    for (int i = 0; i < ballot->count; i++)
        if (names_match(ballot->providers[i], provider))
            return true;
    return false;
}

void ballot_add(struct ballot *ballot, const char *provider)
{
    if (ballot->count < BALLOT_PROVIDER_LIMIT && !ballot_has(ballot, provider))
        memcpy(ballot->providers[ballot->count++], provider,
               strnlen(provider, BALLOT_NAME_BYTES - 1));
}

void ballot_drop_first(struct ballot *ballot)
{
    ballot->count--;
    memmove(ballot->providers[0], ballot->providers[1], (size_t)ballot->count * BALLOT_NAME_BYTES);
    memset(ballot->providers[ballot->count], 0, BALLOT_NAME_BYTES);
}

bool ballot_is_first(const struct ballot *ballot, const char *provider)
{
    return ballot->count > 0 && names_match(ballot->providers[0], provider);
}

void ballot_merge(struct ballot *ballot, const struct ballot *other)
{
    struct ballot merged = {.is_split = ballot->is_split || other->is_split ||
                                        !ballot_is_first(ballot, other->providers[0]),
                            .complainant = MIN(ballot->complainant, other->complainant)};
    for (int i = 0; i < ballot->count; i++)
        if (ballot_has(other, ballot->providers[i]))
            ballot_add(&merged, ballot->providers[i]);
    *ballot = merged;
}

static struct ballot ballot_get(int process, const char *key)
{
    struct ballot ballot;
    job_get(process, key, &ballot, sizeof ballot);
    assert(ballot.count >= 0 && ballot.count <= BALLOT_PROVIDER_LIMIT);
    return ballot;
}

/* At each level, every rank that is a multiple of `span` speaks for that many ranks. */
struct ballot ballot_count(const struct ballot *own, int round)
{
    struct ballot merged = *own;
    for (int64_t span = 1, level = 0;; span *= BRANCHES, level++) {
        char key[32];
        (void)snprintf(key, sizeof key, "ballot_%d_%d", round, (int)level);
        if (job.rank % span == 0)
            job_put(key, &merged, sizeof merged);
        job_fence();
        if (span >= job.size)
            return job.rank == 0 ? merged : ballot_get(0, key);

        int64_t end = job.rank % (span * BRANCHES) ? 0 : MIN(job.rank + span * BRANCHES, job.size);
        for (int64_t branch = job.rank + span; branch < end; branch += span) {
            struct ballot other = ballot_get((int)branch, key);
            ballot_merge(&merged, &other);
        }
    }
}
