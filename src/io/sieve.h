/* Moving bytes that lie together in memory to or from their pieces in a view, by data sieving:
 * small pieces that lie close are moved as one stretch, gaps and all.
 *
 * A write reads the stretch, puts its pieces in, and writes it back. That would undo whatever
 * others wrote to the gaps meanwhile, so it happens only where every write holds a lock on its
 * range (see `can_rewrite_gaps` in storage.h). A stretch ends with a piece, so the file grows no
 * further than the pieces would make it. */
#ifndef IO_SIEVE_H
#define IO_SIEVE_H

#include "io/view.h"

struct sieve {
    struct storage *storage;
    const struct file_view *view;
    enum io_direction direction;
    bool is_enabled;  /* else each piece takes a system call */
    bool takes_locks; /* for a batch of pieces at a time, which only a write does */
    char *buffer;     /* NULL at first; free it afterwards */
};

/* Moves `bytes` of the view from `offset` on, with the results of storage_move(). */
int sieve_move(struct sieve *sieve, size_t offset, char *memory, size_t bytes, size_t *moved);

/* Whether a stretch of `span` bytes should take in the gap and the piece that follow it. */
bool sieve_pays(const struct storage *storage, size_t span, size_t gap, size_t piece);

#endif
