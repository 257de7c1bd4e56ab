#include "watch/recorder.h"

#include "base/map.h"
#include "os/clock.h"
#include "os/symbols.h"

#include <execinfo.h>
#include <stdio.h>
#include <string.h>

enum { ALWAYS_TIMED_CALLS = 64, LONGEST_GAP = 63, BINDING_FRAME_LIMIT = 10, RECENT_COUNT = 64 };

#define QUICK_NS (5 * MICROSECOND_NS)

/* Waiting in a library goes to its callers in portions of this size, each for the price of a stack.
 */
#define PORTION_NS (5 * MILLISECOND_NS)

struct profile *recorder_profile;

static struct map sites;   /* by return address */
static struct map callers; /* by a hash of the site and its caller */
static struct site in_binding;
static struct recent {
    const void *address;
    struct site *site;
} recents[RECENT_COUNT];

/* Of the outermost call that this thread is timing. */
static _Thread_local struct {
    struct site *site;
    int64_t started_ns, waited_ns;
} timing;

void recorder_start(struct profile *profile)
{
    recorder_profile = profile;
}

void recorder_stop(void)
{
    recorder_profile = NULL;
    map_destroy(&sites);
    map_destroy(&callers);
    memset(recents, 0, sizeof recents);
}

/* With no room, the empty name: the place is then unknown. */
static uint32_t module_number(const char *path)
{
    struct profile *profile = recorder_profile;
    for (uint32_t at = 0; at < profile->module_count; at++)
        if (strcmp(profile->modules[at], path) == 0)
            return at;
    if (profile->module_count == PROFILE_MODULE_LIMIT)
        return 0;
    snprintf(profile->modules[profile->module_count], sizeof profile->modules[0], "%s", path);
    return profile->module_count++;
}

static struct site *site_create(struct origin origin)
{
    struct profile *profile = recorder_profile;
    struct place place;
    symbols_locate(origin.site, &place);
    if (place_is_in_mpi(&place))
        return &in_binding;
    struct site *site = &profile->sites[MIN(profile->site_count, PROFILE_SITE_LIMIT - 1)];
    if (profile->site_count < PROFILE_SITE_LIMIT - 1) {
        site->module = module_number(place.module);
        site->address = place.address;
        struct mapped_file file;
        site->has_callers = mapped_file_find((uintptr_t)origin.site, &file) && !file.is_program;
        snprintf(site->call, sizeof site->call, "%s", origin.name ? origin.name : "MPI");
    } else {
        snprintf(site->call, sizeof site->call, "other calls");
    }
    profile->site_count += profile->site_count < PROFILE_SITE_LIMIT;
    return site;
}

/* The map grows with the program's text, and not with its run. */
static NOINLINE struct site *site_look_up(struct origin origin)
{
    struct site *site = map_get(&sites, (uintptr_t)origin.site);
    if (!site) {
        site = site_create(origin);
        map_set(&sites, (uintptr_t)origin.site, site);
    }
    return site;
}

static ALWAYS_INLINE struct site *site_of(struct origin origin)
{
    struct recent *recent = &recents[(uintptr_t)origin.site / 4 % RECENT_COUNT];
    if (UNLIKELY(recent->address != origin.site || !recent->site))
        *recent = (struct recent){origin.site, site_look_up(origin)};
    return recent->site;
}

static NOINLINE struct site *site_above_binding(struct origin *origin)
{
    void *frames[BINDING_FRAME_LIMIT];
    int count = backtrace(frames, BINDING_FRAME_LIMIT);
    struct site *site = &in_binding;
    for (int i = 0; i < count && site == &in_binding; i++) {
        origin->site = frames[i];
        site = site_of(*origin);
    }
    return site;
}

static NOINLINE bool start_timing(struct site *site)
{
    if (timing.site)
        return false;
    timing.site = site;
    timing.waited_ns = 0;
    timing.started_ns = clock_now_ns();
    return true;
}

bool recorder_enter(struct origin *origin)
{
    struct site *site = site_of(*origin);
    if (UNLIKELY(site == &in_binding))
        site = site_above_binding(origin);
    site->calls++;
    if (UNLIKELY(site->until_timed == 0))
        return start_timing(site);
    site->until_timed--;
    return false;
}

NOINLINE void recorder_leave(void)
{
    struct site *site = timing.site;
    timing.site = NULL;
    if (!recorder_profile)
        return;
    int64_t now_ns = clock_now_ns();
    int64_t busy_ns = MAX(now_ns - timing.started_ns - timing.waited_ns, 0);
    /* A call that was slow for once, as when the rank lost its processor, stands for itself. */
    site->busy_ns += busy_ns + MIN(busy_ns, QUICK_NS) * site->weight;
    /* The gaps vary, so that they cannot keep step with a loop. */
    bool quick = site->calls > ALWAYS_TIMED_CALLS && busy_ns < QUICK_NS;
    site->until_timed = site->weight = quick ? hash_mix((uint64_t)now_ns) & LONGEST_GAP : 0;
}

/* NULL if there is none. */
static const struct stack_frame *frame_of_program(const struct stack *stack)
{
    for (const struct stack_frame *at = stack->frames; at < stack->frames + stack->frame_count;
         at++)
        if (at->kind == FRAME_PROGRAM ||
            (at->kind == FRAME_PYTHON && !file_is_installed(stack_file(stack, at))))
            return at;
    return NULL;
}

/* The site of the program's place that has led to the present call, or else `site` itself. */
static NOINLINE struct site *caller_of(struct site *site)
{
    struct profile *profile = recorder_profile;
    struct stack stack;
    stack_take(call_origin.site, NULL, &stack);
    const struct stack_frame *frame = frame_of_program(&stack);
    uint32_t module = frame ? module_number(stack_file(&stack, frame)) : 0;
    uint64_t parts[] = {(uintptr_t)site, module, frame ? frame->address : 0};
    struct site *caller = map_get(&callers, hash_bytes(parts, sizeof parts));
    if (caller)
        return caller;
    if (!module || profile->site_count >= PROFILE_SITE_LIMIT / 2) {
        site->has_callers = false;
        return site;
    }
    caller = &profile->sites[profile->site_count];
    *caller = (struct site){.module = site->module,
                            .address = site->address,
                            .caller = {frame->kind, module, frame->address, ""}};
    memcpy(caller->call, site->call, sizeof site->call);
    snprintf(caller->caller.function, sizeof caller->caller.function, "%.31s",
             stack.names + frame->function);
    profile->site_count++;
    map_set(&callers, hash_bytes(parts, sizeof parts), caller);
    return caller;
}

static void pass_on(struct blame *from, struct blame *to, int process)
{
    int64_t ns = from->total_ns;
    *from = (struct blame){0};
    blame_add(to, process, ns);
}

void recorder_note_wait(struct origin origin, int process, int64_t ns)
{
    timing.waited_ns += ns;
    struct site *site = site_of(origin);
    blame_add(&site->waited, process, ns);
    if (site->has_callers && site->waited.total_ns >= PORTION_NS)
        pass_on(&site->waited, &caller_of(site)->waited, process);
}

void recorder_note_held_back(const void *address, int process, int64_t ns)
{
    struct site *site = site_of((struct origin){.site = address});
    blame_add(&site->held_back, process, ns);
    if (site->has_callers && site->held_back.total_ns >= PORTION_NS)
        pass_on(&site->held_back, &caller_of(site)->held_back, process);
}

void recorder_note_spill(const void *address, int process)
{
    struct site *site = site_of((struct origin){.site = address});
    (site->has_callers ? caller_of(site) : site)->spilled_to = process + 1;
}
