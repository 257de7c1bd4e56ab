#include "tools/weir/recording.h"

#include "base/map.h"
#include "base/memory.h"
#include "tools/weir/names.h"

#include <stdio.h>

/* Naming a site takes long, and most ranks have the same. */
struct place_index {
    struct map by_site, by_words;                 /* by hash */
    uint64_t module_hashes[PROFILE_MODULE_LIMIT]; /* of the rank that is being read */
};

int place_compare(const struct place_total *one, const struct place_total *other)
{
    int order = strcmp(one->where, other->where);
    return order ? order : strcmp(one->call, other->call);
}

static int compare_places(const void *one, const void *other)
{
    return place_compare(*(struct place_total *const *)one, *(struct place_total *const *)other);
}

static uint64_t hash_text(const char *text)
{
    return hash_bytes(text, strlen(text));
}

static const struct named_stack *name_of_site(const struct profile *profile, struct site *site)
{
    struct place place = {.address = site->address};
    memcpy(place.module, profile->modules[site->module], sizeof place.module);
    memcpy(place.callee, name_clean(site->call), sizeof place.callee);
    struct stack stack;
    stack_from_place(&place, &stack);
    if (site->caller.module) {
        stack.frames[0].kind = FRAME_LIBRARY;
        stack_add_frame(&stack, site->caller.kind, site->caller.address,
                        profile->modules[site->caller.module], site->caller.function);
    }
    return name_of_stack(&stack);
}

static struct place_total *place_of(struct recording *recording, struct place_index *index,
                                    const struct profile *profile, struct site *site)
{
    const uint64_t parts[] = {index->module_hashes[site->module],
                              site->address,
                              hash_text(site->call),
                              site->caller.kind,
                              index->module_hashes[site->caller.module],
                              site->caller.address,
                              hash_text(site->caller.function)};
    uint64_t key = hash_bytes(parts, sizeof parts);
    struct place_total *place = map_get(&index->by_site, key);
    if (place)
        return place;
    const struct named_stack *named = name_of_site(profile, site);
    struct place_total fresh = {named_stack_where(named), named->call, .latest_rank = -1};
    uint64_t words_key = hash_mix(hash_text(fresh.where)) + hash_text(fresh.call);
    if (!(place = map_get(&index->by_words, words_key))) {
        map_set(&index->by_words, words_key, place = memory_duplicate(&fresh, sizeof fresh));
        recording->places = memory_resize(recording->places, recording->place_count + 1,
                                          sizeof(struct place_total *));
        recording->places[recording->place_count++] = place;
    }
    map_set(&index->by_site, key, place);
    return place;
}

