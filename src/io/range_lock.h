/* Byte-range locks on a file, against other processes, other handles and this rank's other threads.
 *
 * Weir's holders only move data, so no wait for one can deadlock, and none needs to be in a hang
 * report. A thread holds one range of one file at a time, from `first` to a later `end`. */
#ifndef IO_RANGE_LOCK_H
#define IO_RANGE_LOCK_H

#include "io/storage.h"

/* Whether the file system grants locks on a file that is open for writing. */
bool range_locks_work(const struct storage *storage);

/* For atomic mode and NFS. Returns 0 or ENOLCK, and either way range_unlock() must follow. */
int range_lock(struct storage *storage, enum io_direction direction, int64_t first, int64_t end);

/* For any other write to a file that `locks_writes`. Writes that leave gaps alone share their
 * ranges. The program does not expect its own fcntl() locks to stop a write, so if one is in the
 * way, the write is left unguarded. Either way range_unlock() must follow. */
void range_guard(struct storage *storage, bool rewrites_gaps, int64_t first, int64_t end);

void range_unlock(struct storage *storage);

/* Whether the holder of a range may read gaps in it and write them back. */
static inline bool range_may_rewrite_gaps(const struct storage *storage)
{
    return storage->can_rewrite_gaps && !storage->lock.is_unguarded;
}

/* As storage_move(). An unguarded write is repeated if data sieving has undone it. */
int range_write(struct storage *storage, int64_t position, void *memory, size_t bytes,
                size_t *moved);

#endif
