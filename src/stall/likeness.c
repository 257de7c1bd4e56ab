#include "stall/likeness.h"

#include "base/memory.h"
#include "stall/report.h"

/* The first few to come, which are all there are in a group that is shown rank by rank; and */
enum {
    ROLE_LOWEST = RANKS_SHOWN_APART,
    ROLE_NEAREST, /* to the causes */
    ROLE_OTHER,   /* with other arguments than the first */
    ROLE_COUNT
};

struct likeness {
    int count;
    int ranks[ROLE_COUNT];
    struct wait_description *descriptions[ROLE_COUNT];
};

/* All that a report groups, orders or compares by, but for arguments and distances. */
static uint64_t place_key(const struct wait_description *description, uint32_t record_flags)
{
    const struct stack *stack = &description->stack;
    const uint64_t parts[] = {
        record_flags & (RECORD_FINALIZED | RECORD_POLLING),
        description->first_told,
        !description->remark[0],
        !description->trouble[0],
        hash_bytes(description->call, strlen(description->call)),
        hash_bytes(&description->collective, sizeof description->collective),
        hash_bytes(stack, offsetof(struct stack, frames) +
                              MIN(stack->frame_count, STACK_FRAME_LIMIT) * sizeof *stack->frames),
        hash_bytes(stack->names, MIN(stack->names_bytes, STACK_NAMES_BYTES)),
    };
    return hash_bytes(parts, sizeof parts);
}

static void keep(struct likeness *likeness, int role, int rank,
                 const struct wait_description *description)
{
    free(likeness->descriptions[role]);
    likeness->descriptions[role] = memory_duplicate(description, sizeof *description);
    likeness->ranks[role] = rank;
}

static void make_room(struct likenesses *likenesses, const struct analysis *analysis)
{
    if (!likenesses->by_rank)
        likenesses->by_rank = memory_zeroed((size_t)analysis->count, sizeof(void *));
}

void likenesses_add(struct likenesses *likenesses, const struct analysis *analysis, int rank,
                    const struct wait_description *description)
{
    const int *distance = analysis->distance;
    struct map *places = &likenesses->places[distance[rank] > 0];
    uint64_t key = place_key(description, analysis->records[rank]->flags);
    struct likeness *likeness = map_get(places, key);
    if (!likeness && places->count == LIKENESS_LIMIT)
        return;
    if (!likeness)
        map_set(places, key, likeness = memory_zeroed(1, sizeof *likeness));

    bool is_first = likeness->count == 0;
    int nearest = likeness->ranks[ROLE_NEAREST];
    if (likeness->count < RANKS_SHOWN_APART)
        keep(likeness, likeness->count++, rank, description);
    if (is_first || rank < likeness->ranks[ROLE_LOWEST])
        keep(likeness, ROLE_LOWEST, rank, description);
    if (is_first || distance[rank] < distance[nearest] ||
        (distance[rank] == distance[nearest] && rank < nearest))
        keep(likeness, ROLE_NEAREST, rank, description);
    if (!likeness->descriptions[ROLE_OTHER] &&
        strcmp(description->arguments, likeness->descriptions[0]->arguments) != 0)
        keep(likeness, ROLE_OTHER, rank, description);
    make_room(likenesses, analysis);
    likenesses->by_rank[rank] = likeness->descriptions[0];
}

struct wait_description *const *likenesses_descriptions(struct likenesses *likenesses,
                                                        const struct analysis *analysis)
{
    make_room(likenesses, analysis);
    for (size_t side = 0; side < COUNT_OF(likenesses->places); side++) {
        for (size_t at = 0; at < likenesses->places[side].capacity; at++) {
            const struct likeness *likeness = likenesses->places[side].entries[at].value;
            for (int role = 0; likeness && role < ROLE_COUNT; role++)
                if (likeness->descriptions[role])
                    likenesses->by_rank[likeness->ranks[role]] = likeness->descriptions[role];
        }
    }
    return likenesses->by_rank;
}

void likenesses_destroy(struct likenesses *likenesses)
{
    for (size_t side = 0; side < COUNT_OF(likenesses->places); side++) {
        for (size_t at = 0; at < likenesses->places[side].capacity; at++) {
            struct likeness *likeness = likenesses->places[side].entries[at].value;
            for (int role = 0; likeness && role < ROLE_COUNT; role++)
                free(likeness->descriptions[role]);
            free(likeness);
        }
        map_destroy(&likenesses->places[side]);
    }
    free(likenesses->by_rank);
    *likenesses = (struct likenesses){0};
}
