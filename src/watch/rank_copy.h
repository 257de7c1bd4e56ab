/* All that tools may know of a rank, in the form in which it travels between hosts and is kept for
 * the report. Packed, it takes a few KiB. */
#ifndef WATCH_RANK_COPY_H
#define WATCH_RANK_COPY_H

#include "base/sparse.h"
#include "watch/profile.h"
#include "watch/rank_status.h"
#include "watch/sample.h"

struct rank_copy {
    struct rank_status status;
    struct rank_sample sample;
    struct profile profile;
};

enum { PACKED_COPY_LIMIT_BYTES = SPARSE_LIMIT_BYTES(sizeof(struct rank_copy)) };

struct packed_copy {
    void *data;
    size_t bytes;
};

/* Reads a rank's parts, which it may be writing. With a `profile`, the sample's stacks are left
 * out. The caller frees the data. */
struct packed_copy rank_copy_pack(const struct rank_status *status,
                                  const struct rank_sample *sample, const struct profile *profile,
                                  int process_count);

/* False, and as if of a rank that has not started, if it is malformed. The result is to be read as
 * shared memory is, with rank_status_read() and its like. */
bool rank_copy_unpack(struct packed_copy packed, struct rank_copy *copy);

#endif
