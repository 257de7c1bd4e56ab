/* Holds find the deadlocks that buffering hides. MPI lets a standard send wait for its receive, and
 * a collective for all its ranks. So an operation that is over may be held, to the program's eyes,
 * until then. The data moves as usual.
 *
 * If deadlock detection finds that ranks are stuck on a hold, that is a finding, and the hold ends.
 * One that nothing can judge ends after a few seconds. Either way its site is never held again. */
#ifndef CHECK_HOLD_H
#define CHECK_HOLD_H

#include "check/site.h"
#include "msg/msg.h"

struct hold {
    struct check_site *site;
    struct rank_map *members;          /* of a collective; the owner holds it */
    int process, tag;                  /* of a send */
    void (*on_release)(struct hold *); /* it may be in a packet's handler */

    /* hold.c's own. The serial is 0 unless it is in force. */
    uint32_t serial;
    struct list link;
    int64_t expires_ns;
    bool is_awaited;
};

/* Does nothing if the site has been held enough. Returns whether it is in force. */
bool hold_begin(struct hold *hold);

/* Both do nothing unless it is in force. The first runs on_release(). */
void hold_release(struct hold *hold);
void hold_drop(struct hold *hold);

/* NULL if no hold in force has that serial. */
struct hold *hold_find(uint32_t serial);

/* Adds what it needs, if it is in force. */
void hold_describe(struct hold *hold, struct wait_for *wait_for);

void holds_start(void);
void holds_stop(void);

#endif
