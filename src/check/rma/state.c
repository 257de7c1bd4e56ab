#include "check/rma/state.h"

#include "check/threads.h"
#include "os/mapping.h"

struct list checked_windows = {&checked_windows, &checked_windows};

static struct map by_id;
static int shared_count;

struct checked_window *checked_window_create(struct window *window)
{
    struct checked_window *checked = memory_zeroed(1, sizeof *checked);
    checked->window = window;
    checked->created_at = check_site();
    if (window->flavor == WINDOW_CREATED && mapping_covers(window->base, (size_t)window->bytes))
        checked->memory_fate = MEMORY_GIVEN;
    list_init(&checked->pending);
    list_append(&checked_windows, &checked->link);
    map_set(&by_id, checked_window_id(checked), checked);
    if (window->flavor == WINDOW_SHARED)
        checked_window_share(checked);
    return checked;
}

void checked_window_destroy(struct checked_window *checked)
{
    for (size_t i = 0; i < checked->peers.capacity; i++) {
        struct window_peer *peer = checked->peers.entries[i].value;
        if (!peer)
            continue;
        access_list_destroy(&peer->fetching);
        access_list_destroy(&peer->writing);
        access_list_destroy(&peer->done);
        free(peer);
    }
    map_destroy(&checked->peers);
    access_list_destroy(&checked->received);
    access_list_destroy(&checked->exposure);
    shared_count -= checked->is_shared;
    map_remove(&by_id, checked_window_id(checked));
    list_remove(&checked->link);
    free(checked);
}

struct checked_window *checked_window_find(uint64_t id)
{
    return map_get(&by_id, id);
}

struct window_peer *checked_window_peer(struct checked_window *checked, int rank)
{
    struct window_peer *peer = map_get(&checked->peers, (uint64_t)rank);
    if (!peer) {
        peer = memory_zeroed(1, sizeof *peer);
        peer->rank = rank;
        list_init(&peer->in_pending);
        map_set(&checked->peers, (uint64_t)rank, peer);
    }
    return peer;
}

uint16_t checked_window_lock_traits(struct checked_window *checked, int rank)
{
    return checked->window->epoch == EPOCH_LOCK_ALL
               ? checked->lock_all_traits
               : checked_window_peer(checked, rank)->lock_traits;
}

bool order_is_hidden(void)
{
    return shared_count > 0 || check_threads_are_several();
}

void checked_window_share(struct checked_window *checked)
{
    shared_count += !checked->is_shared;
    checked->is_shared = true;
}
