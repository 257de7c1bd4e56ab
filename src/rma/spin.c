#include "rma/spin.h"

#include "os/work.h"

#include <sched.h>

enum { FLAG_LIMIT_BYTES = 256, OWN_LIMIT_BYTES = 4096, SEEN_LIMIT = 1024 };

static void note(struct window *window, uint64_t hash)
{
    if (map_get(&window->seen, hash))
        return;
    if (window->seen.count == SEEN_LIMIT)
        map_destroy(&window->seen);
    map_set(&window->seen, hash, window);
    work_note();
}

void spin_note_place(struct window *window, int rank, int64_t offset, size_t bytes)
{
    if (work_is_sampling())
        note(window, hash_mix(hash_mix((uint64_t)rank + 1) + (uint64_t)offset) + bytes);
}

void spin_note_value(struct window *window, const struct buffer *value)
{
    char bytes[FLAG_LIMIT_BYTES];
    if (!work_is_sampling())
        return;
    if (value->bytes > sizeof bytes) {
        work_note();
        return;
    }
    buffer_read(value, 0, bytes, value->bytes);
    note(window, hash_bytes(bytes, value->bytes));
}

static void describe(void *state, struct wait_for *wait_for)
{
    const struct window *window = state;
    wait_for_member(wait_for, window->comm->local);
    wait_for_set_arguments(wait_for, "on %s", window->name ? window->name : "a window");
    wait_for_set_remark(wait_for, "it spins on the window, where nothing that it reads changes");
}

/* Returns whether to come here again at the very next call. */
static bool note_poll(struct window *window)
{
    /* Loads and stores cannot be seen, but what they do to this rank's own memory can. */
    if (work_is_sampling() && !window->was_sampled && window->flavor != WINDOW_DYNAMIC)
        note(window, hash_bytes(window->base, MIN((size_t)window->bytes, OWN_LIMIT_BYTES)));
    window->was_sampled = work_is_sampling();
    return attend_to_spin(process_msg, &(struct wait){NULL, describe, window});
}

void window_give_way(struct window *window)
{
    /* Some microseconds of spinning. Such calls may also be useful work, which a yield delays. */
    enum { POLLS_PER_YIELD = 256 };
    msg_progress(process_msg);
    if (window->polls % POLLS_PER_YIELD == 0 && msg_is_oversubscribed(process_msg))
        sched_yield();
    if (note_poll(window))
        window->polls += POLLS_PER_PROGRESS - 1;
}
