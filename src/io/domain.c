#include "io/domain.h"

#include "io/range_lock.h"
#include "io/sieve.h"

void extent_list_fill(struct extent_list *list, const struct file_view *view, size_t offset,
                      size_t end, int64_t origin)
{
    size_t limit = MIN(end - offset, EXTENT_DATA_LIMIT);
    size_t bytes = 0;
    size_t count = 0;
    while (bytes < limit && count < EXTENT_LIMIT) {
        struct run runs[512];
        size_t room = MIN(COUNT_OF(runs), EXTENT_LIMIT - count);
        size_t listed = view_runs(view, offset + bytes, limit - bytes, runs, room);
        for (size_t i = 0; i < listed; i++) {
            list->extents[count++] =
                (struct file_extent){(uint32_t)(runs[i].offset - origin), (uint32_t)runs[i].bytes};
            bytes += runs[i].bytes;
        }
    }
    list->extent_count = (uint32_t)count;
    list->data_bytes = (uint32_t)bytes;
    list->is_last = offset + bytes == end;
}

void domain_init(struct file_domain *domain, struct storage *storage,
                 const struct transfer *transfer, size_t capacity)
{
    *domain = (struct file_domain){
        .storage = storage,
        .bytes = memory_allocate(capacity),
        .may_sieve = transfer->may_sieve,
        .written = transfer->direction == IO_WRITE ? memory_zeroed(capacity, 1) : NULL};
}

void domain_destroy(struct file_domain *domain)
{
    free(domain->bytes);
    free(domain->written);
}

/* Finds the next bytes from `*end` on that were taken and have no gap. */
static bool next_stretch(const struct file_domain *domain, size_t *start, size_t *end)
{
    const char *written = domain->written;
    const char *first = memchr(written + *end, true, domain->length - *end);
    if (!first)
        return false;
    *start = (size_t)(first - written);
    const char *gap = memchr(first, false, domain->length - *start);
    *end = gap ? (size_t)(gap - written) : domain->length;
    return true;
}

static int write_range(struct file_domain *domain, char *bytes, size_t start, size_t end)
{
    size_t moved;
    return range_write(domain->storage, domain->origin + (int64_t)start, bytes, end - start,
                       &moved);
}

/* Data sieving, as in sieve.h, of a range that starts and ends with a stretch. */
static int sieve_range(struct file_domain *domain, size_t start, size_t end)
{
    char *merged = memory_allocate(end - start);
    size_t got;
    int failure = storage_move(domain->storage, IO_READ, domain->origin + (int64_t)start, merged,
                               end - start, &got);
    memset(merged + got, 0, end - start - got);
    for (size_t from, to = start; to < end && next_stretch(domain, &from, &to);)
        memory_copy(merged + (from - start), domain->bytes + from, to - from);
    if (!failure)
        failure = write_range(domain, merged, start, end);
    free(merged);
    return failure;
}

static int write_stretches(struct file_domain *domain)
{
    bool sieves = domain->may_sieve && range_may_rewrite_gaps(domain->storage);
    size_t next_start = 0;
    size_t next_end = 0;
    int failure = 0;
    for (bool has_next = next_stretch(domain, &next_start, &next_end); has_next && !failure;) {
        size_t start = next_start;
        size_t end = next_end;
        bool has_gaps = false;
        while ((has_next = next_stretch(domain, &next_start, &next_end)) && sieves &&
               sieve_pays(domain->storage, end - start, next_start - end, next_end - next_start)) {
            end = next_end;
            has_gaps = true;
        }
        failure = has_gaps ? sieve_range(domain, start, end)
                           : write_range(domain, domain->bytes + start, start, end);
    }
    return failure;
}

static int64_t domain_end(const struct file_domain *domain)
{
    return domain->origin + (int64_t)domain->length;
}

int domain_read(struct file_domain *domain)
{
    struct storage *storage = domain->storage;
    int failure =
        storage->needs_locks ? range_lock(storage, IO_READ, domain->origin, domain_end(domain)) : 0;
    if (!failure)
        failure = storage_move(storage, IO_READ, domain->origin, domain->bytes, domain->length,
                               &domain->length);
    if (storage->needs_locks)
        range_unlock(storage);
    if (failure)
        domain->length = 0;
    return failure;
}

int domain_write(struct file_domain *domain)
{
    struct storage *storage = domain->storage;
    int failure = 0;
    if (storage->needs_locks)
        failure = range_lock(storage, IO_WRITE, domain->origin, domain_end(domain));
    else if (storage->locks_writes)
        range_guard(storage, domain->may_sieve, domain->origin, domain_end(domain));
    if (!failure)
        failure = write_stretches(domain);
    if (storage->needs_locks || storage->locks_writes)
        range_unlock(storage);
    memset(domain->written, false, domain->length);
    return failure;
}

size_t domain_gather(const struct file_domain *domain, struct extent_list *list)
{
    char *data = extent_list_data(list);
    size_t given = 0;
    for (size_t i = 0; i < list->extent_count && list->extents[i].offset < domain->length; i++) {
        struct file_extent extent = list->extents[i];
        size_t bytes = MIN(extent.bytes, domain->length - extent.offset);
        memory_copy(data + given, domain->bytes + extent.offset, bytes);
        given += bytes;
    }
    return given;
}

void domain_scatter(struct file_domain *domain, struct extent_list *list)
{
    const char *data = extent_list_data(list);
    for (size_t i = 0; i < list->extent_count; i++) {
        struct file_extent extent = list->extents[i];
        assert((size_t)extent.offset + extent.bytes <= domain->length);
        memory_copy(domain->bytes + extent.offset, data, extent.bytes);
        memset(domain->written + extent.offset, true, extent.bytes);
        data += extent.bytes;
    }
}
