#include "tools/weir/recording.h"

#include "base/memory.h"
#include "tools/weir/names.h"

static int compare_places(const struct visit *a, const struct visit *b)
{
    int order = strcmp(a->where, b->where);
    return order ? order : strcmp(a->site->call, b->site->call);
}

static int compare_visits(const void *one, const void *other)
{
    int order = compare_places(one, other);
    return order ? order : ((const struct visit *)one)->rank - ((const struct visit *)other)->rank;
}

static void add_visits(struct recording *recording, int rank)
{
    struct ledger *ledger = &recording->ledgers[rank];
    recording->visits = memory_resize(
        recording->visits, recording->visit_count + ledger->site_count, sizeof *recording->visits);
    for (struct site *site = ledger->sites; site < ledger->sites + ledger->site_count; site++) {
        struct place place = {.address = site->address};
        memcpy(place.module, ledger->modules[site->module], sizeof place.module);
        memcpy(place.callee, name_clean(site->call), sizeof place.callee);
        recording->visits[recording->visit_count++] =
            (struct visit){rank, name_of_place(&place), site};
    }
}

static void clean_lines(char *text)
{
    for (char *line_end; (line_end = strchr(text, '\n')); text = line_end + 1) {
        *line_end = '\0';
        name_clean(text);
        *line_end = '\n';
    }
    name_clean(text);
}

void recording_read(struct recording *recording, const struct gallery *gallery, bool is_gone)
{
    int count = gallery->header->job_size;
    *recording = (struct recording){gallery->header, .ending_text = "", .is_gone = is_gone};
    snapshot_take(&recording->snapshot, gallery);
    recording->ledgers = memory_zeroed((size_t)count, sizeof *recording->ledgers);
    for (int rank = 0; rank < count; rank++) {
        struct ledger *ledger = &recording->ledgers[rank];
        ledger_read(gallery_ledger(gallery, rank), count, ledger);
        recording->run_ns = MAX(recording->run_ns, ledger->run_ns);
        if (ledger->ending > recording->ending) {
            clean_lines(ledger->ending_text);
            recording->ending = ledger->ending;
            recording->ending_rank = rank;
            recording->ending_text = ledger->ending_text;
        }
        add_visits(recording, rank);
    }
    qsort(recording->visits, recording->visit_count, sizeof *recording->visits, compare_visits);
}

void recording_destroy(struct recording *recording)
{
    free(recording->visits);
    free(recording->ledgers);
    snapshot_destroy(&recording->snapshot);
}

const struct visit *recording_place_end(const struct recording *recording,
                                        const struct visit *first)
{
    const struct visit *end = first;
    while (end < recording->visits + recording->visit_count && compare_places(first, end) == 0)
        end++;
    return end;
}
