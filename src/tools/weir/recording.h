/* All that was recorded of a job, added up in one pass over its archive. It keeps a few hundred
 * bytes of each rank, and the rest is loaded when it is wanted. All its texts are clean. */
#ifndef TOOLS_WEIR_RECORDING_H
#define TOOLS_WEIR_RECORDING_H

#include "tools/weir/archive.h"
#include "tools/weir/graph.h"

/* One call at one place in the program, with the sums of all ranks. */
struct place_total {
    const char *where, *call;
    int rank_count, latest_rank;
    uint64_t calls;
    int64_t busy_ns, waited_ns, held_back_ns;
};

/* One rank's share of that. */
struct rank_site {
    int rank, spilled_to; /* as in struct site */
    const struct place_total *place;
    struct blame waited, held_back;
};

struct rank_summary {
    bool has_sites;
    int64_t waited_ns; /* in all its calls */
    uint64_t unexpected_peak_bytes, spill_peak_bytes, budget_bytes;

    /* The sender and the place that it held back for longest. */
    struct {
        int rank;
        int64_t ns;
        const struct place_total *place;
    } flooder;
};

/* A rank's site is listed if it has spilled, or has waited or been held back for this much of that
 * rank's run. */
enum { NOTABLE_PERCENT = 5 };

struct recording {
    const struct segment_header *header;
    const struct archive *archive;
    int rank_count, unknown_count;
    char job_name[64], program[64];
    int64_t read_ns, run_ns, longest_step_ns;

    /* ENDING_NONE, or one that is not final, means that the job was killed, if it is gone. */
    enum ending_kind ending;
    const char *ending_where;
    char ending_text[PROFILE_ENDING_BYTES];
    bool is_gone;

    struct rank_summary *ranks;
    struct folded_graph graph;
    struct tally sizes[PROFILE_SIZE_COUNT];
    struct tally (*traffic)[PROFILE_TARGET_LIMIT]; /* by sender and receiver, as in a profile */
    struct place_total **places;                   /* by `where` and `call` */
    size_t place_count;
    struct rank_site *entries; /* by rank */
    size_t entry_count;

    /* What recording_load() gave last. */
    struct loaded_rank {
        struct rank_view view;
        struct profile profile;
        struct rank_copy unchecked;
    } * loaded;
};

void recording_read(struct recording *recording, const struct segment_header *header,
                    const struct archive *archive, bool is_gone);
void recording_destroy(struct recording *recording);

/* Valid until the next call. */
struct loaded_rank *recording_load(const struct recording *recording, int rank);

int place_compare(const struct place_total *one, const struct place_total *other);

#endif
