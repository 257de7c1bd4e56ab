/* Moving one rank's data between memory and its view, with no help from other ranks. */
#ifndef IO_TRANSFER_H
#define IO_TRANSFER_H

#include "io/file.h"

struct transfer {
    enum io_direction direction;
    const void *array;
    struct datatype *type;
    struct buffer data; /* the same array */

    size_t offset, bytes; /* in the view */
    bool may_sieve;

    /* How much has moved, as memory and as the view measure it. */
    size_t data_done, view_done;
};

/* Works in pieces of bounded size, but for a user's representation in atomic mode. Only a read that
 * meets the end of the file does less than all without an error. But for a user's representation,
 * it needs no lock on the library. */
enum error transfer_run(struct file *file, struct transfer *transfer);

#endif
