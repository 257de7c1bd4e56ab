#include "check/rma/own_memory.h"

#include "check/rma/conflict.h"
#include "check/threads.h"
#include "os/mapping.h"

#define SNAPSHOT_BYTES (4 * MIB)
#define ALL_SNAPSHOTS_BYTES (16 * MIB)

/* A flag that the target may be polling is no longer than this. */
enum { FLAG_BYTES = 8 };

static size_t all_snapshots_bytes;

/* The other watchpoints are for buffers. */
static const struct checked_window *watched_window;

static void on_touch(struct touch_watch *watch, const struct check_site *site, enum touch_kind kind)
{
    struct own_memory *memory = CONTAINER_OF(watch, struct own_memory, watch);
    for (int i = 0; i < memory->touch_count; i++) {
        if (memory->touches[i].site == site) {
            memory->touches[i].is_repeated = true;
            return;
        }
    }
    if (memory->touch_count < (int)COUNT_OF(memory->touches))
        memory->touches[memory->touch_count++] =
            (struct own_touch){site, kind == TOUCH_STORE, .at = order_now};
}

static bool is_there(const struct window *window, int64_t offset, size_t bytes)
{
    return window->flavor != WINDOW_CREATED || mapping_covers((char *)window->base + offset, bytes);
}

void own_memory_follow(struct checked_window *checked)
{
    const struct window *window = checked->window;
    struct own_memory *memory = &checked->memory;
    own_memory_forget(checked);
    size_t bytes = MIN((size_t)window->bytes, SNAPSHOT_BYTES);
    if (bytes == 0 || all_snapshots_bytes + bytes > ALL_SNAPSHOTS_BYTES ||
        !is_there(window, 0, bytes))
        return;
    memory->snapshot = memory_duplicate(window->base, bytes);
    memory->snapshot_bytes = bytes;
    all_snapshots_bytes += bytes;

    if (watched_window)
        return;
    size_t element_bytes = window->unit > 1 ? (size_t)window->unit : sizeof(int);
    memory->watch.on_touch = on_touch;
    touch_watch_open(&memory->watch, (char *)window->base + memory->watched_offset,
                     MIN(element_bytes, (size_t)(window->bytes - memory->watched_offset)),
                     TOUCH_LOAD);
    watched_window = memory->watch.bytes ? checked : NULL;
}

void own_memory_forget(struct checked_window *checked)
{
    struct own_memory *memory = &checked->memory;
    all_snapshots_bytes -= memory->snapshot_bytes;
    free(memory->snapshot);
    touch_watch_close(&memory->watch);
    *memory = (struct own_memory){.watched_offset = memory->watched_offset};
    if (watched_window == checked)
        watched_window = NULL;
}

/* Order. */

/* An access, and the time in which the target may have touched its bytes. */
struct encounter {
    const struct checked_window *checked;
    const struct judgement *judgement;
    const struct byte_access *access;
    struct order_counts began;
};

static struct encounter encounter_with(const struct checked_window *checked,
                                       const struct judgement *judgement,
                                       const struct byte_access *access)
{
    return (struct encounter){checked, judgement, access,
                              judgement->is_exposure               ? checked->exposure_began
                              : access->traits & ACCESS_IS_PASSIVE ? checked->phase_began
                                                                   : checked->fence_began};
}

static bool may_have_come_first(const struct encounter *encounter, struct order_counts at)
{
    const struct byte_access *access = encounter->access;
    return access->process == job.rank || order_is_hidden() ||
           access->phase != encounter->checked->phase ||
           order_is_possible(order_deeds(at, order_before_call), access->before,
                             encounter->judgement->locks_order);
}

/* In a passive epoch, a write may tell the target of itself. */
static bool may_have_come_after(const struct encounter *encounter, struct order_counts at)
{
    const struct byte_access *access = encounter->access;
    if (!(access->traits & ACCESS_IS_PASSIVE))
        return false;
    uint8_t before = order_deeds(encounter->began, at);
    bool is_seen = (access->traits & ACCESS_WRITES) && (before & DID_EXCHANGE);
    return access->process == job.rank || order_is_hidden() || is_seen ||
           ((access->traits & ACCESS_IS_COMPLETE) &&
            order_is_possible(access->after, before, encounter->judgement->locks_order));
}

