/* How the ranks of a job settle on one provider. Each lists those that it may still be able to use,
 * and the lists are intersected along a tree, through the launcher's store. */
#ifndef LINK_OFI_BALLOT_H
#define LINK_OFI_BALLOT_H

#include "base/common.h"

enum { BALLOT_PROVIDER_LIMIT = 8, BALLOT_NAME_BYTES = 24, BALLOT_NOBODY = INT32_MAX };

/* Of one rank, or of several merged. Small enough for one lookup under PMI. */
struct ballot {
    int32_t count;
    int32_t is_split;    /* the ranks have different providers open */
    int32_t complainant; /* the lowest rank that can say why it lacks a better one, or nobody */
    char providers[BALLOT_PROVIDER_LIMIT][BALLOT_NAME_BYTES]; /* best first; that one is open */
};

/* Adding ignores a provider that is there already, or past the limit. */
void ballot_add(struct ballot *ballot, const char *provider);
void ballot_drop_first(struct ballot *ballot);
bool ballot_is_first(const struct ballot *ballot, const char *provider);

/* Keeps the providers that `other` has too, in their order. */
void ballot_merge(struct ballot *ballot, const struct ballot *other);

/* Collective over the job: the merger of all ballots, in rank 0's order. No rank makes more than 64
 * lookups for each level of the tree. A start must not use a `round` twice. */
struct ballot ballot_count(const struct ballot *own, int round);

#endif
