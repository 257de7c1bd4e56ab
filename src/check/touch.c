#include "check/touch.h"

#include "base/map.h"
#include "base/memory.h"
#include "check/effort.h"
#include "check/threads.h"
#include "os/threads.h"

/* The other threads of a program that breaks its level may read these. */
static struct touch_watch *_Atomic open_watches;
static _Atomic int watched_thread;

static bool is_in_program;

void touch_watch_open(struct touch_watch *watch, const void *address, size_t bytes,
                      enum touch_kind kind)
{
    if (check_threads_are_several())
        return;
    int64_t began_ns = effort_begin();
    bytes = watchpoint_fit(address, bytes);
    if ((kind == TOUCH_ANY || watchpoint_open(&watch->stores, address, bytes, false)) &&
        (kind == TOUCH_STORE || watchpoint_open(&watch->all, address, bytes, true))) {
        watch->bytes = bytes;
        watch->next = open_watches;
        open_watches = watch;
        watched_thread = thread_id();
        is_in_program = false;
    } else {
        watchpoint_close(&watch->stores);
    }
    effort_end(began_ns);
}

void touch_watch_close(struct touch_watch *watch)
{
    if (!watch->bytes)
        return;
    watchpoint_close(&watch->stores);
    watchpoint_close(&watch->all);
    watch->bytes = 0;
    if (open_watches == watch)
        open_watches = watch->next;
    for (struct touch_watch *other = open_watches; other; other = other->next)
        if (other->next == watch)
            other->next = watch->next;
}

/* NULL for an instruction that proves nothing. The system's string functions load whole vectors,
 * beyond what they use. */
static const struct check_site *site_of(uintptr_t address, enum touch_kind kind)
{
    static struct map sites;
    struct mapped_file file;
    if (!mapped_file_find(address, &file) || file_is_mpi(file.path) ||
        (kind != TOUCH_STORE && !file.is_program && file_is_installed(file.path)))
        return NULL;
    struct check_site *site = map_get(&sites, address);
    if (!site) {
        struct stack *stack = memory_allocate(sizeof *stack);
        stack_build(&(struct raw_stack){.addresses = &address, .count = 1}, stack);
        stack_set_callee(stack, "its own code");
        site = memory_zeroed(1, sizeof *site);
        *site = (struct check_site){.rough = site, .stack = stack};
        map_set(&sites, address, site);
    }
    return site;
}

static void tell(struct touch_watch *watch, uintptr_t address, enum touch_kind kind)
{
    const struct check_site *site = watch->bytes ? site_of(address, kind) : NULL;
    if (site)
        watch->on_touch(watch, site, kind);
}

static void collect(struct touch_watch *watch)
{
    uintptr_t stores[WATCHPOINT_HIT_LIMIT], all[WATCHPOINT_HIT_LIMIT];
    int store_count = watchpoint_take(&watch->stores, stores);
    int count = watchpoint_take(&watch->all, all);
    enum touch_kind other_kind = watch->stores.ring ? TOUCH_LOAD : TOUCH_ANY;
    for (int i = 0; i < store_count; i++)
        tell(watch, stores[i], TOUCH_STORE);
    for (int i = 0; i < count; i++) {
        int same = 0;
        while (same < store_count && stores[same] != all[i])
            same++;
        if (same == store_count)
            tell(watch, all[i], other_kind);
    }
}

static bool is_watching(void)
{
    return open_watches && watched_thread == thread_id() && !check_threads_are_several();
}

void touches_collect(void)
{
    if (!is_watching() || !is_in_program)
        return;
    is_in_program = false;
    for (struct touch_watch *watch = open_watches, *next; watch; watch = next) {
        next = watch->next;
        collect(watch);
    }
}

void touches_resume(void)
{
    if (!is_watching() || is_in_program)
        return;
    uintptr_t hits[WATCHPOINT_HIT_LIMIT];
    for (struct touch_watch *watch = open_watches; watch; watch = watch->next) {
        watchpoint_take(&watch->stores, hits);
        watchpoint_take(&watch->all, hits);
    }
    is_in_program = true;
}
