/* Fetching a copy of every rank of the other hosts, so that no rank contacts many or holds much.
 *
 * Any rank can speak for its whole host, but only from inside MPI. The root tries more and more of
 * a host's ranks until one answers, and then takes the host's copies from it one at a time. Many
 * hosts are cut into groups, as many as each has hosts, and the root reaches a group through one of
 * its ranks, the relay. A relay only passes messages on and keeps no state, so when it leaves MPI,
 * the root finds another and asks again.
 *
 * A root has at most one query out to a speaker by each way, and works on few hosts of a group at
 * once. That bounds what piles up anywhere. */
#ifndef WATCH_GATHER_H
#define WATCH_GATHER_H

#include "base/map.h"
#include "job/layout.h"
#include "watch/rank_copy.h"
#include "watch/segment.h"

enum {
    GATHER_DIRECT_HOST_LIMIT = 64, /* a job with more has relays */
    GATHER_CONTACT_BUDGET = 512,   /* ranks that a root or a relay tries in all, */
    GATHER_LEAST_TRIES = 4,        /* unless that leaves fewer for each group or host */
};

/* A message begins with its kind, as a uint32_t. Those from this one up are free for others. */
enum { GATHER_KIND_COUNT = 2 };

struct gather;

struct gather_hooks {
    /* Must not fail or wait, and keeps the order. */
    void (*send)(struct gather *gather, int process, const void *message, size_t bytes);

    /* Of a rank of this host. */
    struct packed_copy (*pack)(struct gather *gather, enum segment_part part, int process);

    /* In the root. A copy that is refused is fetched again after a while. */
    bool (*deliver)(struct gather *gather, enum segment_part part, int process,
                    struct packed_copy copy);
    void (*finish)(struct gather *gather, enum segment_part part, uint32_t serial);
};

/* The rest is zeros at first, and only gather.c writes it. */
struct gather {
    const struct gather_hooks *hooks;
    const struct job_layout *layout;
    int rank;

    struct sweep *sweeps[PART_COUNT]; /* NULL unless this rank is the root of one */
    struct map owed;                  /* answers, as far as they have come */
};

void gather_destroy(struct gather *gather);

/* Makes this rank a root, in a job of several hosts. It gives up any earlier sweep of that part. */
void gather_begin(struct gather *gather, enum segment_part part, uint32_t serial, int64_t now_ns);

/* Fetches one rank's copy from itself, ahead of its turn. */
void gather_hurry(struct gather *gather, enum segment_part part, int process);

/* Looks for ways round silent ranks. */
void gather_tick(struct gather *gather, int64_t now_ns);

/* False for a message that makes no sense. */
bool gather_on_message(struct gather *gather, int from, const void *message, size_t bytes,
                       int64_t now_ns);

#endif
