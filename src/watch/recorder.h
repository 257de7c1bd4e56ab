/* Fills this process's profile with the time that goes to each place that calls MPI.
 *
 * Reading the clock twice would add a third to a short message. So calls are counted exactly, and
 * waits are timed exactly, but a place whose calls are quick has only one in about thirty timed. */
#ifndef WATCH_RECORDER_H
#define WATCH_RECORDER_H

#include "stall/wait_for.h"
#include "watch/profile.h"

/* NULL unless the job is being recorded. Nothing else here may be called then. */
extern struct profile *recorder_profile;

void recorder_start(struct profile *profile);
void recorder_stop(void);

/* At the start of a call. If the origin is in a language binding, it becomes the place in the
 * program above. Returns whether to call recorder_leave() at the end, which works at any time. */
bool recorder_enter(struct origin *origin);
void recorder_leave(void);

/* The calling thread has waited in its call. */
void recorder_note_wait(struct origin origin, int process, int64_t ns);

/* Sends from the place have been out of credit with `process`, or have gone to its disk. */
void recorder_note_held_back(const void *address, int process, int64_t ns);
void recorder_note_spill(const void *address, int process);

#endif
