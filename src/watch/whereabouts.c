#include "watch/whereabouts.h"

#include "base/map.h"
#include "base/memory.h"
#include "os/debug_info.h"
#include "stall/report.h"

/* Of each kind, in a brief report: the later ones get only their innermost place. */
enum { GROUPS_SHOWN = 8, STACKS_SHOWN = 3 };

/* Those that hold the others up come first. */
enum place_kind { IN_OWN_CODE, IN_MPI, IN_OTHER_THREAD, IN_UNKNOWN, PLACE_KIND_COUNT };

struct stack_group {
    enum place_kind kind;
    struct named_stack named;
    char arguments[ARGUMENTS_BYTES]; /* of its first rank */
    bool arguments_differ;
    int size;
    bool *members;
};

struct stack_groups {
    int rank_count;
    struct map names; /* by the hash of a stack */
    struct stack_group *items;
    size_t count;
};

static bool is_fresh(const struct rank_status *status, int64_t its_ns, int64_t since_ns)
{
    return its_ns && its_ns + status->arrived_ns - status->sent_ns >= since_ns;
}

static bool is_described(const struct rank_status *status, int64_t asked_ns)
{
    return status->described && (status->state == STATUS_WAITING ||
                                 is_fresh(status, status->updated_ns, asked_ns - SECOND_NS / 4));
}

const struct stack *whereabouts_main_stack(const struct rank_status *status,
                                           const struct rank_sample *sample, int64_t asked_ns)
{
    if (is_described(status, asked_ns))
        return &status->description.stack;
    return is_fresh(status, sample->stacks_ns, asked_ns) && sample->stack_count > 0 ? sample->stacks
                                                                                    : NULL;
}

/* Folding. */

static const struct named_stack *name_once(struct stack_groups *groups, const struct stack *stack)
{
    uint64_t key = hash_bytes(stack, sizeof *stack);
    struct named_stack *named = map_get(&groups->names, key);
    if (!named) {
        stack_name(stack, named = memory_allocate(sizeof *named));
        map_set(&groups->names, key, named);
    }
    return named;
}

static void add_to_group(struct stack_groups *groups, int rank, enum place_kind kind,
                         const struct named_stack *named, const char *arguments)
{
    size_t at = 0;
    while (at < groups->count &&
           (groups->items[at].kind != kind || !named_stack_equals(&groups->items[at].named, named)))
        at++;
    if (at == groups->count) {
        groups->items = memory_resize(groups->items, ++groups->count, sizeof *groups->items);
        groups->items[at] = (struct stack_group){
            kind, *named, .members = memory_zeroed((size_t)groups->rank_count, sizeof(bool))};
        memcpy(groups->items[at].arguments, arguments, strlen(arguments));
    }
    struct stack_group *group = &groups->items[at];
    group->arguments_differ |= strcmp(group->arguments, arguments) != 0;
    group->size += !group->members[rank];
    group->members[rank] = true;
}

static void add_rank(struct stack_groups *groups, int rank, const struct rank_status *status,
                     const struct rank_sample *sample, int64_t asked_ns)
{
    const struct stack *first = whereabouts_main_stack(status, sample, asked_ns);
    bool described = first == &status->description.stack;
    if (!first) {
        add_to_group(groups, rank, IN_UNKNOWN, &(struct named_stack){0}, "");
        return;
    }
    add_to_group(groups, rank, first->is_interrupted ? IN_OWN_CODE : IN_MPI,
                 name_once(groups, first), described ? status->description.arguments : "");
    if (!is_fresh(status, sample->stacks_ns, asked_ns))
        return;
    uint32_t told = !described || sample->first_thread == status->waiting_thread;
    for (uint32_t at = told; at < sample->stack_count; at++)
        if (name_once(groups, &sample->stacks[at])->has_user)
            add_to_group(groups, rank, IN_OTHER_THREAD, name_once(groups, &sample->stacks[at]), "");
}