/* The unified memory model lets a target poll a flag, and then it may reset that. */
static bool may_be_flag(const struct byte_access *access)
{
    const uint16_t traits = ACCESS_IS_PASSIVE | ACCESS_WRITES;
    return (access->traits & traits) == traits && access->end - access->first <= FLAG_BYTES;
}

/* Findings. */

static const struct check_rule in_epoch = {
    FINDING_ERROR, "rma-local-conflict",
    "Load and store those bytes before the epoch begins, or after it has ended."};

static const struct check_rule unordered = {
    FINDING_ERROR, "rma-local-conflict",
    "Lock this rank's own window exclusively around its loads and stores, or order them with the "
    "completed operation by a message or a barrier."};

static const struct check_rule *rule_for(const struct byte_access *access)
{
    return access->traits & ACCESS_IS_PASSIVE ? &unordered : &in_epoch;
}

static void tell_touch(const struct window *window, const struct byte_access *access,
                       const struct own_touch *touch)
{
    static const struct check_rule polled = {
        FINDING_NOTE, "rma-unordered-load",
        "That is right only if the program polls these bytes, and accepts either value."};
    struct finding *finding =
        finding_begin(!touch->is_store && may_be_flag(access) ? &polled : rule_for(access),
                      access->site, touch->site);
    if (!finding)
        return;
    finding_add_access(finding, window, access);
    finding_add_party(finding, job.rank, touch->site, "%s there",
                      touch->is_store ? "stores" : "loads");
    finding_end(finding, "a one-sided operation races with its target's own %s",
                touch->is_store ? "store" : "load");
}

/* Returns whether any store was watched. */
static bool judge_touches(const struct encounter *encounter)
{
    const struct own_memory *memory = &encounter->checked->memory;
    const struct byte_access *access = encounter->access;
    if (access->first > memory->watched_offset ||
        access->end < memory->watched_offset + (int64_t)memory->watch.bytes)
        return false;
    bool has_store = false, has_load = false, polls = false;
    for (int i = 0; i < memory->touch_count; i++) {
        has_load |= !memory->touches[i].is_store;
        polls |= !memory->touches[i].is_store && memory->touches[i].is_repeated;
    }
    polls |= order_deeds(encounter->began, order_before_call) & DID_EXCHANGE;
    for (int i = 0; i < memory->touch_count; i++) {
        const struct own_touch *touch = &memory->touches[i];
        has_store |= touch->is_store;
        bool is_harmless =
            touch->is_store ? has_load && may_be_flag(access)
                            : !(access->traits & ACCESS_WRITES) || (polls && may_be_flag(access));
        if (!is_harmless && !may_have_come_first(encounter, touch->at) &&
            !may_have_come_after(encounter, touch->at))
            tell_touch(encounter->checked->window, access, touch);
    }
    return has_store;
}

static bool was_stored_before(const struct encounter *encounter)
{
    const struct own_memory *memory = &encounter->checked->memory;
    const struct byte_access *access = encounter->access;
    return (access->traits & ACCESS_HAS_FOUND) &&
           (size_t)access->first + access->sampled_bytes <= memory->snapshot_bytes &&
           !may_have_come_first(encounter, encounter->began) &&
           access_checksum(memory->snapshot + access->first, access->sampled_bytes) !=
               access->found;
}

static bool was_stored_after(const struct encounter *encounter)
{
    const struct window *window = encounter->checked->window;
    const struct byte_access *access = encounter->access;
    const uint16_t traits = ACCESS_HAS_LEFT | ACCESS_IS_COMPLETE;
    return (access->traits & traits) == traits && !may_be_flag(access) &&
           !may_have_come_after(encounter, order_before_call) &&
           is_there(window, access->first, access->sampled_bytes) &&
           access_checksum((char *)window->base + access->first, access->sampled_bytes) !=
               access->left;
}