static void add_site(struct recording *recording, int rank, struct place_total *place,
                     const struct site *site, int64_t run_ns)
{
    place->rank_count += place->latest_rank != rank;
    place->latest_rank = rank;
    place->calls += site->calls;
    place->busy_ns += site->busy_ns;
    place->waited_ns += site->waited.total_ns;
    place->held_back_ns += site->held_back.total_ns;
    recording->ranks[rank].has_sites = true;
    recording->ranks[rank].waited_ns += site->waited.total_ns;

    struct rank_summary *receiver = &recording->ranks[site->held_back.process];
    if (site->held_back.lead_ns > receiver->flooder.ns) {
        receiver->flooder.rank = rank;
        receiver->flooder.ns = site->held_back.lead_ns;
        receiver->flooder.place = place;
    }
    if (!site->spilled_to &&
        MAX(site->waited.total_ns, site->held_back.total_ns) <= run_ns / 100 * NOTABLE_PERCENT)
        return;
    size_t count = recording->entry_count++;
    if ((count & (count - 1)) == 0)
        recording->entries =
            memory_resize(recording->entries, MAX(2 * count, 1), sizeof *recording->entries);
    recording->entries[count] =
        (struct rank_site){rank, site->spilled_to, place, site->waited, site->held_back};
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

static void add_tallies(struct tally *sums, const struct tally *more, int count)
{
    for (int at = 0; at < count; at++) {
        sums[at].messages += more[at].messages;
        sums[at].bytes += more[at].bytes;
    }
}

static void add_rank(struct recording *recording, struct place_index *index, int rank,
                     struct loaded_rank *loaded)
{
    struct profile *profile = &loaded->profile;
    const struct rank_status *status = &loaded->view.status;
    recording->unknown_count += loaded->view.activity == ACTIVITY_UNKNOWN;
    if (loaded->view.activity != ACTIVITY_UNKNOWN && !recording->program[0])
        memcpy(recording->program, status->program, sizeof recording->program);
    recording->ranks[rank].unexpected_peak_bytes = status->figures.unexpected_peak_bytes;
    recording->ranks[rank].spill_peak_bytes = status->figures.spill_peak_bytes;
    recording->ranks[rank].budget_bytes = status->figures.budget_bytes;

    recording->run_ns = MAX(recording->run_ns, profile->run_ns);
    recording->longest_step_ns = MAX(recording->longest_step_ns, profile->step_ns);
    if (profile->ending > recording->ending) {
        recording->ending = profile->ending;
        recording->ending_where = loaded->view.where;
        memcpy(recording->ending_text, profile->ending_text, sizeof recording->ending_text);
        clean_lines(recording->ending_text);
    }
    add_tallies(recording->sizes, profile->sizes, PROFILE_SIZE_COUNT);
    add_tallies(recording->traffic[rank >> profile_target_shift(recording->rank_count)],
                profile->targets, PROFILE_TARGET_LIMIT);
    for (int module = 0; module < PROFILE_MODULE_LIMIT; module++)
        index->module_hashes[module] = hash_text(profile->modules[module]);
    for (struct site *site = profile->sites; site < profile->sites + profile->site_count; site++)
        add_site(recording, rank, place_of(recording, index, profile, site), site, profile->run_ns);
}

struct loaded_rank *recording_load(const struct recording *recording, int rank)
{
    struct loaded_rank *loaded = recording->loaded;
    struct rank_copy *copy = &loaded->unchecked;
    archive_get(recording->archive, rank, copy);
    view_read(&loaded->view, &copy->status, &copy->sample, recording->rank_count,
              recording->read_ns, NO_STACKS);
    profile_read(&copy->profile, recording->rank_count, &loaded->profile);
    return loaded;
}

void recording_read(struct recording *recording, const struct segment_header *header,
                    const struct archive *archive, bool is_gone)
{
    int count = archive->rank_count;
    *recording = (struct recording){
        header,
        archive,
        count,
        .read_ns = clock_now_ns(),
        .is_gone = is_gone,
        .ranks = memory_zeroed((size_t)count, sizeof *recording->ranks),
        .traffic = memory_zeroed(PROFILE_TARGET_LIMIT, sizeof *recording->traffic),
        .loaded = memory_zeroed(1, sizeof *recording->loaded)};
    snprintf(recording->job_name, sizeof recording->job_name, "%.63s", header->job_name);
    name_clean(recording->job_name);

    struct place_index index = {0};
    struct rank_wait *waits = memory_zeroed((size_t)count, sizeof *waits);
    for (int rank = 0; rank < count; rank++) {
        struct loaded_rank *loaded = recording_load(recording, rank);
        waits[rank] = rank_wait_of(&loaded->view);
        add_rank(recording, &index, rank, loaded);
    }
    graph_fold(&recording->graph, waits, count);
    map_destroy(&index.by_site);
    map_destroy(&index.by_words);
    if (recording->place_count > 0)
        qsort(recording->places, recording->place_count, sizeof(struct place_total *),
              compare_places);
}

void recording_destroy(struct recording *recording)
{
    for (size_t at = 0; at < recording->place_count; at++)
        free(recording->places[at]);
    free(recording->places);
    free(recording->entries);
    free(recording->traffic);
    free(recording->ranks);
    free(recording->loaded);
    graph_destroy(&recording->graph);
}
