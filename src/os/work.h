/* Whether a process that keeps polling, or has threads outside MPI, is at work.
 *
 * Only processor time counts, never the share of a processor that the process got, so the answer
 * is the same on a loaded host. Nothing here runs until a rank has stood still for a while. All but
 * the two functions that bracket a call need the library's lock. */
#ifndef OS_WORK_H
#define OS_WORK_H

#include "os/threads.h"

/* Threads that poll. Once in each `period_ns`, a thread's next calls are a
 * sample, in which the gaps between calls are timed. */
void work_note_poll(int64_t now_ns, int64_t period_ns);

/* For how long, since that time, samples have shown no work. */
int64_t work_absent_from_polls_ns(int64_t since_ns);

/* While any thread is sampled, every MPI call must be bracketed by the two functions below.
 * `work_on_sampling` is called when that begins or ends. */
bool work_is_sampling(void);
extern void (*work_on_sampling)(void);

void work_enter_call(void);
void work_leave_call(void);

/* Within a call: ends the samples that are complete. */
void work_review(void);

/* Within a call: it does something that mere waiting would not. */
void work_note(void);

/* The program's threads that neither poll, nor are in `waiting`, nor are the caller. */
struct work_survey {
    int64_t absent_ns; /* for how long none has worked */
    int count;
    enum thread_activity activity; /* of the most active */
};

struct work_survey work_survey_threads(struct thread_set waiting, int64_t now_ns);

#endif
