#include "rma/arena.h"

#include "base/map.h"
#include "base/memory.h"
#include "os/isolation.h"
#include "os/shared.h"
#include "os/spare_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct {
    pthread_mutex_t mutex; /* against fork(), which any thread may call at any thread level */
    int descriptor;
    size_t file_bytes;
    uint64_t serial;
    struct list own;
    struct map attachments;
} arenas = {
    .mutex = PTHREAD_MUTEX_INITIALIZER,
    .descriptor = -1,
    .own = {&arenas.own, &arenas.own},
};

static struct arena *arena_at(struct list *link)
{
    return CONTAINER_OF(link, struct arena, link);
}

static off_t file_offset_of(const struct arena *arena, const char *address)
{
    return (off_t)arena->name.file_offset + (address - arena->memory);
}

/* Opening and closing. */

/* Takes the first gap in the file. A hole after each arena ends the searches of find_touched(). */
static enum error arena_place(struct arena *arena, size_t bytes, size_t page_bytes)
{
    enum error error =
        arenas.descriptor < 0 ? shared_file_create("weir-heap", &arenas.descriptor) : OK;
    if (error)
        return error;
    size_t offset = 0;
    struct list *next = arenas.own.next;
    for (; next != &arenas.own && arena_at(next)->name.file_offset <= offset + bytes;
         next = next->next)
        offset = arena_at(next)->name.file_offset + arena_at(next)->name.bytes + page_bytes;

    void *memory;
    error = shared_file_map(arenas.descriptor, offset, bytes, &memory);
    if (error)
        return error;
    if (offset + bytes > arenas.file_bytes)
        error = shared_file_resize(arenas.descriptor, offset + bytes);
    if (error) {
        shared_detach(memory, bytes);
        return error;
    }
    arenas.file_bytes = MAX(arenas.file_bytes, offset + bytes);
    *arena = (struct arena){
        .name = {isolation_id(), arenas.descriptor, ++arenas.serial, offset, bytes},
        .memory = memory,
    };
    list_append(next, &arena->link);
    return OK;
}

struct arena *arena_open(size_t bytes)
{
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    struct arena *arena = memory_allocate(sizeof *arena);
    pthread_mutex_lock(&arenas.mutex);
    enum error error = arena_place(arena, round_up(bytes, page_bytes), page_bytes);
    pthread_mutex_unlock(&arenas.mutex);
    if (!error)
        return arena;
    free(arena);
    return NULL;
}

void arena_close(struct arena *arena)
{
    pthread_mutex_lock(&arenas.mutex);
    list_remove(&arena->link);
    pthread_mutex_unlock(&arenas.mutex);

    /* Unmapping first spares the kernel a search for the mappings of each page. */
    shared_detach(arena->memory, arena->name.bytes);
    arena_discard(arena, arena->memory, arena->name.bytes);
    free(arena);
}

const struct arena *arena_holding(const void *memory, size_t bytes)
{
    LIST_FOR_EACH (at, &arenas.own) {
        const struct arena *arena = arena_at(at);
        uint64_t offset = (uintptr_t)memory - (uintptr_t)arena->memory;
        if (offset < arena->name.bytes && bytes <= arena->name.bytes - offset)
            return arena;
    }
    return NULL;
}

/* Pages. */

void arena_discard(const struct arena *arena, char *start, size_t bytes)
{
    shared_forget_pages(start, bytes);
    if (fallocate(arenas.descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                  file_offset_of(arena, start), (off_t)bytes) != 0)
        fatal("cannot give back freed shared memory: %s", strerror(errno));
}

/* Moves `*start` to the next touched bytes before `end`, and counts them. Unlike mincore(), this
 * also finds pages that are swapped out. */
static size_t find_touched(const struct arena *arena, char **start, const char *end)
{
    off_t from = file_offset_of(arena, *start), limit = file_offset_of(arena, end);
    off_t data = from < limit ? lseek(arenas.descriptor, from, SEEK_DATA) : limit;
    if (data < 0 || data >= limit)
        return 0;
    off_t hole = lseek(arenas.descriptor, data, SEEK_HOLE);
    *start += data - from;
    return (size_t)((hole > data ? MIN(hole, limit) : limit) - data);
}

void arena_zero(const struct arena *arena, char *start, size_t bytes)
{
    const char *end = start + bytes;
    for (size_t touched; (touched = find_touched(arena, &start, end)); start += touched)
        memset(start, 0, touched);
}

/* Other processes' arenas. */

static uint64_t attachment_key(const struct arena_name *name)
{
    return name->serial << ISOLATION_ID_BITS | (uint64_t)name->pid;
}

struct attachment *arena_attach(const struct arena_name *name)
{
    pthread_mutex_lock(&arenas.mutex);
    struct attachment *attachment = map_get(&arenas.attachments, attachment_key(name));
    struct shared_name file = {name->pid, name->descriptor, name->bytes};
    void *memory;
    if (attachment) {
        attachment->user_count++;
    } else if (shared_attach_at(&file, name->file_offset, &memory) == OK) {
        attachment = memory_allocate(sizeof *attachment);
        *attachment = (struct attachment){.name = *name, .memory = memory, .user_count = 1};
        map_set(&arenas.attachments, attachment_key(name), attachment);
    }
    pthread_mutex_unlock(&arenas.mutex);
    return attachment;
}