/* Writing. */

static int compare_groups(const void *one, const void *other)
{
    const struct stack_group *a = one, *b = other;
    if (a->kind != b->kind || a->size != b->size)
        return a->kind != b->kind ? (int)a->kind - (int)b->kind : a->size - b->size;
    return (int)((const bool *)rawmemchr(a->members, true) - a->members) -
           (int)((const bool *)rawmemchr(b->members, true) - b->members);
}

static void write_group(const struct stack_group *group, int rank_count, bool is_whole,
                        struct text *text)
{
    const struct named_stack *named = &group->named;
    text_add(text, "\n  %s", group->kind == IN_OTHER_THREAD ? "another thread of " : "");
    text_add_ranks(text, group->members, rank_count);
    if (group->kind == IN_UNKNOWN) {
        text_add(text, ": no answer");
        return;
    }
    text_add(text, named->call[0] ? ": in %s" : ": outside MPI%s", named->call);
    if (group->arguments[0])
        text_add(text, group->arguments_differ ? ", for the first of them with %s" : "(%s)",
                 group->arguments);
    if (is_whole)
        text_add_frames(text, named, 4);
    else
        text_add(text, ", at %s", named_stack_where(named));
}

static void write_groups(const struct stack_groups *groups, bool is_brief, struct text *text)
{
    int counts[PLACE_KIND_COUNT] = {0};
    bool *elsewhere = memory_zeroed((size_t)groups->rank_count, sizeof *elsewhere);
    for (size_t at = 0; at < groups->count; at++) {
        const struct stack_group *group = &groups->items[at];
        int earlier = counts[group->kind]++;
        if (!is_brief || earlier < GROUPS_SHOWN)
            write_group(group, groups->rank_count, !is_brief || earlier < STACKS_SHOWN, text);
        else if (group->kind != IN_OTHER_THREAD)
            for (int rank = 0; rank < groups->rank_count; rank++)
                elsewhere[rank] |= group->members[rank];
    }
    if (memchr(elsewhere, true, (size_t)groups->rank_count)) {
        text_add(text, "\n  elsewhere: ");
        text_add_ranks(text, elsewhere, groups->rank_count);
    }
    free(elsewhere);
}

void whereabouts_write(const struct monitor_segment *segment, int64_t asked_ns, bool is_brief,
                       struct text *text)
{
    struct stack_groups groups = {.rank_count = segment->header->job_size};
    struct rank_status status;
    struct rank_sample sample;
    debug_info_keep_files();
    for (int rank = 0; rank < groups.rank_count; rank++) {
        /* At the end of a job, each host speaks for itself. */
        if (is_brief && !atomic_load(&segment_desk(segment, rank)->pid))
            continue;
        rank_status_read(segment_status(segment, rank), groups.rank_count, &status);
        rank_sample_read(segment_sample(segment, rank), &sample);
        add_rank(&groups, rank, &status, &sample, asked_ns);
    }
    if (groups.count > 0)
        qsort(groups.items, groups.count, sizeof *groups.items, compare_groups);
    write_groups(&groups, is_brief, text);
    for (size_t at = 0; at < groups.count; at++)
        free(groups.items[at].members);
    free(groups.items);
    for (size_t at = 0; at < groups.names.capacity; at++)
        free(groups.names.entries[at].value);
    map_destroy(&groups.names);
}

void whereabouts_tell(const struct monitor_segment *segment, int64_t asked_ns, const char *occasion)
{
    sampling_await(segment, EVERY_LOCAL_RANK, STACK_PATIENCE_NS + SECOND_NS / 2);
    struct text text = {0};
    text_add(&text, "%s; %s ranks were here:", occasion,
             segment->header->host_count > 1 ? "one host's" : "its");
    size_t heading_length = text.length;
    whereabouts_write(segment, asked_ns, true, &text);
    if (text.length > heading_length)
        notice_write(text.chars);
    free(text.chars);
}
