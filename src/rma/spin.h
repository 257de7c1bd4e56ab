/* Telling a program that spins on a window from one that works with it. It spins if it keeps making
 * the same few small reads, and they keep giving the same values. Operations are looked at only
 * while os/work.h takes a sample. */
#ifndef RMA_SPIN_H
#define RMA_SPIN_H

#include "rma/window.h"

enum { POLLS_PER_PROGRESS = 16 };

void window_give_way(struct window *window);

/* For calls that a program may spin on, and that would otherwise never make progress. */
static ALWAYS_INLINE void window_poll(struct window *window)
{
    msg_note_choice(process_msg);
    if (UNLIKELY(++window->polls % POLLS_PER_PROGRESS == 0))
        window_give_way(window);
}

/* An operation is about to fetch `bytes` from that place. */
void spin_note_place(struct window *window, int rank, int64_t offset, size_t bytes);

/* It has fetched these. */
void spin_note_value(struct window *window, const struct buffer *value);

#endif
