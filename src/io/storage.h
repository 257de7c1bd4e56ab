/* An open POSIX file. Calls that return an int give 0 or an errno value, which is easy to pass to
 * other ranks; storage_error() makes an MPI error of it. */
#ifndef IO_STORAGE_H
#define IO_STORAGE_H

#include "base/error.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>

enum { PAGE_BYTES = 4096, WRITE_BEHIND_BYTES = 1 << 20 };

enum io_direction { IO_READ, IO_WRITE };

/* No byte of a file lies past this, which leaves sums of offsets room not to overflow. */
#define FILE_OFFSET_LIMIT (INT64_C(1) << 62)

struct storage {
    int descriptor;    /* -1 when closed */
    char *name;        /* as the program gave it */
    char *path;        /* absolute, so that changing folder does not lose it */
    atomic_bool dirty; /* written since the last sync, perhaps by the worker */

    /* The rest, but for the last two, is settled as the file opens. */
    bool is_readable;
    bool is_local; /* on a file system of this host's own */

    /* An NFS client trusts its cache unless it takes a lock, and writes back whole pages. */
    bool needs_locks;

    /* On a local file system that grants locks, every write holds its range, whatever its handle,
     * view or hints. Elsewhere locks are dear, and some mounts keep them within each host. */
    bool locks_writes;
    bool can_rewrite_gaps; /* the file is readable, and all its ranks lock their writes */

    /* range_lock.c's. Threads share the descriptor's locks, so they take turns by the mutex. */
    struct {
        pthread_mutex_t mutex;
        bool is_unguarded; /* the write under way could not have its lock */
        bool has_told;     /* of a long wait */
    } lock;

    /* The latest run of consecutive writes, less what is on its way. Under the same mutex. */
    struct write_behind {
        bool is_wanted;
        int64_t start, end;
    } behind;
};

/* `name` may start with a file system's prefix, such as "ufs:". */
void storage_init(struct storage *storage, const char *name);
void storage_destroy(struct storage *storage);

int storage_open(struct storage *storage, int flags, mode_t permissions);
int storage_close(struct storage *storage);
int storage_delete(const struct storage *storage);
int storage_sync(struct storage *storage);
int storage_size(const struct storage *storage, int64_t *size);
int storage_resize(struct storage *storage, int64_t size);
int storage_reserve(struct storage *storage, int64_t size);

/* Carries on after short transfers. `*moved` is less than `bytes` only after a failure, or for a
 * read that met the end of the file. */
int storage_move(struct storage *storage, enum io_direction direction, int64_t offset, void *memory,
                 size_t bytes, size_t *moved);

/* Call after a write. Closing syncs, so the device may as well take each long run while the next is
 * copied. Anything written over earlier bytes stays in the cache, since it may change again. */
void storage_write_behind(struct storage *storage, int64_t offset, size_t bytes);

/* The name, fit for a message; free it afterwards. */
char *storage_printable_name(const struct storage *storage);

/* OK for 0. `action` completes "could not", as in "write to". */
enum error storage_error(const struct storage *storage, int failure, const char *action);

static inline const char *direction_action(enum io_direction direction)
{
    return direction == IO_READ ? "read" : "write to";
}

#endif