void arena_detach(struct attachment *attachment)
{
    if (--attachment->user_count > 0)
        return;
    pthread_mutex_lock(&arenas.mutex);
    map_remove(&arenas.attachments, attachment_key(&attachment->name));
    pthread_mutex_unlock(&arenas.mutex);
    shared_detach(attachment->memory, attachment->name.bytes);
    free(attachment);
}

/* Forking. */

/* Other ranks may be forking too, so spare memory is looked at again after each step. */
#define COPY_STEP_BYTES (8 * MIB)

struct fork_copy {
    size_t left_bytes, unchecked_bytes;
};

static bool has_room_to_copy(struct fork_copy *copying, size_t bytes)
{
    copying->left_bytes -= MIN(copying->left_bytes, bytes);
    copying->unchecked_bytes += bytes;
    if (copying->unchecked_bytes < COPY_STEP_BYTES)
        return true;
    copying->unchecked_bytes = 0;
    return copying->left_bytes + bytes <= spare_memory_bytes() / 2;
}

/* It reads the file, because the program may have protected some of the mapping. */
static bool arena_copy(struct arena *arena, struct fork_copy *copying)
{
    char *copy = mmap(NULL, arena->name.bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (copy == MAP_FAILED)
        return false;
    arena->copy = copy;
    (void)madvise(copy, arena->name.bytes, MADV_NOHUGEPAGE); /* which would fill in the holes */

    char *at = arena->memory, *end = at + arena->name.bytes;
    for (size_t touched; (touched = find_touched(arena, &at, end));) {
        for (size_t step; (step = MIN(touched, COPY_STEP_BYTES)); touched -= step, at += step) {
            if (!has_room_to_copy(copying, step))
                return false;
            char *to = copy + (at - arena->memory);
            memory_populate(to, step);
            if (pread(arenas.descriptor, to, step, file_offset_of(arena, at)) != (ssize_t)step)
                return false;
        }
    }
    return true;
}

static void drop_copies(void)
{
    LIST_FOR_EACH (at, &arenas.own) {
        struct arena *arena = arena_at(at);
        if (arena->copy)
            munmap(arena->copy, arena->name.bytes);
        arena->copy = NULL;
    }
}

void arenas_prepare_fork(void)
{
    enum { STAT_BLOCK_BYTES = 512 };
    static bool has_warned;
    struct stat file;
    pthread_mutex_lock(&arenas.mutex);
    if (list_is_empty(&arenas.own) || fstat(arenas.descriptor, &file) != 0)
        return;
    size_t touched_bytes = (size_t)file.st_blocks * STAT_BLOCK_BYTES;
    struct fork_copy copying = {touched_bytes, 0};
    bool is_copied = true;
    LIST_FOR_EACH (at, &arenas.own)
        is_copied = is_copied && arena_copy(arena_at(at), &copying);
    if (is_copied)
        return;
    drop_copies();
    if (!has_warned)
        notice("there is no room to copy the %zu MiB from MPI_Alloc_mem and MPI_Win_allocate for a "
               "forked child, which may therefore see later changes to them; posix_spawn and "
               "system need no copy",
               touched_bytes / MIB);
    has_warned = true;
}

void arenas_resume_parent(void)
{
    drop_copies();
    pthread_mutex_unlock(&arenas.mutex);
}

/* Reads still go to the file, but writes must never. */
static void map_privately(char *memory, const struct arena_name *name, int descriptor)
{
    if (descriptor < 0 ||
        mmap(memory, name->bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE,
             descriptor, (off_t)name->file_offset) == MAP_FAILED)
        (void)mprotect(memory, name->bytes, PROT_READ);
}

static void inherit_arena(struct arena *arena)
{
    size_t bytes = arena->name.bytes;
    /* libfabric's cache of registrations patches mremap(), and then the move does not happen. */
    if (!arena->copy || syscall(SYS_mremap, arena->copy, bytes, bytes,
                                MREMAP_MAYMOVE | MREMAP_FIXED, arena->memory) == -1)
        map_privately(arena->memory, &arena->name, arenas.descriptor);
    arena->is_inherited = true;
}

static void inherit_attachment(struct attachment *attachment)
{
    const struct arena_name *name = &attachment->name;
    int descriptor = shared_open_descriptor(name->pid, name->descriptor, O_RDONLY | O_NONBLOCK);
    map_privately(attachment->memory, name, descriptor);
    if (descriptor >= 0)
        close(descriptor);
    attachment->is_inherited = true;
}

void arenas_resume_child(void)
{
    LIST_FOR_EACH (at, &arenas.own)
        inherit_arena(arena_at(at));
    list_init(&arenas.own);
    if (arenas.descriptor >= 0)
        close(arenas.descriptor);
    arenas.descriptor = -1;
    arenas.file_bytes = 0;

    for (size_t i = 0; i < arenas.attachments.capacity; i++) {
        struct attachment *attachment = arenas.attachments.entries[i].value;
        if (attachment && !attachment->is_inherited)
            inherit_attachment(attachment);
    }
    pthread_mutex_unlock(&arenas.mutex);
}
