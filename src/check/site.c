#include "check/site.h"

#include "base/map.h"
#include "base/memory.h"
#include "check/effort.h"
#include "os/call_frames.h"
#include "os/python.h"
#include "stall/wait_for.h"

#include <pthread.h>

/* Past these, a site has one frame, and a path is not remembered. */
enum { SITE_LIMIT = 8192, PATH_LIMIT = 16384, PATHS_AT_ONE_DEPTH = 64 };

enum { DEPTH_LIMIT = 96 };

/* Unwinding takes microseconds. But if a call is made at the same depth as an earlier one, and all
 * of that one's return addresses are in their slots, it has the same stack. */
struct call_path {
    struct call_path *next; /* at the same depth, the latest used first */
    struct check_site *site;
    int length;
    struct {
        void *const *slot;
        const void *return_address;
    } steps[];
};

/* The thread checks ask for sites in programs that have no lock, and need one. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static struct map sites, paths;
static size_t path_count;

static struct check_site *site_add(uint64_t key, const struct stack *stack)
{
    struct check_site *site = memory_zeroed(1, sizeof *site);
    map_set(&sites, key, site);
    *site = (struct check_site){.id = (uint32_t)sites.count, .rough = site, .stack = stack};
    return site;
}

static uint64_t key_of(const char *call, const uintptr_t *addresses, int count)
{
    uint64_t key = (uintptr_t)call;
    for (int i = 0; i < count; i++)
        key = hash_mix(key) + addresses[i];
    return key;
}

static struct check_site *native_site(const char *call, const uintptr_t *addresses, int count)
{
    struct check_site *site = map_get(&sites, key_of(call, addresses, count));
    if (site)
        return site;
    if (count > 1 && sites.count >= SITE_LIMIT)
        return native_site(call, addresses, 1);
    struct stack *stack = memory_allocate(sizeof *stack);
    stack_build(&(struct raw_stack){.addresses = addresses, .count = count}, stack);
    stack_set_callee(stack, call);
    return site_add(key_of(call, addresses, count), stack);
}

/* From the inside out, so that each slot that is read lies in a live frame. */
static __attribute__((no_sanitize_address)) bool path_is_taken(const struct call_path *path)
{
    for (int i = 0; i < path->length; i++)
        if (*path->steps[i].slot != path->steps[i].return_address)
            return false;
    return true;
}

static void path_remember(uint64_t key, struct check_site *site, const struct call_frame *frames,
                          int count)
{
    for (int i = 0; i < count; i++)
        if (!frames[i].slot)
            return;
    struct call_path *path = memory_allocate(sizeof *path + (size_t)count * sizeof *path->steps);
    *path = (struct call_path){map_get(&paths, key), site, count};
    for (int i = 0; i < count; i++) {
        path->steps[i].slot = frames[i].slot;
        path->steps[i].return_address = frames[i].return_address;
    }
    map_set(&paths, key, path);
    path_count++;
}

static NOINLINE struct check_site *unwind(const char *call, const void *return_address,
                                          const uint64_t *path_key)
{
    uintptr_t addresses[DEPTH_LIMIT] = {(uintptr_t)return_address};
    if (!path_key && !effort_allows(UINT64_MAX))
        return native_site(call, addresses, 1);
    int64_t began_ns = effort_begin();
    struct call_frame frames[DEPTH_LIMIT];
    int count = call_frames_find(return_address, frames, DEPTH_LIMIT);
    for (int i = 0; i < count; i++)
        addresses[i] = (uintptr_t)frames[i].return_address;
    struct check_site *site = native_site(call, addresses, MAX(count, 1));
    if (path_key)
        path_remember(*path_key, site, frames, count);
    effort_end(began_ns);
    return site;
}

static struct check_site *find_native(const char *call, const void *return_address)
{
    uintptr_t place[] = {(uintptr_t)return_address, (uintptr_t)__builtin_frame_address(0)};
    uint64_t key = key_of(call, place, COUNT_OF(place));
    struct call_path *first = map_get(&paths, key), *before = NULL;
    int tried = 0;
    for (struct call_path *path = first; path; before = path, path = path->next, tried++) {
        if (!path_is_taken(path))
            continue;
        if (before) {
            before->next = path->next;
            path->next = first;
            map_set(&paths, key, path);
        }
        return path->site;
    }
    bool has_room = tried < PATHS_AT_ONE_DEPTH && path_count < PATH_LIMIT;
    return unwind(call, return_address, has_room ? &key : NULL);
}

/* A script's lines leave no trace on the native stack, so each call must ask for them. */
static struct check_site *find_in_python(struct check_site *native, const char *call,
                                         const void *return_address)
{
    int64_t began_ns = effort_begin();
    const struct stack *stack = stack_keep(return_address, call);
    struct check_site *site = map_get(&sites, (uintptr_t)stack);
    if (!site) {
        site = site_add((uintptr_t)stack, stack);
        site->rough = native;
    }
    site->call_count++;
    effort_end(began_ns);
    return site;
}

struct check_site *check_site_of(const char *call, const void *return_address)
{
    static enum { UNKNOWN, NATIVE, PYTHON } language;
    pthread_mutex_lock(&mutex);
    if (language == UNKNOWN)
        language = python_attach() ? PYTHON : NATIVE;
    struct check_site *site = find_native(call, return_address);
    site->call_count++;
    if (language == PYTHON && effort_allows(site->call_count))
        site = find_in_python(site, call, return_address);
    pthread_mutex_unlock(&mutex);
    return site;
}

struct check_site *check_site(void)
{
    return check_site_of(call_origin.name, call_origin.site);
}
