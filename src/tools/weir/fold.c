#include "tools/weir/fold.h"

#include "base/memory.h"
#include "tools/weir/export.h"

/* The first two are what report.js draws. */
enum { LINES_SHOWN = 5, NODES_SHOWN = 16, KIND_LIMIT = 64 };

static uint64_t peak_of(const struct rank_summary *rank, bool of_spill)
{
    return of_spill ? rank->spill_peak_bytes : rank->unexpected_peak_bytes;
}

static void name_highest_peaks(struct fold *fold, bool of_spill)
{
    const struct rank_summary *ranks = fold->recording->ranks;
    for (int line = 0; line < LINES_SHOWN; line++) {
        int best = -1;
        for (int rank = 0; rank < fold->recording->rank_count; rank++)
            if (!fold->is_named[rank] &&
                (best < 0 || peak_of(&ranks[rank], of_spill) > peak_of(&ranks[best], of_spill)))
                best = rank;
        fold->is_named[best] = true;
    }
}

void fold_begin(struct fold *fold, const struct recording *recording)
{
    assert(recording->rank_count > PAGE_RANK_LIMIT);
    *fold = (struct fold){recording, memory_zeroed((size_t)recording->rank_count, sizeof(bool)),
                          .timeline = memory_zeroed(1, sizeof *fold->timeline)};
    fold->timeline->step_ns = recording->longest_step_ns;
    name_highest_peaks(fold, false);
    name_highest_peaks(fold, true);
    for (int at = 0; at < MIN(recording->graph.node_count, NODES_SHOWN); at++)
        fold->is_named[recording->graph.nodes[at].example] = true;
}

static bool is_first_of_its_kind(struct fold *fold, const struct rank_status *status)
{
    uint64_t key = hash_bytes(status->fabric.adapter, strlen(status->fabric.adapter)) +
                   status->figures.budget_bytes;
    if (fold->kinds.count == KIND_LIMIT || map_get(&fold->kinds, key))
        return false;
    map_set(&fold->kinds, key, fold);
    return true;
}

bool fold_absorb(struct fold *fold, int rank, const struct loaded_rank *loaded)
{
    if (is_first_of_its_kind(fold, &loaded->view.status) || fold->is_named[rank])
        return false;
    const struct profile *profile = &loaded->profile;
    struct profile *timeline = fold->timeline;
    struct usage_sample peak = {0};
    for (uint32_t at = 0; at < profile->sample_count; at++) {
        uint32_t step = (uint32_t)(at / MAX(timeline->step_ns / profile->step_ns, 1));
        timeline->samples[step] = usage_larger(timeline->samples[step], profile->samples[at]);
        timeline->sample_count = MAX(timeline->sample_count, step + 1);
        peak = usage_larger(peak, profile->samples[at]);
    }
    fold->unexpected_count += peak.unexpected_bytes > 0;
    fold->spill_count += peak.spill_bytes > 0;
    return true;
}

json_t *fold_end(struct fold *fold)
{
    json_t *folded = json_pack("{si si so s{si si}}", "rank_count", fold->recording->rank_count,
                               "unknown_count", fold->recording->unknown_count, "timeline",
                               export_timeline(fold->timeline), "holders", "unexpected_bytes",
                               fold->unexpected_count, "spill_bytes", fold->spill_count);
    map_destroy(&fold->kinds);
    free(fold->timeline);
    free(fold->is_named);
    return folded;
}
