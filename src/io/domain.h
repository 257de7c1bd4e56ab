/* A domain is a stretch of a file that one rank reads or writes for all, in few system calls. The
 * other ranks send it parcels: lists of pieces of the stretch, with their data if they write. */
#ifndef IO_DOMAIN_H
#define IO_DOMAIN_H

#include "io/transfer.h"

enum { PARCEL_PIECE_LIMIT = 1 << 14, PARCEL_DATA_LIMIT = 1 << 18 };

struct piece {
    uint32_t offset, bytes; /* within the domain */
};

/* The data follows the last piece. */
struct parcel {
    uint32_t piece_count, data_bytes;
    uint32_t is_last; /* from its sender to this domain */
    struct piece pieces[];
};

#define PARCEL_BYTES                                                                               \
    (sizeof(struct parcel) + PARCEL_PIECE_LIMIT * sizeof(struct piece) + PARCEL_DATA_LIMIT)

static inline char *parcel_data(struct parcel *parcel)
{
    return (char *)&parcel->pieces[parcel->piece_count];
}

/* Lists as much of the view from `offset` to `end` as fits. It must lie in the domain that starts
 * at position `origin`. */
void parcel_fill(struct parcel *parcel, const struct view *view, size_t offset, size_t end,
                 int64_t origin);

/* Calls that return an int give 0 or an errno value. */
struct domain {
    struct storage *storage;
    int64_t origin;
    size_t length;
    char *bytes;
    char *written; /* for each byte, whether a parcel has brought it */
};

void domain_init(struct domain *domain, struct storage *storage, enum io_direction direction,
                 size_t capacity);
void domain_destroy(struct domain *domain);

/* Reads the stretch, and cuts `length` short if the file ends there. */
int domain_load(struct domain *domain);

/* Fills in the parcel's data, as far as the file goes; returns how much that is. */
size_t domain_give(const struct domain *domain, struct parcel *parcel);

void domain_take(struct domain *domain, struct parcel *parcel);

/* Writes the bytes that were taken, and no others. */
int domain_store(struct domain *domain);

#endif
