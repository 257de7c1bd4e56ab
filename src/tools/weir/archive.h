/* The latest copy of each rank, as the report's writer keeps them: the first in memory, and the
 * rest in a file with no name. If the disk refuses, those stay in memory too. */
#ifndef TOOLS_WEIR_ARCHIVE_H
#define TOOLS_WEIR_ARCHIVE_H

#include "os/disk.h"
#include "watch/rank_copy.h"

enum { ARCHIVE_MEMORY_BYTES = 16 * MIB };

struct archive {
    int rank_count;
    struct archive_entry *entries; /* by rank */
    size_t memory_bytes;
    struct disk *disk;
    uint64_t disk_used_bytes, disk_bytes;
};

/* The folder's name is not copied. */
void archive_open(struct archive *archive, int rank_count, const char *folder);
void archive_close(struct archive *archive);

/* Replaces the rank's copy, unless that came later. `arrived_ns` is 0 for a rank of this host. */
void archive_put(struct archive *archive, int rank, struct packed_copy copy, int64_t arrived_ns);

/* As rank_copy_unpack() leaves it, with the status's `arrived_ns` set. */
void archive_get(const struct archive *archive, int rank, struct rank_copy *copy);

#endif
