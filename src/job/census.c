#include "job/census.h"

#include "base/map.h"
#include "base/memory.h"

#include <stdio.h>

struct layout_summary {
    int64_t run_count;
    struct isolation_bridge bridge;
};

/* The row. */

/* Gives nodes to the ranks from `rank` on, and returns the next one; -1 if the map is malformed. */
static int place_block(const char **text, int *nodes, int rank, int size)
{
    int first, count, each, length = 0;
    // NOLINTNEXTLINE(cert-err34-c): nine digits fit
    if (sscanf(*text, ",(%9d,%9d,%9d)%n", &first, &count, &each, &length) != 3 || length == 0 ||
        first < 0 || count < 1 || each < 1)
        return -1;
    *text += length;
    for (int at = 0; rank < size && at / each < count; at++)
        nodes[rank++] = (first + at / each) % size;
    return rank;
}

static bool place_by_blocks(const char *text, int *nodes, int size)
{
    int period = 0;
    do
        period = place_block(&text, nodes, period, size);
    while (period > 0 && *text != ')');
    for (int rank = period; period > 0 && rank < size; rank++)
        nodes[rank] = nodes[rank - period];
    return period > 0;
}

/* Each run of the first host's ranks opens a round, in which every host gets as many. Any rounds
 * after its last are those of larger hosts, and go on without it. */
static bool place_like_first_host(const char *text, int *nodes, int size)
{
    int each = 0, start = 0, period = 0, previous = -1;
    for (char *end; *text; text = end + (*end == ',')) {
        long listed = strtol(text, &end, 10);
        if (end == text || listed <= previous || listed >= size || (previous < 0 && listed > 0))
            return false;
        if (listed > previous + 1) {
            for (int rank = start; rank < listed; rank++)
                nodes[rank] = (rank - start) / each;
            period = (int)listed - start;
            start = (int)listed;
        }
        each += period == 0;
        previous = (int)listed;
    }
    for (int at = 0; period > each && at < size - start; at++)
        nodes[start + at] = (at < period ? at : each + (at - period) % (period - each)) / each;
    return period > each;
}

static bool place_ranks(const char *text, int *nodes, int size)
{
    static const char opening[] = "(vector";
    return strncmp(text, opening, strlen(opening)) == 0
               ? place_by_blocks(text + strlen(opening), nodes, size)
               : place_like_first_host(text, nodes, size);
}

int *census_row(const char *process_mapping, int size)
{
    int *nodes = memory_zeroed((size_t)size, sizeof *nodes);
    int *starts = memory_zeroed((size_t)size + 1, sizeof *starts);
    int *row = memory_zeroed((size_t)size, sizeof *row);
    if (!place_ranks(process_mapping, nodes, size))
        memset(nodes, 0, (size_t)size * sizeof *nodes);
    for (int rank = 0; rank < size; rank++)
        starts[nodes[rank] + 1]++;
    for (int node = 0; node < size; node++)
        starts[node + 1] += starts[node];
    for (int rank = 0; rank < size; rank++)
        row[starts[nodes[rank]]++] = rank;
    free(starts);
    free(nodes);
    return row;
}

/* Gathering. */

/* A key is put only once, and a rank's place is not yet known when it puts its first tally. */
static const char *tally_key(const struct census *census)
{
    return census->span == 1 ? "job_host" : "job_tally";
}

static void put_tally(struct census *census)
{
    census->tally.first = census->stretches[0];
    census->launcher->put(tally_key(census), &census->tally, sizeof census->tally);
    if (census->tally.stretch_count > 1)
        census->launcher->put("job_stretches", census->stretches + 1,
                              ((size_t)census->tally.stretch_count - 1) *
                                  sizeof *census->stretches);
}

struct census census_begin(const struct launcher *launcher, int size,
                           const struct host_identity *identity)
{
    struct host_identity host = *identity;
    host.isolation = (struct isolation){0};
    struct host_stretch own = {host_identity_key(&host), identity->isolation, 1};
    struct census census = {launcher, .size = size, .span = 1, .tally.stretch_count = 1,
                            .stretches = memory_duplicate(&own, sizeof own)};
    put_tally(&census);
    return census;
}

static void drop_out(struct census *census)
{
    free(census->stretches);
    census->stretches = NULL;
}

void census_take_place(struct census *census, const int *row, int place)
{
    census->row = row;
    census->place = place;
    if (place % CENSUS_FAN != 0)
        drop_out(census);
}

