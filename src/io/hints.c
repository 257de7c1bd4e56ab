#include "io/hints.h"

#include "base/memory.h"
#include "io/storage.h"
#include "job/job.h"

#include <sys/stat.h>

enum { MERGERS_PER_HOST = 8, LEAST_DOMAIN_BYTES = 64 };

/* An info value must be shorter than MPI_MAX_INFO_VAL, which is this in every ABI. */
enum { VALUE_LIMIT = 1024 };

static const char merging_keys[][16] = {[IO_READ] = "romio_cb_read", [IO_WRITE] = "romio_cb_write"};
static const char merging_values[][16] = {
    [MERGING_AUTOMATIC] = "automatic", [MERGING_ALWAYS] = "enable", [MERGING_NEVER] = "disable"};

struct hints hints_default(int rank_count)
{
    return (struct hints){.domain_bytes = 2 * MIB,
                          .merger_count = MIN(rank_count, MERGERS_PER_HOST * job.host_count),
                          .permissions = DEFFILEMODE};
}

static void update_merging(enum merging *merging, const struct info *info, const char *key)
{
    if (!info_get_bool(info, "collective_buffering", *merging != MERGING_NEVER))
        *merging = MERGING_NEVER;
    else if (*merging == MERGING_NEVER)
        *merging = MERGING_AUTOMATIC;

    const char *value = info_get(info, key);
    for (size_t i = 0; value && i < COUNT_OF(merging_values); i++) {
        if (strcasecmp(value, merging_values[i]) == 0)
            *merging = (enum merging)i;
    }
}

void hints_update(struct hints *hints, const struct info *info, int rank_count)
{
    for (size_t i = 0; i < COUNT_OF(merging_keys); i++)
        update_merging(&hints->merging[i], info, merging_keys[i]);

    int64_t bytes = info_get_integer(info, "cb_buffer_size", 0);
    if (bytes >= LEAST_DOMAIN_BYTES)
        hints->domain_bytes = MIN(bytes, (int64_t)GIB);
    int64_t mergers = info_get_integer(info, "cb_nodes", 0);
    if (mergers > 0)
        hints->merger_count = (int)MIN(mergers, rank_count);

    const char *permissions = info_get(info, "file_perm");
    char *end = NULL;
    long mode = permissions ? strtol(permissions, &end, 8) : -1;
    if (mode >= 0 && mode <= ACCESSPERMS && end != permissions && *end == '\0')
        hints->permissions = (mode_t)mode;
}

struct info *hints_report(const struct hints *hints, const char *file_name)
{
    struct info *info = info_create();
    info_set_bool(info, "collective_buffering",
                  hints->merging[IO_READ] != MERGING_NEVER ||
                      hints->merging[IO_WRITE] != MERGING_NEVER);
    info_set_integer(info, "cb_buffer_size", hints->domain_bytes);
    info_set_integer(info, "cb_nodes", hints->merger_count);
    for (size_t i = 0; i < COUNT_OF(merging_keys); i++)
        info_set(info, merging_keys[i], merging_values[hints->merging[i]]);
    if (strlen(file_name) < VALUE_LIMIT)
        info_set(info, "filename", file_name);
    info_set(info, "mpi_memory_alloc_kinds", MEMORY_KINDS);
    return info;
}
