/* Reading and writing in all their forms, and the file pointers. Offsets here count etypes. */
#ifndef IO_ACCESS_H
#define IO_ACCESS_H

#include "io/transfer.h"

enum positioning {
    AT_OFFSET,
    AT_POINTER,
    AT_SHARED_POINTER, /* in the order of the ranks, if the access is collective */
};

struct io_access {
    enum positioning positioning;
    bool is_collective;
    int64_t offset;
    struct transfer transfer; /* the caller gives the direction and the data */
};

/* Blocks if `request` is NULL, and then sets `transfer.data_done`. Otherwise the access may go on
 * in the background. `error` is this rank's verdict on the arguments. It fails this rank alone. */
enum error file_access(struct file *file, enum error error, struct io_access *access,
                       struct request **request);

enum seek_origin { SEEK_FROM_START, SEEK_FROM_POINTER, SEEK_FROM_END };

enum error file_seek(struct file *file, int64_t offset, enum seek_origin origin);

/* Collective, with `error` as in manipulate.h. */
enum error file_seek_shared(struct file *file, enum error error, int64_t offset,
                            enum seek_origin origin);

enum error file_tell(struct file *file, enum positioning pointer, int64_t *offset);

/* The position in the file of the etype at `offset`. */
enum error file_position_of(const struct file *file, int64_t offset, int64_t *position);

#endif
