/* Buffers that the program has lent to one-sided and file operations, until those complete locally.
 * in_use.h finds their overlaps; this finds the program's own use of them. Only so many are
 * followed at a time. */
#ifndef CHECK_LENT_H
#define CHECK_LENT_H

#include "check/site.h"
#include "type/buffer.h"

struct loan {
    /* What will complete it: a call on this window and target, or with `has_request`, any wait. */
    const void *window;
    int target;
    bool has_request;

    const struct check_site *site;
    bool is_written;
    bool is_final; /* the library will not change it any more */
};

void lent_add(const struct buffer *buffer, struct loan loan);

/* The present call completes those of one target, or of all with RANK_ANY. */
void lent_end(const void *window, int target);

/* Any exchange (order.h) may complete a request, so each is followed only until the next. */
void lent_end_requested(void);

void lent_abandon(void);

#endif
