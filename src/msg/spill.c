#include "msg/spill.h"

#include "base/error.h"
#include "type/buffer.h"

#define NO_BLOCK UINT64_MAX

enum { LEAST_PAGES = 4, GROWTH_LIMIT_BLOCKS = 1024 };

/* A block opens with the count of its pieces; a free one, with the next free block. */
typedef uint64_t block_header;

static size_t block_bytes(const struct spill *spill)
{
    return (size_t)1 << spill->block_shift;
}

void spill_init(struct spill *spill, struct disk *disk, size_t block_size, size_t cache_bytes,
                size_t limit_bytes)
{
    size_t pages = MAX(cache_bytes / block_size, LEAST_PAGES);
    *spill = (struct spill){.disk = disk,
                            .block_shift = (unsigned)__builtin_ctzll(block_size),
                            .page_count = (int)MIN(pages, SPILL_PAGE_LIMIT),
                            .limit_blocks = limit_bytes / block_size,
                            .free_block = NO_BLOCK};
    spill->recent = spill->pages;
    for (int i = 0; i < spill->page_count; i++)
        spill->pages[i].block = NO_BLOCK;
}

void spill_destroy(struct spill *spill)
{
    for (int i = 0; i < spill->page_count; i++) {
        free(spill->pages[i].bytes);
        spill->pages[i] = (struct spill_page){.block = NO_BLOCK};
    }
}

size_t spill_piece_limit(const struct spill *spill)
{
    return block_bytes(spill) - sizeof(block_header);
}

size_t spill_cache_bytes(const struct spill *spill)
{
    return (size_t)spill->page_count << spill->block_shift;
}

uint64_t spill_used_bytes(const struct spill *spill)
{
    return spill->used_blocks << spill->block_shift;
}

uint64_t spill_peak_bytes(const struct spill *spill)
{
    return spill->peak_blocks << spill->block_shift;
}

/* The cache. */

static void check_disk(const struct spill *spill, int error)
{
    if (error)
        fatal("the spill file in %s failed: %s; set WEIR_SPILL_FOLDER to a sound disk",
              spill->disk->folder, strerror(error));
}

static NOINLINE struct spill_page *find_page(struct spill *spill, uint64_t block, bool fresh)
{
    struct spill_page *page = spill->pages;
    for (int i = 0; i < spill->page_count && page->block != block; i++)
        if (spill->pages[i].block == block || spill->pages[i].used_at < page->used_at)
            page = &spill->pages[i];
    if (page->block != block) {
        struct disk *disk = spill->disk;
        size_t bytes = block_bytes(spill);
        if (!page->bytes)
            page->bytes = memory_zeroed(1, bytes);
        if (page->dirty)
            check_disk(spill, disk->write(disk, page->block * bytes, page->bytes, bytes));
        if (!fresh)
            check_disk(spill, disk->read(disk, block * bytes, page->bytes, bytes));
        page->block = block;
        page->dirty = false;
    }
    page->used_at = ++spill->clock;
    return spill->recent = page;
}

static inline struct spill_page *page_of(struct spill *spill, spill_address address)
{
    uint64_t block = address >> spill->block_shift;
    return spill->recent->block == block ? spill->recent : find_page(spill, block, false);
}

const void *spill_view(struct spill *spill, spill_address address)
{
    return page_of(spill, address)->bytes + (address & (block_bytes(spill) - 1));
}

void *spill_modify(struct spill *spill, spill_address address)
{
    struct spill_page *page = page_of(spill, address);
    page->dirty = true;
    return page->bytes + (address & (block_bytes(spill) - 1));
}

static block_header *header_of(struct spill *spill, spill_address address)
{
    return spill_modify(spill, address & ~(uint64_t)(block_bytes(spill) - 1));
}

/* Blocks. */

static bool has_blocks(struct spill *spill, uint64_t count)
{
    uint64_t needed = spill->used_blocks + spill->promised_blocks + count;
    if (needed <= spill->file_blocks)
        return true;
    spill->failure = SPILL_AT_LIMIT;
    if (needed > spill->limit_blocks)
        return false;
    /* Grow in strides, but when the disk is nearly full, take just what is needed. */
    uint64_t blocks = MIN(needed + MIN(needed, GROWTH_LIMIT_BLOCKS), spill->limit_blocks);
    if (spill->disk->resize(spill->disk, blocks << spill->block_shift) != 0) {
        blocks = needed;
        spill->failure = spill->disk->resize(spill->disk, blocks << spill->block_shift);
        if (spill->failure)
            return false;
    }
    spill->failure = 0;
    spill->file_blocks = blocks;
    return true;
}

