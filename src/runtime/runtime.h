/* Start-up and shut-down of every layer, which a process may repeat. A stop leaves each layer as it
 * was before the start, except for what belongs to the process: its settings, its link to the
 * launcher (see job_leave()), the lock, MPI_Alloc_mem()'s heap, and objects that need no engine,
 * such as datatypes, groups and infos. Communicators, windows and files that the program has not
 * freed lose their handles, and keep their memory.
 *
 * All of these need the library's lock, and may give it up while they wait. */
#ifndef RUNTIME_RUNTIME_H
#define RUNTIME_RUNTIME_H

#include "base/error.h"

/* May wait for every process of the job. A failure undoes what was started, without waiting for
 * other processes. It may leave those waiting, so only one that came from the settings can be
 * followed by another try. */
enum error runtime_start(void);

/* The same, but it waits for no other process. Unless the start is open (see job_enter()), a thread
 * goes on to meet the job, and ends the job if that fails. Until runtime_complete(), the start is
 * then pending: the rank and the size are known, but there is no engine. */
enum error runtime_start_locally(void);

/* Waits for a pending start, if there is one. */
void runtime_complete(void);

/* Delivers what this rank still owes, waits for all who have started to do so, and warns of
 * messages that nobody received. If `is_in_use` says yes in any of them, it returns false in all,
 * and nothing stops. `leave` is job_leave() or job_finish(). Either may be NULL. */
bool runtime_stop(bool (*is_in_use)(void), void (*leave)(void));

/* A start that is pending counts as running. */
bool runtime_is_running(void);
bool runtime_is_pending(void);

#endif
