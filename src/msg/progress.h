/* Progress: reading the links, writing what waited for them, and the work that is due by the clock.
 */
#ifndef MSG_PROGRESS_H
#define MSG_PROGRESS_H

#include "msg/core/activity.h"

struct context;
struct msg;

/* Moves what can move, without waiting. Returns whether anything did. */
bool msg_progress(struct msg *msg);

/* The one rule of progress: every call that can wait, and every test, makes a pass over all pending
 * work even if its own result is ready at once. It does so each time that work is known to be
 * pending, and otherwise once in so many calls. msg_wait() and msg_poll() see to it; a fast path
 * that goes round them calls this. */
void msg_progress_if_due(struct msg *msg);

/* The same in two steps, for a collective, whose members count as ranks that this one hears from.
 */
bool msg_progress_is_due(struct msg *msg);
void msg_progress_in_collective(struct context *context);

/* The program has done something whose result depends on timing, such as waiting for any of several
 * requests, or reading a window. Failed polls and wildcard sources are noted by msg/ itself. */
void msg_note_choice(struct msg *msg);

/* Call after a store to shared memory that may end a wait of `process`, which is on this host
 * (and may be this process). One load, unless it sleeps. */
void msg_wake(struct msg *msg, int process);

/* Whether the job has a link to other hosts, which makes each pass of progress dearer. */
bool msg_has_network(const struct msg *msg);

/* Whether this host has more ranks than usable CPUs. Ranks may disagree while the job starts. */
bool msg_is_oversubscribed(const struct msg *msg);

/* Call on leaving work that a peer may wait for while this rank computes. */
void msg_want_background(struct msg *msg);

void msg_add_hook(struct msg *msg, struct hook *hook);
void msg_remove_hook(struct msg *msg, struct hook *hook);

/* Work that gives up the library's lock, as a hook or on_complete() must not: it runs once, at the
 * end of a progress call, where other threads can carry on. Its owner keeps a hook until then. */
struct task {
    struct list link;
    void (*run)(struct task *task);
};

void msg_defer(struct msg *msg, struct task *task);

/* The rest is for msg/. */

void progress_init(struct msg *msg);

/* For msg/background.h: whether its thread may sleep until it is roused, and one of its passes. */
bool msg_background_rests(struct msg *msg);
bool msg_progress_in_background(struct msg *msg);

/* A shorter message needs no answer, and is over before a thread could help. */
enum { BACKGROUND_LEAST_BYTES = 32 * KIB };

/* msg_progress(), for a caller that will seldom find anything to do. */
bool msg_progress_unless_idle(struct msg *msg);

/* Makes a pass once in so many calls, whatever is pending. */
void msg_progress_now_and_then(struct msg *msg);

/* The engine's own part of progress: it runs no hook and no callback. */
bool msg_move_packets(struct msg *msg);

/* For nonblocking calls that have no need of progress themselves: one in so many makes some.
 * Not from a callback: one that answers a flood would never run out of packets, and the callbacks
 * that free its answers would wait behind it. */
void msg_count_call(struct msg *msg);

/* A program that is receiving briskly takes its messages from the link faster than through the
 * unexpected queue. So this reads fewer packets than it receives, and lets that queue run dry. */
void msg_progress_between_receives(struct msg *msg, bool came_from_link);

#endif
