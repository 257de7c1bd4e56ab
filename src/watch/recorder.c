#include "watch/recorder.h"

#include "base/map.h"
#include "os/clock.h"
#include "os/symbols.h"

#include <execinfo.h>
#include <stdio.h>
#include <string.h>

enum { ALWAYS_TIMED_CALLS = 64, LONGEST_GAP = 63, BINDING_FRAME_LIMIT = 10, RECENT_COUNT = 64 };

#define QUICK_NS (5 * MICROSECOND_NS)

struct profile *recorder_profile;

static struct map sites; /* by return address */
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

void recorder_note_wait(struct origin origin, int process, int64_t ns)
{
    timing.waited_ns += ns;
    blame_add(&site_of(origin)->waited, process, ns);
}

void recorder_note_held_back(const void *site, int process, int64_t ns)
{
    blame_add(&site_of((struct origin){.site = site})->held_back, process, ns);
}

void recorder_note_spill(const void *site, int process)
{
    site_of((struct origin){.site = site})->spilled_to = process + 1;
}
