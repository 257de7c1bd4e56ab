#include "comm/resource.h"

#include "comm/construct.h"
#include "comm/info.h"
#include "job/identity.h"
#include "job/job.h"
#include "os/hardware.h"

#include <strings.h>

#define HWLOC_PREFIX "hwloc://"

/* Largest first. */
static const char *const levels[] = {
    HWLOC_PREFIX "Machine", HWLOC_PREFIX "Package", HWLOC_PREFIX "NUMANode", HWLOC_PREFIX "L3Cache",
    HWLOC_PREFIX "L2Cache", HWLOC_PREFIX "L1Cache", HWLOC_PREFIX "Core",     HWLOC_PREFIX "PU",
};

const char *const process_set_names[] = {"mpi://WORLD", "mpi://SELF"};

enum process_set process_set_named(const char *name)
{
    enum process_set set = 0;
    while (set < PROCESS_SET_COUNT && strcasecmp(name, process_set_names[set]) != 0)
        set++;
    return set;
}

struct rank_map *process_set_members(enum process_set set)
{
    return set == PROCESS_SET_WORLD ? rank_map_create_strided(job.size, 0, 1)
                                    : rank_map_create_strided(1, job.rank, 1);
}

/* The same in every job, and far from any other host's. */
static int64_t colour_of_host(void)
{
    return (int64_t)(job_host_key() >> 2);
}

/* The same in processes that are bound within the same part of the same host. */
static int64_t colour_of_hardware(const char *kind)
{
    if (strncmp(kind, HWLOC_PREFIX, strlen(HWLOC_PREFIX)) == 0)
        kind += strlen(HWLOC_PREFIX);
    bool is_host = strcmp(kind, "mpi_shared_memory") == 0 || strcasecmp(kind, "Machine") == 0;
    int part = is_host ? 0 : hardware_part(kind);
    return part < 0 ? UNDEFINED : colour_of_host() + part;
}

static int64_t colour_as_hinted(const struct info *hints)
{
    const char *kind = info_get(hints, "mpi_hw_resource_type");
    if (kind)
        return colour_of_hardware(kind);
    const char *name = info_get(hints, "mpi_pset_name");
    enum process_set set = name ? process_set_named(name) : PROCESS_SET_COUNT;
    if (set == PROCESS_SET_COUNT)
        return UNDEFINED;
    return (int64_t)(job_id() >> 2) + (set == PROCESS_SET_WORLD ? 0 : job.rank);
}

/* Tries level after level. A member that gave MPI_UNDEFINED cannot know that the others are doing
 * so, and takes part in one split alone. So the first split is always by host, and the rest work on
 * its result. */
static enum error split_at_next_level(struct comm *parent, struct info *hints, int key,
                                      struct comm **child)
{
    enum error error = comm_split(parent, colour_of_hardware(levels[0]), key, child);
    size_t level = 0;
    while (*child && (*child)->size == parent->size && (*child)->peer_count == parent->peer_count) {
        struct comm *whole = *child;
        *child = NULL;
        if (++level < COUNT_OF(levels))
            error = comm_split(whole, colour_of_hardware(levels[level]), key, child);
        comm_free(whole);
    }
    if (*child && hints)
        info_set(hints, "mpi_hw_resource_type", levels[level]);
    return error;
}

enum error comm_split_by_resource(struct comm *parent, enum sharing sharing, struct info *hints,
                                  int key, struct comm **child)
{
    switch (sharing) {
    case SHARING_MEMORY:
        return comm_split(parent, colour_of_host(), key, child);
    case SHARING_AS_HINTED:
        return comm_split(parent, colour_as_hinted(hints), key, child);
    case SHARING_NEXT_LEVEL:
        return split_at_next_level(parent, hints, key, child);
    default:
        return comm_split(parent, UNDEFINED, key, child);
    }
}

struct info *resources_describe(void)
{
    struct info *info = info_create();
    for (size_t level = 0; level < COUNT_OF(levels); level++)
        info_set_bool(info, levels[level], colour_of_hardware(levels[level]) != UNDEFINED);
    return info;
}
