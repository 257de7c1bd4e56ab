/* Finding out which ranks share a host, through the launcher's store, with few lookups for each.
 *
 * Each rank puts its host's key, and ranks stand in a row. After each fence, the first of every
 * CENSUS_FAN that remain reads what the others have put, and joins neighbours that have the same
 * key. The last one left puts the layout. The launcher's map only orders the row, so that ranks of
 * one host are neighbours: a wrong map, or none, costs lookups and changes no result. */
#ifndef JOB_CENSUS_H
#define JOB_CENSUS_H

#include "job/launcher.h"
#include "job/layout.h"

enum { CENSUS_FAN = 64 };

/* Neighbours in the row that share a host. */
struct host_stretch {
    uint64_t host_key;
    struct isolation isolation; /* of the first */
    int64_t rank_count;
};

/* What a rank puts. Stretches after the first go under another key. */
struct census_tally {
    int32_t stretch_count;
    uint16_t is_isolated, has_other_numbers; /* as between any two ranks of one host */
    struct host_stretch first;
};

struct census {
    const struct launcher *launcher;
    const int *row; /* the ranks in its order */
    int size, place;
    int64_t span; /* how many ranks each tally of the latest fence stands for */
    struct census_tally tally;
    struct host_stretch *stretches;
};

/* The row for a map such as "(vector,(0,4,16))", whose blocks give a first node, a number of nodes
 * and the ranks on each, and repeat. For a list of rank 0's host, such as "0,4,8", it is the row in
 * which the others were dealt out as those were. For any other text it is in rank order. Free it.
 */
int *census_row(const char *process_mapping, int size);

/* Every rank of a job of several begins, and calls job_fence(). It then takes its place, in the
 * same row as all others, and calls job_fence() after each step that returns true. */
struct census census_begin(const struct launcher *launcher, int size,
                           const struct host_identity *identity);
void census_take_place(struct census *census, const int *row, int place);
bool census_step(struct census *census);

/* After the last step. If the ranks of any host are isolated from each other, the bridge `serves`
 * for all of the job's. */
void census_read(const struct census *census, struct job_layout *layout,
                 struct isolation_bridge *bridge);

#endif
