/* The program's own loads and stores of a few watched bytes, with their lines. Only a program that
 * calls MPI from one thread is watched, and only that thread, between its calls. */
#ifndef CHECK_TOUCH_H
#define CHECK_TOUCH_H

#include "check/site.h"
#include "os/watchpoint.h"

enum touch_kind { TOUCH_LOAD = 1, TOUCH_STORE = 2, TOUCH_ANY = TOUCH_LOAD | TOUCH_STORE };

/* It must not move while it is open. */
struct touch_watch {
    /* Runs as the next call begins, and may close the watch. `site` is no MPI call. */
    void (*on_touch)(struct touch_watch *watch, const struct check_site *site,
                     enum touch_kind kind);
    size_t bytes; /* that are watched; 0 while it is closed */
    struct watchpoint stores, all;
    struct touch_watch *next;
};

/* Watches the first few of those bytes, if it can. Telling loads from stores takes two watchpoints,
 * so it is done only for TOUCH_LOAD; the other kinds are told as themselves. */
void touch_watch_open(struct touch_watch *watch, const void *address, size_t bytes,
                      enum touch_kind kind);
void touch_watch_close(struct touch_watch *watch);

/* The thread enters the library, and goes back to the program. */
void touches_collect(void);
void touches_resume(void);

#endif