static void open_block(struct spill *spill)
{
    uint64_t block = spill->free_block;
    if (block == NO_BLOCK)
        block = spill->top_block++;
    else
        check_disk(spill, spill->disk->read(spill->disk, block << spill->block_shift,
                                            &spill->free_block, sizeof(block_header)));
    spill->used_blocks++;
    spill->peak_blocks = MAX(spill->peak_blocks, spill->used_blocks);
    find_page(spill, block, true);
    spill->next = (block << spill->block_shift) + sizeof(block_header);
    spill->left_bytes = spill_piece_limit(spill);
    *header_of(spill, spill->next) = 0;
}

static void free_block(struct spill *spill, struct spill_page *page)
{
    uint64_t block = page->block;
    *page = (struct spill_page){.bytes = page->bytes, .block = NO_BLOCK};
    if (spill->next >> spill->block_shift == block)
        spill->left_bytes = 0;
    if (--spill->used_blocks == 0) {
        spill->top_block = 0;
        spill->free_block = NO_BLOCK;
        return;
    }
    check_disk(spill, spill->disk->write(spill->disk, block << spill->block_shift,
                                         &spill->free_block, sizeof(block_header)));
    spill->free_block = block;
}

void spill_trim(struct spill *spill)
{
    if (spill->file_blocks == 0 || spill->used_blocks + spill->promised_blocks > 0)
        return;
    check_disk(spill, spill->disk->resize(spill->disk, 0));
    spill->file_blocks = 0;
    spill_destroy(spill);
}

/* Pieces. */

static spill_address cut(struct spill *spill, size_t bytes)
{
    spill_address address = spill->next;
    size_t span = round_up(bytes, sizeof(uint64_t));
    spill->next += span;
    spill->left_bytes -= span;
    ++*header_of(spill, address);
    return address;
}

spill_address spill_allocate(struct spill *spill, size_t bytes)
{
    assert(bytes > 0 && bytes <= spill_piece_limit(spill));
    if (bytes > spill->left_bytes) {
        if (!has_blocks(spill, 1))
            return 0;
        open_block(spill);
    }
    return cut(spill, bytes);
}

void spill_free(struct spill *spill, spill_address address)
{
    if (--*header_of(spill, address) == 0)
        free_block(spill, spill->recent);
}

/* Blobs. Each piece but the last fills its block, which is what lets their number be foretold. */

struct piece {
    spill_address next;
    uint64_t bytes;
    char data[];
};

static uint64_t blocks_for(const struct spill *spill, uint64_t bytes)
{
    size_t per_block = spill_piece_limit(spill) - sizeof(struct piece);
    return bytes <= per_block ? bytes > 0 : (bytes - 1) / per_block + 1;
}

bool spill_has_room(struct spill *spill, uint64_t bytes)
{
    return has_blocks(spill, blocks_for(spill, bytes) + 1);
}

bool blob_begin(struct spill *spill, struct blob_writer *writer, uint64_t bytes)
{
    uint64_t blocks = blocks_for(spill, bytes);
    if (!has_blocks(spill, blocks))
        return false;
    spill->promised_blocks += blocks;
    *writer = (struct blob_writer){.unallocated_bytes = bytes, .promised_blocks = blocks};
    return true;
}

static void add_piece(struct spill *spill, struct blob_writer *writer)
{
    if (spill->left_bytes <= sizeof(struct piece)) {
        writer->promised_blocks--;
        spill->promised_blocks--;
        open_block(spill);
    }
    size_t bytes = MIN(writer->unallocated_bytes, spill->left_bytes - sizeof(struct piece));
    spill_address address = cut(spill, sizeof(struct piece) + bytes);
    if (writer->last)
        ((struct piece *)spill_modify(spill, writer->last))->next = address;
    else
        writer->first = address;
    *(struct piece *)spill_modify(spill, address) = (struct piece){.bytes = bytes};
    writer->last = address;
    writer->unallocated_bytes -= bytes;
    writer->last_bytes = bytes;
    writer->last_filled_bytes = 0;
}

void blob_append(struct spill *spill, struct blob_writer *writer, const void *from, size_t bytes)
{
    for (size_t done = 0, step; done < bytes; done += step) {
        if (writer->last_filled_bytes == writer->last_bytes)
            add_piece(spill, writer);
        step = MIN(bytes - done, writer->last_bytes - writer->last_filled_bytes);
        struct piece *piece = spill_modify(spill, writer->last);
        memory_copy(piece->data + writer->last_filled_bytes, (const char *)from + done, step);
        writer->last_filled_bytes += step;
    }
}

spill_address blob_end(struct spill *spill, struct blob_writer *writer)
{
    spill->promised_blocks -= writer->promised_blocks;
    writer->promised_blocks = 0;
    return writer->first;
}

void blob_take(struct spill *spill, spill_address blob, const struct buffer *to, size_t bytes)
{
    for (size_t done = 0; blob;) {
        const struct piece *piece = spill_view(spill, blob);
        spill_address next = piece->next;
        size_t step = MIN(bytes - done, piece->bytes);
        if (step > 0)
            buffer_write(to, done, piece->data, step);
        done += step;
        spill_free(spill, blob);
        blob = next;
    }
}
