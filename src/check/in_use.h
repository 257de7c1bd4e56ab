/* The buffers that operations are using, and the rules for them (MPI 4.1, 3.7.2): what one writes,
 * no other may touch, and the program may change none. Overlaps are found to the byte. */
#ifndef CHECK_IN_USE_H
#define CHECK_IN_USE_H

#include "check/site.h"
#include "check/touch.h"
#include "type/buffer.h"

enum use_flag {
    USE_WRITES = 1 << 0,
    USE_PENDING = 1 << 1, /* the program runs meanwhile, so look for changes if it only reads */
};

/* All zeros is one that has not begun. The fields are in_use.c's own. */
struct buffer_use {
    const struct check_site *site;
    struct buffer data;
    unsigned flags;
    uintptr_t low, high;
    struct buffer_use *left, *right;
    uintptr_t highest; /* in this subtree */
    struct run *runs;  /* by address; NULL until they are needed */
    size_t run_count;
    bool has_checksum;
    uint64_t checksum;
    struct touch_watch watch;
};

/* It must not move until it ends. Where the effort is too great, this does less, or nothing. */
void use_begin(struct buffer_use *use, const struct check_site *site, const struct buffer *data,
               unsigned flags);

/* The second is for an operation whose end the program will never know of. */
void use_end(struct buffer_use *use);
void use_abandon(struct buffer_use *use);

/* A change to memory that a pending operation writes would be lost under the data. So the operation
 * gets a stand-in, with the same contents, which is copied back in the end. */
struct stand_in {
    const struct check_site *site;
    char *original, *memory; /* the second is NULL if there is none */
    size_t bytes;
};

/* Returns what the operation should use, which is `data` itself unless it is short and dense. */
struct buffer stand_in_begin(struct stand_in *stand_in, const struct check_site *site,
                             const struct buffer *data);
void stand_in_end(struct stand_in *stand_in, size_t written_bytes);

/* Forgets the uses that never ended. */
void uses_stop(void);

#endif
