/* An open MPI file. manipulate.h opens and closes it, and access.h moves its data. */
#ifndef IO_FILE_H
#define IO_FILE_H

#include "io/hints.h"
#include "io/shared_pointer.h"
#include "io/view.h"

enum file_mode {
    FILE_READ_ONLY = 1 << 0,
    FILE_WRITE_ONLY = 1 << 1,
    FILE_READ_WRITE = 1 << 2,
    FILE_CREATE = 1 << 3,
    FILE_EXCLUSIVE = 1 << 4,
    FILE_DELETE_ON_CLOSE = 1 << 5,
    FILE_UNIQUE_OPEN = 1 << 6,
    FILE_APPEND = 1 << 7,
    FILE_SEQUENTIAL = 1 << 8,
};

/* A split collective between its two calls. api/ fills it in. */
struct split_collective {
    struct request *request; /* NULL if none has begun */
    const char *begun_by;
    unsigned form;
};

struct file {
    struct error_scope scope; /* has the index */
    struct comm *comm;        /* private */
    struct storage storage;
    unsigned mode;
    bool is_atomic;
    struct file_hints hints;
    struct file_view view;

    /* The individual and the shared file pointer, as offsets in the view. */
    size_t pointer;
    struct shared_pointer shared_pointer;

    size_t background_count; /* transfers that the worker has: see background.h */

    /* Collective accesses run one at a time, in order: see two_phase.h. */
    struct list collectives;
    struct hook hook;

    struct split_collective split;
};

extern struct table file_table;

/* NULL if there is none. */
struct file *file_at(uint32_t index);

enum error file_size(const struct file *file, int64_t *size);

/* Fails if the file's mode forbids moving data that way. */
enum error file_check_direction(const struct file *file, enum io_direction direction);

/* Whether its hints and its file system allow data sieving. */
bool file_may_sieve(const struct file *file, enum io_direction direction);

/* Fails for a sequential file, which has only the shared pointer. */
enum error file_check_seekable(const struct file *file);

/* Finishes what goes on in the background and forgets the files that are still open, when their
 * engine is about to stop. */
void files_stop(void);

#endif