static void note_host_mates(struct census_tally *tally, const struct isolation *one,
                            const struct isolation *other)
{
    tally->is_isolated |= !isolation_permits(one, other);
    tally->has_other_numbers |= one->process_namespace != other->process_namespace;
}

static void add_tally_of(struct census *census, int rank)
{
    struct census_tally *own = &census->tally, theirs;
    census->launcher->get(rank, tally_key(census), &theirs, sizeof theirs);
    if (theirs.stretch_count < 1 || theirs.stretch_count > census->span)
        fatal("rank %d's list of hosts is not that of a job of %d ranks", rank, census->size);
    own->is_isolated |= theirs.is_isolated;
    own->has_other_numbers |= theirs.has_other_numbers;
    census->stretches =
        memory_resize(census->stretches, (size_t)own->stretch_count + (size_t)theirs.stretch_count,
                      sizeof theirs.first);
    struct host_stretch *last = &census->stretches[own->stretch_count - 1];
    if (last->host_key == theirs.first.host_key) {
        note_host_mates(own, &last->isolation, &theirs.first.isolation);
        last->rank_count += theirs.first.rank_count;
    } else {
        census->stretches[own->stretch_count++] = theirs.first;
    }
    census->launcher->get(rank, "job_stretches", census->stretches + own->stretch_count,
                          ((size_t)theirs.stretch_count - 1) * sizeof theirs.first);
    own->stretch_count += theirs.stretch_count - 1;
}

/* Stretches that are not neighbours may share a host too, as when it was named twice. */
static uint64_t *keys_by_rank(struct census *census)
{
    uint64_t *keys = memory_zeroed((size_t)census->size, sizeof *keys);
    struct map firsts = {0};
    for (int at = 0, place = 0; at < census->tally.stretch_count; at++) {
        struct host_stretch *stretch = &census->stretches[at];
        const struct host_stretch *first = map_get(&firsts, stretch->host_key);
        if (first)
            note_host_mates(&census->tally, &first->isolation, &stretch->isolation);
        else
            map_set(&firsts, stretch->host_key, stretch);
        for (int64_t left = stretch->rank_count; left > 0 && place < census->size; left--)
            keys[census->row[place++]] = stretch->host_key;
    }
    map_destroy(&firsts);
    return keys;
}

static void put_layout(struct census *census)
{
    uint64_t *keys = keys_by_rank(census);
    struct layout_run *runs = memory_zeroed((size_t)census->size, sizeof *runs);
    static struct layout_summary summary; /* so that its padding is zeros */
    summary.run_count = layout_describe(keys, census->size, runs);
    summary.bridge.serves = census->tally.is_isolated;
    summary.bridge.has_other_numbers = census->tally.has_other_numbers;
    if (summary.bridge.serves)
        summary.bridge.ticket = descriptor_ticket_draw();
    census->launcher->put("job_summary", &summary, sizeof summary);
    census->launcher->put("job_runs", runs, (size_t)summary.run_count * sizeof *runs);
    free(runs);
    free(keys);
}

bool census_step(struct census *census)
{
    if (census->span >= census->size)
        return false;
    int64_t span = census->span * CENSUS_FAN;
    int64_t end = MIN(census->place + span, census->size);
    if (census->stretches)
        for (int64_t place = census->place + census->span; place < end; place += census->span)
            add_tally_of(census, census->row[place]);
    census->span = span;
    bool is_last = span >= census->size;
    if (!census->stretches || (!is_last && census->place % (span * CENSUS_FAN) == 0))
        return true;
    if (is_last)
        put_layout(census);
    else
        put_tally(census);
    drop_out(census);
    return true;
}

void census_read(const struct census *census, struct job_layout *layout,
                 struct isolation_bridge *bridge)
{
    int first = census->row[0];
    struct layout_summary summary;
    census->launcher->get(first, "job_summary", &summary, sizeof summary);
    *bridge = summary.bridge;
    int count = (int)summary.run_count;
    struct layout_run *runs = memory_zeroed((size_t)count, sizeof *runs);
    census->launcher->get(first, "job_runs", runs, (size_t)count * sizeof *runs);
    if (!layout_create(layout, runs, count, census->size))
        fatal("rank %d's list of hosts is not that of a job of %d ranks", first, census->size);
    free(runs);
}
