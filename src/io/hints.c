#include "io/hints.h"

#include "base/memory.h"
#include "coll/coll_comm.h"
#include "io/storage.h"

#include <sys/stat.h>

enum { AGGREGATORS_PER_HOST = 8, LEAST_DOMAIN_BYTES = 64 };

/* An info value must be shorter than MPI_MAX_INFO_VAL, which is this in every ABI. */
enum { VALUE_LIMIT = 1024 };

static const char buffering_keys[][16] = {
    [IO_READ] = "romio_cb_read", [IO_WRITE] = "romio_cb_write"};
static const char sieving_keys[][16] = {[IO_READ] = "romio_ds_read", [IO_WRITE] = "romio_ds_write"};
static const char mode_names[][16] = {
    [HINT_AUTOMATIC] = "automatic", [HINT_ENABLE] = "enable", [HINT_DISABLE] = "disable"};

/* Of the members alone, since those of two jobs must agree. */
static int host_count_of(const struct comm *comm)
{
    const struct host_layout *hosts = coll_comm_hosts(comm->coll);
    return hosts ? hosts->leaders.size : joined_spans_hosts(comm->local) ? comm->size : 1;
}

struct file_hints hints_default(const struct comm *comm)
{
    return (struct file_hints){.domain_bytes = 2 * MIB,
                               .aggregator_count =
                                   MIN(comm->size, AGGREGATORS_PER_HOST * host_count_of(comm)),
                               .permissions = DEFFILEMODE};
}

static void update_mode(enum hint_mode *mode, const struct info *info, const char *key)
{
    const char *value = info_get(info, key);
    for (size_t i = 0; value && i < COUNT_OF(mode_names); i++) {
        if (strcasecmp(value, mode_names[i]) == 0)
            *mode = (enum hint_mode)i;
    }
}

static void update_buffering(enum hint_mode *buffering, const struct info *info, const char *key)
{
    if (!info_get_bool(info, "collective_buffering", *buffering != HINT_DISABLE))
        *buffering = HINT_DISABLE;
    else if (*buffering == HINT_DISABLE)
        *buffering = HINT_AUTOMATIC;
    update_mode(buffering, info, key);
}

void hints_update(struct file_hints *hints, const struct info *info, int rank_count)
{
    for (size_t i = 0; i < COUNT_OF(buffering_keys); i++) {
        update_buffering(&hints->buffering[i], info, buffering_keys[i]);
        update_mode(&hints->sieving[i], info, sieving_keys[i]);
    }

    int64_t bytes = info_get_integer(info, "cb_buffer_size", 0);
    if (bytes >= LEAST_DOMAIN_BYTES)
        hints->domain_bytes = MIN(bytes, (int64_t)GIB);
    int64_t aggregators = info_get_integer(info, "cb_nodes", 0);
    if (aggregators > 0)
        hints->aggregator_count = (int)MIN(aggregators, rank_count);

    const char *permissions = info_get(info, "file_perm");
    char *end = NULL;
    long mode = permissions ? strtol(permissions, &end, 8) : -1;
    if (mode >= 0 && mode <= ACCESSPERMS && end != permissions && *end == '\0')
        hints->permissions = (mode_t)mode;
}

struct info *hints_report(const struct file_hints *hints, const char *file_name)
{
    struct info *info = info_create();
    info_set_bool(info, "collective_buffering",
                  hints->buffering[IO_READ] != HINT_DISABLE ||
                      hints->buffering[IO_WRITE] != HINT_DISABLE);
    info_set_integer(info, "cb_buffer_size", hints->domain_bytes);
    info_set_integer(info, "cb_nodes", hints->aggregator_count);
    for (size_t i = 0; i < COUNT_OF(buffering_keys); i++) {
        info_set(info, buffering_keys[i], mode_names[hints->buffering[i]]);
        info_set(info, sieving_keys[i], mode_names[hints->sieving[i]]);
    }
    if (strlen(file_name) < VALUE_LIMIT)
        info_set(info, "filename", file_name);
    info_set(info, "mpi_memory_alloc_kinds", MEMORY_KINDS);
    return info;
}