static void judge_contents(const struct encounter *encounter)
{
    const struct byte_access *access = encounter->access;
    if (!was_stored_before(encounter) && !was_stored_after(encounter))
        return;
    const struct check_site *site = encounter->judgement->site;
    struct finding *finding = finding_begin(rule_for(access), access->site, site);
    if (!finding)
        return;
    finding_add_access(finding, encounter->checked->window, access);
    finding_add_party(finding, job.rank, site, "finds that it has changed them meanwhile");
    finding_end(finding, "a one-sided operation races with its target's own store");
}

/* Operations on the other window would look like stores. */
static bool is_in_other_window(const struct checked_window *checked)
{
    const char *start = checked->window->base, *end = start + checked->window->bytes;
    LIST_FOR_EACH (at, &checked_windows) {
        const struct window *other = CHECKED_WINDOW_AT(at)->window;
        const char *other_start = other->base;
        if (other != checked->window &&
            (other->attached.count > 0 ||
             (other->bytes > 0 && other_start < end && start < other_start + other->bytes)))
            return true;
    }
    return false;
}

static bool contents_tell(const struct checked_window *checked, const struct judgement *judgement)
{
    return judgement->is_complete && checked->window->bytes > 0 && !check_threads_are_several() &&
           !is_in_other_window(checked);
}

void own_memory_judge(struct checked_window *checked, const struct access_list *accesses,
                      const struct judgement *judgement)
{
    if (accesses->count == 0 || checked->window->flavor == WINDOW_DYNAMIC ||
        (checked->was_exposed && !judgement->is_exposure))
        return;
    bool uses_contents = contents_tell(checked, judgement);
    int64_t written_end = 0, next_watched = -1;
    size_t next_write = 0;
    for (size_t i = 0; i < accesses->count; i++) {
        const struct byte_access *access = &accesses->items[i];
        while (next_write < accesses->count &&
               (next_write <= i || !(accesses->items[next_write].traits & ACCESS_WRITES)))
            next_write++;
        bool is_alone =
            written_end <= access->first &&
            (next_write == accesses->count || accesses->items[next_write].first >= access->end);
        if (access->traits & ACCESS_WRITES)
            written_end = MAX(written_end, access->end);
        if ((access->traits & ACCESS_IS_LOCAL) || access->end > checked->window->bytes ||
            traits_exclude(access->traits, checked->own_lock_traits))
            continue;

        struct encounter encounter = encounter_with(checked, judgement, access);
        bool is_explained = checked->memory.watch.bytes && judge_touches(&encounter);
        if (!is_explained && is_alone && uses_contents)
            judge_contents(&encounter);
        if (next_watched < 0 || i <= checked->sync_count / 2 % accesses->count)
            next_watched = access->first;
    }
    if (next_watched >= 0)
        checked->memory.watched_offset = next_watched;
}

bool own_memory_was_stored(const struct checked_window *checked, const struct access_list *accesses,
                           int64_t *offset)
{
    const struct own_memory *memory = &checked->memory;
    const char *now = checked->window->base;
    int64_t end = (int64_t)memory->snapshot_bytes;
    if (end == 0 || checked->is_shared ||
        !contents_tell(checked, &(struct judgement){.is_complete = true}) ||
        !is_there(checked->window, 0, memory->snapshot_bytes))
        return false;
    *offset = 0;
    for (size_t i = 0; i <= accesses->count; i++) {
        const struct byte_access *access = i < accesses->count ? &accesses->items[i] : NULL;
        if (access && !(access->traits & ACCESS_WRITES))
            continue;
        for (; *offset < (access ? MIN(access->first, end) : end); ++*offset)
            if (now[*offset] != memory->snapshot[*offset])
                return true;
        *offset = access ? MAX(*offset, access->end) : end;
    }
    return false;
}
