/* The spill: a heap on disk, behind a small cache of its blocks.
 *
 * Pieces are cut from one block after another, so what arrives together is written together, and a
 * block is reused when its last piece is freed. Memory holds nothing that grows with the heap: even
 * the list of free blocks is kept in them. Disk space is taken before it is promised, so a full
 * disk shows as a refused allocation, never as a lost write. */
#ifndef MSG_SPILL_H
#define MSG_SPILL_H

#include "os/disk.h"

/* 0 is no address. */
typedef uint64_t spill_address;

enum { SPILL_PAGE_LIMIT = 32 };

struct spill_page {
    char *bytes;
    uint64_t block, used_at;
    bool dirty;
};

struct spill {
    struct disk *disk;
    unsigned block_shift;
    int page_count;
    struct spill_page *recent, pages[SPILL_PAGE_LIMIT];
    uint64_t clock;

    uint64_t limit_blocks, file_blocks; /* allowed, and taken from the disk */
    uint64_t top_block;                 /* those from here up have never been used */
    uint64_t free_block;                /* the head of the list */
    uint64_t used_blocks, peak_blocks, promised_blocks;
    spill_address next; /* where the next piece is cut */
    size_t left_bytes;  /* in that block */
    int failure;        /* of the latest attempt to grow: an errno value, or SPILL_AT_LIMIT */
};

enum { SPILL_AT_LIMIT = -1 };

/* `block_bytes` is a power of two. Takes no memory or disk until it is used. */
void spill_init(struct spill *spill, struct disk *disk, size_t block_bytes, size_t cache_bytes,
                size_t limit_bytes);
void spill_destroy(struct spill *spill);

size_t spill_piece_limit(const struct spill *spill);
size_t spill_cache_bytes(const struct spill *spill);
uint64_t spill_used_bytes(const struct spill *spill);
uint64_t spill_peak_bytes(const struct spill *spill);

/* Whether this much more could be stored now. If not, `failure` says why. */
bool spill_has_room(struct spill *spill, uint64_t bytes);

/* Gives the disk space back, if the spill is empty. */
void spill_trim(struct spill *spill);

/* 0 if there is no room. The piece is not cleared. */
spill_address spill_allocate(struct spill *spill, size_t bytes);
void spill_free(struct spill *spill, spill_address address);

/* The pointer is good until the next call on the spill. An I/O error ends the job. */
const void *spill_view(struct spill *spill, spill_address address);
void *spill_modify(struct spill *spill, spill_address address);

/* A payload of any size is a chain of pieces, written once from front to back. */
struct blob_writer {
    spill_address first, last;
    uint64_t unallocated_bytes, promised_blocks;
    size_t last_bytes, last_filled_bytes;
};

/* False if there is no room. After true, appending `bytes` in all cannot fail. */
bool blob_begin(struct spill *spill, struct blob_writer *writer, uint64_t bytes);
void blob_append(struct spill *spill, struct blob_writer *writer, const void *from, size_t bytes);

/* Returns the blob, whole or not; 0 if it is empty. */
spill_address blob_end(struct spill *spill, struct blob_writer *writer);

/* Copies up to `bytes` from the blob's start into `to`, and frees it all. */
struct buffer;
void blob_take(struct spill *spill, spill_address blob, const struct buffer *to, size_t bytes);

#endif
