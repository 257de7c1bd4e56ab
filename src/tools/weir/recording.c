#include "tools/weir/recording.h"

#include "base/memory.h"
#include "tools/weir/names.h"

static int compare_places(const struct rank_site *a, const struct rank_site *b)
{
    int order = strcmp(a->where, b->where);
    return order ? order : strcmp(a->site->call, b->site->call);
}

static int compare_entries(const void *one, const void *other)
{
    int order = compare_places(one, other);
    return order ? order
                 : ((const struct rank_site *)one)->rank - ((const struct rank_site *)other)->rank;
}

static void add_entries(struct recording *recording, int rank)
{
    struct profile *profile = &recording->profiles[rank];
    recording->entries =
        memory_resize(recording->entries, recording->entry_count + profile->site_count,
                      sizeof *recording->entries);
    for (struct site *site = profile->sites; site < profile->sites + profile->site_count; site++) {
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
        const struct named_stack *named = name_of_stack(&stack);
        memcpy(site->call, named->call, sizeof site->call);
        recording->entries[recording->entry_count++] =
            (struct rank_site){rank, named_stack_where(named), site};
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

void recording_read(struct recording *recording, const struct monitor_segment *segment,
                    bool is_gone)
{
    int count = segment->header->job_size;
    *recording = (struct recording){segment->header, .ending_text = "", .is_gone = is_gone};
    snapshot_take(&recording->snapshot, segment, NO_STACKS);
    recording->profiles = memory_zeroed((size_t)count, sizeof *recording->profiles);
    for (int rank = 0; rank < count; rank++) {
        struct profile *profile = &recording->profiles[rank];
        profile_read(segment_profile(segment, rank), count, profile);
        recording->run_ns = MAX(recording->run_ns, profile->run_ns);
        if (profile->ending > recording->ending) {
            clean_lines(profile->ending_text);
            recording->ending = profile->ending;
            recording->ending_rank = rank;
            recording->ending_text = profile->ending_text;
        }
        add_entries(recording, rank);
    }
    qsort(recording->entries, recording->entry_count, sizeof *recording->entries, compare_entries);
}

void recording_destroy(struct recording *recording)
{
    free(recording->entries);
    free(recording->profiles);
    snapshot_destroy(&recording->snapshot);
}

const struct rank_site *recording_place_end(const struct recording *recording,
                                            const struct rank_site *first)
{
    const struct rank_site *end = first;
    while (end < recording->entries + recording->entry_count && compare_places(first, end) == 0)
        end++;
    return end;
}
