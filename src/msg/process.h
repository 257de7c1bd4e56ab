/* The stages that bring up the engine of a real process. runtime/ has their order. */
#ifndef MSG_PROCESS_H
#define MSG_PROCESS_H

#include "base/error.h"

/* Each start prepares this rank's part alone. Its stop also lets go of what process_meet_job() has
 * added to that. */
enum error process_host_start(void);
void process_host_stop(void);
enum error process_monitor_start(void); /* monitor_detach() stops it */
enum error process_network_start(void);
void process_network_stop(void);

/* Waits as job_meet() does. Attaches what the host's leader has prepared. */
enum error process_meet_job(void);

/* Sets `process_msg`. The stop is collective, and needs process_finalize() before it. */
enum error process_engine_start(void);
void process_engine_stop(void);

/* msg_finalize() among the processes that have started. In an open start, it first waits until each
 * of the others has joined or exited. */
bool process_finalize(bool stays);

/* Runs `leave`, which is job_leave() or job_finish(), just before process_host_stop(). */
void process_leave_job(void (*leave)(void));

/* Says that the caller will wait for those processes of its job, `count` from `first`, so that the
 * job ends if one exits without starting MPI. */
void process_need(int first, int count);

/* Wakes this process's sleeping waits, after a store that may end one. It needs no lock, so a
 * thread of the library's own may call it while the engine runs. */
void process_wake(void);

/* An oversubscribed host counts the ranks that are yielding in vain, until the last reaches their
 * collective. While they are many, other waits sleep at once: a rank that yields goes behind them
 * all, but one that is woken goes first. The count is a hint, and may be too low. */
void msg_count_parked(int change);
void msg_forget_parked(void);

/* Whether this rank is the first on its host to claim a finding of --check. */
bool process_claim_finding(uint64_t key);

/* The call that starts the engine may hold no lock, so a thread makes progress only after this. If
 * that call does hold it, it must say so itself: later ones may take it by the bias, unseen. */
void process_note_locked_call(void);

#endif
