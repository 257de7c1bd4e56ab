#include "io/domain.h"

void parcel_fill(struct parcel *parcel, const struct view *view, size_t offset, size_t end,
                 int64_t origin)
{
    size_t limit = MIN(end - offset, PARCEL_DATA_LIMIT);
    size_t bytes = 0;
    size_t count = 0;
    while (bytes < limit && count < PARCEL_PIECE_LIMIT) {
        struct run runs[512];
        size_t room = MIN(COUNT_OF(runs), PARCEL_PIECE_LIMIT - count);
        size_t listed = view_runs(view, offset + bytes, limit - bytes, runs, room);
        for (size_t i = 0; i < listed; i++) {
            parcel->pieces[count++] =
                (struct piece){(uint32_t)(runs[i].offset - origin), (uint32_t)runs[i].bytes};
            bytes += runs[i].bytes;
        }
    }
    parcel->piece_count = (uint32_t)count;
    parcel->data_bytes = (uint32_t)bytes;
    parcel->is_last = offset + bytes == end;
}

void domain_init(struct domain *domain, struct storage *storage, enum io_direction direction,
                 size_t capacity)
{
    *domain = (struct domain){.storage = storage,
                              .bytes = memory_allocate(capacity),
                              .written = direction == IO_WRITE ? memory_zeroed(capacity, 1) : NULL};
}

void domain_destroy(struct domain *domain)
{
    free(domain->bytes);
    free(domain->written);
}

static int write_stretches(struct domain *domain)
{
    const char *limit = domain->written + domain->length;
    const char *end = domain->written;
    const char *start;
    int failure = 0;
    while (!failure && (start = memchr(end, true, (size_t)(limit - end)))) {
        end = memchr(start, false, (size_t)(limit - start));
        end = end ? end : limit;
        ptrdiff_t offset = start - domain->written;
        size_t moved;
        failure = storage_move(domain->storage, IO_WRITE, domain->origin + offset,
                               domain->bytes + offset, (size_t)(end - start), &moved);
    }
    return failure;
}

static int domain_move(struct domain *domain, enum io_direction direction)
{
    struct storage *storage = domain->storage;
    int failure = storage->needs_locks
                      ? storage_lock(storage, direction, domain->origin, (int64_t)domain->length)
                      : 0;
    if (!failure && direction == IO_READ)
        failure = storage_move(storage, IO_READ, domain->origin, domain->bytes, domain->length,
                               &domain->length);
    else if (!failure)
        failure = write_stretches(domain);
    if (storage->needs_locks)
        storage_unlock(storage);
    return failure;
}

int domain_load(struct domain *domain)
{
    int failure = domain_move(domain, IO_READ);
    if (failure)
        domain->length = 0;
    return failure;
}

int domain_store(struct domain *domain)
{
    int failure = domain_move(domain, IO_WRITE);
    memset(domain->written, false, domain->length);
    return failure;
}

size_t domain_give(const struct domain *domain, struct parcel *parcel)
{
    char *data = parcel_data(parcel);
    size_t given = 0;
    for (size_t i = 0; i < parcel->piece_count && parcel->pieces[i].offset < domain->length; i++) {
        struct piece piece = parcel->pieces[i];
        size_t bytes = MIN(piece.bytes, domain->length - piece.offset);
        memory_copy(data + given, domain->bytes + piece.offset, bytes);
        given += bytes;
    }
    return given;
}

void domain_take(struct domain *domain, struct parcel *parcel)
{
    const char *data = parcel_data(parcel);
    for (size_t i = 0; i < parcel->piece_count; i++) {
        struct piece piece = parcel->pieces[i];
        assert((size_t)piece.offset + piece.bytes <= domain->length);
        memory_copy(domain->bytes + piece.offset, data, piece.bytes);
        memset(domain->written + piece.offset, true, piece.bytes);
        data += piece.bytes;
    }
}
