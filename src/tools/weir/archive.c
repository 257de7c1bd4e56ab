#include "tools/weir/archive.h"

#include "base/memory.h"

enum { DISK_STEP_BYTES = 4 * MIB };

struct archive_entry {
    void *memory; /* NULL if it is on disk */
    uint64_t offset;
    uint32_t bytes, disk_room_bytes;
    int64_t arrived_ns;
};

void archive_open(struct archive *archive, int rank_count, const char *folder)
{
    *archive =
        (struct archive){rank_count, memory_zeroed((size_t)rank_count, sizeof *archive->entries),
                         .disk = disk_open(folder)};
}

void archive_close(struct archive *archive)
{
    for (int rank = 0; rank < archive->rank_count; rank++)
        free(archive->entries[rank].memory);
    free(archive->entries);
    archive->disk->close(archive->disk);
}

/* A copy grows as its job runs. Each move gives it half as much again, so the places that it has
 * left add up to at most twice its own. */
static bool find_room_on_disk(struct archive *archive, struct archive_entry *entry)
{
    if (entry->bytes <= entry->disk_room_bytes)
        return true;
    uint32_t room_bytes = MAX(entry->bytes, entry->disk_room_bytes / 2 * 3);
    if (archive->disk_used_bytes + room_bytes > archive->disk_bytes) {
        if (archive->disk->resize(archive->disk, archive->disk_bytes + DISK_STEP_BYTES) != 0)
            return false;
        archive->disk_bytes += DISK_STEP_BYTES;
    }
    entry->offset = archive->disk_used_bytes;
    entry->disk_room_bytes = room_bytes;
    archive->disk_used_bytes += room_bytes;
    return true;
}

void archive_put(struct archive *archive, int rank, struct packed_copy copy, int64_t arrived_ns)
{
    if (rank < 0 || rank >= archive->rank_count || arrived_ns < archive->entries[rank].arrived_ns)
        return;
    struct archive_entry *entry = &archive->entries[rank];
    archive->memory_bytes -= entry->memory ? entry->bytes : 0;
    free(entry->memory);
    entry->memory = NULL;
    entry->bytes = (uint32_t)copy.bytes;
    entry->arrived_ns = arrived_ns;
    if (archive->memory_bytes + copy.bytes > ARCHIVE_MEMORY_BYTES &&
        find_room_on_disk(archive, entry) &&
        archive->disk->write(archive->disk, entry->offset, copy.data, copy.bytes) == 0)
        return;
    entry->memory = memory_duplicate(copy.data, copy.bytes);
    archive->memory_bytes += copy.bytes;
}

void archive_get(const struct archive *archive, int rank, struct rank_copy *copy)
{
    const struct archive_entry *entry = &archive->entries[rank];
    void *from_disk = entry->memory ? NULL : memory_allocate(entry->bytes);
    bool is_lost = from_disk &&
                   archive->disk->read(archive->disk, entry->offset, from_disk, entry->bytes) != 0;
    rank_copy_unpack(
        (struct packed_copy){from_disk ? from_disk : entry->memory, is_lost ? 0 : entry->bytes},
        copy);
    copy->status.arrived_ns = entry->arrived_ns;
    free(from_disk);
}
