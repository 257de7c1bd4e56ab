/* A file domain is a stretch of a file that one aggregator reads or writes for all, in few system
 * calls. The other ranks send it their extents, as offset-length pairs, with their data if they
 * write. */
#ifndef IO_DOMAIN_H
#define IO_DOMAIN_H

#include "io/transfer.h"

enum { EXTENT_LIMIT = 1 << 14, EXTENT_DATA_LIMIT = 1 << 18 };

struct file_extent {
    uint32_t offset, bytes; /* within the domain */
};

/* The data follows the last extent. */
struct extent_list {
    uint32_t extent_count, data_bytes;
    uint32_t is_last; /* from its sender to this domain */
    struct file_extent extents[];
};

#define EXTENT_LIST_BYTES                                                                          \
    (sizeof(struct extent_list) + EXTENT_LIMIT * sizeof(struct file_extent) + EXTENT_DATA_LIMIT)

static inline char *extent_list_data(struct extent_list *list)
{
    return (char *)&list->extents[list->extent_count];
}

/* Lists as much of the view from `offset` to `end` as fits. It must lie in the domain that starts
 * at position `origin`. */
void extent_list_fill(struct extent_list *list, const struct file_view *view, size_t offset,
                      size_t end, int64_t origin);

/* Calls that return an int give 0 or an errno value. */
struct file_domain {
    struct storage *storage;
    bool may_sieve;
    int64_t origin;
    size_t length;
    char *bytes;
    char *written; /* for each byte, whether an extent list has brought it */
};

void domain_init(struct file_domain *domain, struct storage *storage,
                 const struct transfer *transfer, size_t capacity);
void domain_destroy(struct file_domain *domain);

/* Reads the stretch, and cuts `length` short if the file ends there. */
int domain_read(struct file_domain *domain);

/* Fills in the extent list's data, as far as the file goes; returns how much that is. */
size_t domain_gather(const struct file_domain *domain, struct extent_list *list);

void domain_scatter(struct file_domain *domain, struct extent_list *list);

/* Writes the bytes that were taken, and changes no others. */
int domain_write(struct file_domain *domain);

#endif
