#include "os/allocation.h"

#include "os/memcheck.h"
#include "os/stack.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

/* NOLINTBEGIN(performance-no-int-to-ptr): these addresses may belong to no object */

bool memory_ends_are_readable(uintptr_t low, uintptr_t high)
{
    char ends[2];
    struct iovec here = {ends, sizeof ends}, there[] = {{(void *)low, 1}, {(void *)(high - 1), 1}};
    ssize_t bytes = process_vm_readv(getpid(), &here, 1, there, COUNT_OF(there), 0);
    return bytes == sizeof ends || (bytes < 0 && errno != EFAULT);
}

/* glibc has no call that finds a block from inside, and its malloc() cannot be replaced once the
 * program runs. But the two words ahead of each block have kept their form since the 1990s. */
struct chunk_header {
    size_t previous_size, size_and_flags;
};

enum { PREVIOUS_IN_USE = 1, MAPPED = 2, CHUNK_ALIGNMENT = 16 };
enum { WALKED_CHUNK_LIMIT = 1 << 16, SEARCHED_PAGES = 512, START_BRK_FIELD = 47 };

static bool malloc_is_glibc(void)
{
    struct mapped_file file;
    return !memcheck_is_running() &&
           mapped_file_find((uintptr_t)dlsym(RTLD_DEFAULT, "malloc"), &file) &&
           (strstr(file.path, "/libc.so") || strstr(file.path, "/libc-"));
}

static uintptr_t find_first_break(void)
{
    char line[1024] = "";
    FILE *status = fopen("/proc/self/stat", "re");
    const char *at = status && fgets(line, sizeof line, status) ? strrchr(line, ')') : NULL;
    if (status)
        fclose(status);
    for (int field = 2; at && field < START_BRK_FIELD; field++)
        at = strchr(at + 1, ' ');
    return at ? round_up(strtoull(at, NULL, 10), CHUNK_ALIGNMENT) : UINTPTR_MAX;
}

/* 0 if it is not a chunk of the main arena. */
static size_t size_of(struct chunk_header header)
{
    size_t size = header.size_and_flags & ~(size_t)PREVIOUS_IN_USE;
    return size % CHUNK_ALIGNMENT == 0 && size < (size_t)1 << 40 ? size : 0;
}

/* Returns how many it read, which is fewer at the first that is not there. */
static size_t read_headers(const struct iovec *places, size_t count, struct chunk_header *headers)
{
    struct iovec here = {headers, count * sizeof *headers};
    ssize_t bytes = process_vm_readv(getpid(), &here, 1, places, count, 0);
    return bytes < 0 ? 0 : (size_t)bytes / sizeof *headers;
}

/* Whether sound chunks follow, of which the first says that the one before it is in use. */
static bool follows_live_chunk(uintptr_t chunk)
{
    for (int i = 0; i < 3 && (i == 0 || chunk % (size_t)getpagesize() != 0); i++) {
        struct chunk_header header;
        if (!read_headers(&(struct iovec){(void *)chunk, sizeof header}, 1, &header) ||
            !size_of(header) || (i == 0 && !(header.size_and_flags & PREVIOUS_IN_USE)))
            return false;
        chunk += size_of(header);
    }
    return true;
}

/* All from `chunk` to `address` must be readable. A block has the first word of the next chunk. */
static bool walk_to(uintptr_t chunk, uintptr_t address, struct allocation *found)
{
    for (int count = 0; count < WALKED_CHUNK_LIMIT; count++) {
        if (address < chunk + sizeof(struct chunk_header))
            return false;
        size_t size = size_of(*(const struct chunk_header *)chunk);
        if (size == 0)
            return false;
        *found = (struct allocation){chunk + sizeof(struct chunk_header), size - sizeof(size_t)};
        chunk += size;
        if (address < found->start + found->bytes)
            return follows_live_chunk(chunk);
    }
    return false;
}

/* A large block is a mapping of its own. Under a loader module, the heap is made of mappings too.
 */
static bool find_in_mapping(uintptr_t address, struct allocation *found)
{
    size_t page_bytes = (size_t)getpagesize();
    struct iovec pages[SEARCHED_PAGES];
    struct chunk_header headers[SEARCHED_PAGES];
    for (size_t i = 0; i < SEARCHED_PAGES; i++)
        pages[i] =
            (struct iovec){(void *)((address / page_bytes - i) * page_bytes), sizeof *headers};
    for (size_t i = read_headers(pages, SEARCHED_PAGES, headers); i-- > 0;) {
        uintptr_t page = (uintptr_t)pages[i].iov_base;
        size_t size = headers[i].size_and_flags;
        if (headers[i].previous_size != 0)
            continue;
        if (size % page_bytes == MAPPED && size > 64 * KIB && address - page < size - MAPPED) {
            *found = (struct allocation){page + sizeof *headers, size - MAPPED - sizeof *headers};
            return address >= found->start;
        }
        if ((size & PREVIOUS_IN_USE) && walk_to(page, address, found))
            return true;
    }
    return false;
}

bool allocation_find(uintptr_t address, struct allocation *found)
{
    static uintptr_t first_break;
    static bool is_glibc;
    if (!first_break) {
        first_break = find_first_break();
        is_glibc = malloc_is_glibc();
    }
    if (!is_glibc)
        return false;
    return address >= first_break && address < (uintptr_t)sbrk(0)
               ? walk_to(first_break, address, found)
               : find_in_mapping(address, found);
}

/* NOLINTEND(performance-no-int-to-ptr) */
