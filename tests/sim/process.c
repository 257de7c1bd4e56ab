#include "process.h"

#include "job/job.h"
#include "msg/msg.h"
#include "random.h"
#include "world.h"

#include <sys/mman.h>

enum { GLOBALS_LIMIT_BYTES = 256 * KIB, SEGMENT_LIMIT = 32 };

/* Globals. */

/* See globals.ld. Most of the bytes are rma/'s, so those are swapped only if it is used. */
extern char layer_globals_start[], window_globals_start[], layer_globals_end[];

/* AddressSanitizer forbids the gaps between variables, which are copied with them. */
void __asan_unpoison_memory_region(const volatile void *start, size_t bytes) __attribute__((weak));

static char as_loaded[GLOBALS_LIMIT_BYTES], put_aside[RANK_LIMIT][GLOBALS_LIMIT_BYTES];
static size_t globals_bytes;
static int globals_owner;

static struct segment {
    void *memory;
    size_t bytes;
    int host, user_count;
    bool is_optional, is_withdrawn;
    struct attachment attachment;
} segments[SEGMENT_LIMIT];
static int segment_count;

static void processes_start(void)
{
    size_t all_bytes = (uintptr_t)layer_globals_end - (uintptr_t)layer_globals_start;
    if (!globals_bytes) {
        assert(all_bytes <= GLOBALS_LIMIT_BYTES);
        if (__asan_unpoison_memory_region)
            __asan_unpoison_memory_region(layer_globals_start, all_bytes);
        memcpy(as_loaded, layer_globals_start, all_bytes);
    }
    globals_bytes = world.has_window
                        ? all_bytes
                        : (uintptr_t)window_globals_start - (uintptr_t)layer_globals_start;
    assert(globals_bytes > 0);
    for (int process = 0; process < world.rank_count; process++)
        memcpy(put_aside[process], as_loaded, globals_bytes);
    memcpy(layer_globals_start, as_loaded, globals_bytes);
    globals_owner = 0;
    settings = world.settings;
    allocations_start_tracking();
}

static void processes_end(void)
{
    for (; segment_count > 0; segment_count--)
        munmap(segments[segment_count - 1].memory, segments[segment_count - 1].bytes);
    allocations_free_tracked();
}

static void process_enter(int process)
{
    if (process != globals_owner) {
        memcpy(put_aside[globals_owner], layer_globals_start, globals_bytes);
        memcpy(layer_globals_start, put_aside[process], globals_bytes);
        globals_owner = process;
    }
    int host = process_host_of(process), first_count = world.first_host_count;
    process_msg = world.ranks[process].msg;
    job = (struct job){
        .rank = process,
        .size = world.rank_count,
        .host_count = 1 + process_host_of(world.rank_count - 1),
        .host = host,
        .host_rank = process - host * first_count,
        .host_size = host ? world.rank_count - first_count : first_count,
    };
    job.processes.host_count = job.host_count;
}

static void *process_memory_at(int process, uint64_t address)
{
    uint64_t offset = address - (uintptr_t)layer_globals_start;
    return offset < globals_bytes && process != globals_owner ? put_aside[process] + offset
                                                              : (void *)(uintptr_t)address;
}

const struct world_layers process_layers = {processes_start, processes_end, process_enter,
                                            process_memory_at};

/* The host. */

int process_host_of(int process)
{
    return world_host_of(process);
}

int64_t process_now_ns(void)
{
    return world.running->platform.now_ns(&world.running->platform);
}

void process_count_parked(int change)
{
    world.parked_counts[job.host] += change;
    world_maybe_pause();
}

void process_forget_parked(void)
{
    world.parked_counts[job.host] = 0;
}

void process_yield(void)
{
    world.running->platform.give_way(&world.running->platform, false);
}

/* Memory. */

bool process_write_across(int pid, uint64_t address, const void *from, size_t bytes)
{
    (void)pid;
    world_maybe_pause();
    if (one_in(world.refusal_odds))
        return false;
    memcpy((void *)(uintptr_t)address, from, bytes);
    return true;
}

bool process_read_across(int pid, void *to, uint64_t address, size_t bytes, uint64_t guard_address,
                         uint64_t *guard)
{
    assert(!guard && !guard_address);
    return process_write_across(pid, (uintptr_t)to, (const void *)(uintptr_t)address, bytes);
}

/* Collectives must manage without shared memory; a window would just fail. */
static bool is_refused(const struct segment *segment)
{
    return segment->is_optional && one_in(8 * world.refusal_odds);
}

enum error process_create_shared(const char *label, size_t bytes, struct shared_name *name,
                                 void **memory)
{
    struct segment segment = {NULL, MAX(bytes, 1), job.host, .user_count = 1,
                              .is_optional = !strstr(label, "window")};
    if (is_refused(&segment))
        return ERR_NO_MEM;
    segment.memory = *memory =
        mmap(NULL, segment.bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert(segment.memory != MAP_FAILED && segment_count < SEGMENT_LIMIT);
    *name = (struct shared_name){.pid = 1, .descriptor = segment_count, .bytes = bytes};
    segments[segment_count++] = segment;
    return OK;
}

enum error process_attach_shared(const struct shared_name *name, void **memory)
{
    struct segment *segment = &segments[name->descriptor];
    world_maybe_pause();
    assert(segment->host == job.host && !segment->is_withdrawn);
    if (is_refused(segment))
        return ERR_NO_MEM;
    segment->user_count++;
    *memory = segment->memory;
    return OK;
}

void process_withdraw_shared(const struct shared_name *name)
{
    segments[name->descriptor].is_withdrawn = true;
}

/* Any use after the last rank has detached is a crash. */
void process_detach_shared(void *memory, size_t bytes)
{
    for (struct segment *segment = segments; segment < segments + segment_count; segment++)
        if (segment->memory == memory && --segment->user_count == 0)
            mprotect(memory, MAX(bytes, segment->bytes), PROT_NONE);
}

/* The shared heap: each block is a segment. */

void *process_allocate(size_t bytes, size_t alignment)
{
    (void)alignment;
    struct shared_name name;
    void *memory = NULL;
    (void)process_create_shared("a window's part", bytes, &name, &memory);
    return memory;
}

enum heap_verdict process_free(void *block)
{
    process_detach_shared(block, 1);
    return HEAP_FREED;
}

void process_locate(const void *memory, size_t bytes, struct heap_place *place)
{
    for (int i = 0; i < segment_count; i++)
        if (segments[i].memory == memory)
            place->arena = (struct arena_name){.descriptor = i, .bytes = bytes};
}

struct attachment *process_attach_arena(const struct arena_name *name)
{
    struct attachment *attachment = &segments[name->descriptor].attachment;
    void *memory = NULL;
    (void)process_attach_shared(&(struct shared_name){.descriptor = name->descriptor}, &memory);
    attachment->memory = memory;
    return attachment;
}

void process_detach_arena(struct attachment *attachment)
{
    process_detach_shared(attachment->memory, 1);
}
